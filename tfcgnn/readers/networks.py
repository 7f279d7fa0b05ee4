"""Graphs from networkx."""

import numbers
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.ksets.plain import PlainGraph
from tfcgnn.graphs.ksets.set_types import stable_hash

LABEL = "label"
ATTRIBUTES = "attributes"


def is_network(item: Any) -> bool:
    return hasattr(item, "is_multigraph")


def from_network(network: Any) -> PlainGraph:
    """Reads each node's `label` and `attributes`, if there are any. Directions are dropped."""
    index = {node: position for position, node in enumerate(network)}
    if not index:
        raise InputError("the graph has no nodes. Leave it out.")
    edges = np.array([(index[one], index[other]) for one, other in network.edges()], int)
    labels, rows = _on_all_or_none(network, LABEL), _on_all_or_none(network, ATTRIBUTES)
    try:
        attributes = np.array(rows, np.float32).reshape(len(index), -1 if rows else 0)
    except (TypeError, ValueError):
        attributes = np.array([np.nan])
    if not np.isfinite(attributes).all():
        raise InputError(f"'{ATTRIBUTES}' must be equally many finite numbers on every node.")
    return PlainGraph(
        len(index),
        edges.reshape(-1, 2),
        np.array([_label_id(label) for label in labels], np.int64) if labels else None,
        attributes,
    )


def _on_all_or_none(network: Any, name: str) -> list[Any]:
    lacking = [node for node, values in network.nodes(data=True) if name not in values]
    if 0 < len(lacking) < len(network):
        raise InputError(
            f"node {lacking[0]!r} has no '{name}', and others do. Give every node one."
        )
    return [] if lacking else [value for _, value in network.nodes(data=name)]


def _label_id(label: Any) -> int:
    """Whole numbers stay as they are, so that they mean the same as in a TU folder."""
    if isinstance(label, numbers.Real) and abs(float(label)) < 2**62 and label % 1 == 0:
        return int(label)  # type: ignore[call-overload]
    return stable_hash(str(label))
