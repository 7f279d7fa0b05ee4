"""The names of sets and features, as the schemas spell them."""

from collections.abc import Container

ATOMS = "atoms"
BONDS = "bonds"

ATOMIC_NUMBER = "atomic_number"
OCCUPANCY = "occupancy"
MULTIPLICITY = "multiplicity"
LENGTH = "length"
FADE = "fade_weight"
ANGLES = "angles"
SPACING = "spacing"
SITES = "sites"
SITE_LABELS = "site_labels"
FEATURES = "encoded_features"

NODES = "nodes"
EDGES = "edges"
LABEL = "label"
ATTRIBUTES = "attributes"
TYPE = "type"

# What belongs to an order's node set; see `part`.
MEMBERS = "members"
LOCAL = "local"
SUBSETS = "subsets"
TO_SUBSETS = "to_subsets"
FROM_SUBSETS = "from_subsets"


def sets(k: int) -> str:
    return NODES if k == 1 else f"sets_{k}"


def of_sites(node_set_names: Container[str]) -> str:
    """The node set whose nodes stand for the sites or nodes of the input."""
    return ATOMS if ATOMS in node_set_names else NODES


def order_of(node_set_name: str) -> int:
    return int(node_set_name.removeprefix("sets_"))


def part(node_set_name: str, role: str) -> str:
    """Such as `sets_2_local`."""
    return f"{node_set_name}_{role}"
