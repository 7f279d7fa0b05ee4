"""What the nodes of a data set are. A model only predicts the kind that it was trained on."""

import dataclasses
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from tfcgnn.errors import InputError
from tfcgnn.graphs.ksets.plain import PlainGraph
from tfcgnn.readers.molecules.description import ATOM_FEATURES, BOND_FEATURES
from tfcgnn.readers.molecules.sources import is_molecule
from tfcgnn.settings import presets

_SAMPLE = 5
_WORDS = {
    "elements": "crystals",
    "vectors": "crystal graphs with no atomic_numbers in their config.json",
    "labels": "graphs with node labels",
    "degrees": "graphs without node labels",
    "molecules": "molecules",
}


@dataclasses.dataclass(frozen=True)
class NodeKind:
    labels: Literal["elements", "vectors", "labels", "degrees", "molecules"] = "elements"
    attributes: int = 0
    # Only some models look at the edges, so these do not make another kind.
    has_edge_labels: bool = dataclasses.field(default=False, compare=False)
    edge_attributes: int = dataclasses.field(default=0, compare=False)

    @classmethod
    def of(cls, graph: PlainGraph) -> Self:
        return cls(
            "degrees" if graph.labels is None else "labels",
            graph.attributes.shape[1],
            graph.edge_labels is not None,
            0 if graph.edge_attributes is None else graph.edge_attributes.shape[1],
        )

    @property
    def is_crystal(self) -> bool:
        return self.labels in ("elements", "vectors")

    @property
    def has_elements(self) -> bool:
        return self.labels in ("elements", "molecules")

    @property
    def noun(self) -> str:
        return "crystal" if self.is_crystal else "molecule" if self == MOLECULES else "graph"

    @property
    def default_preset(self) -> str:
        if self == MOLECULES:
            return presets.DEFAULT_PRESET_FOR_MOLECULES
        return presets.DEFAULT_PRESET if self.is_crystal else presets.DEFAULT_PRESET_FOR_GRAPHS

    @property
    def edges(self) -> str:
        labels = "labels" if self.has_edge_labels else "no labels"
        return f"edges with {labels} and {self.edge_attributes or 'no'} attributes"

    def __str__(self) -> str:
        counted = f" ({self.attributes} attributes per node)"
        return _WORDS[self.labels] + counted * bool(self.attributes and self != MOLECULES)


MOLECULES = NodeKind("molecules", ATOM_FEATURES, True, BOND_FEATURES)


def kind_of(sources: Iterable[Any]) -> NodeKind:
    """Of structures or their files: molecules if the first few all are, and crystals otherwise."""
    sample = itertools.islice((one for one in sources if not isinstance(one, InputError)), _SAMPLE)
    distinct = {one if isinstance(one, Path) else id(one): one for one in sample}.values()
    return MOLECULES if distinct and all(map(is_molecule, distinct)) else NodeKind()
