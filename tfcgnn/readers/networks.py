"""Graphs from networkx."""

import dataclasses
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
    """Reads the `label` and `attributes` of nodes and edges, if any. Directions are dropped."""
    index = {node: position for position, node in enumerate(network)}
    if not index:
        raise InputError("the graph has no nodes. Leave it out.")
    edges = np.array([(index[one], index[other]) for one, other in network.edges()], int)
    labels, attributes = _features(list(network.nodes(data=True)), "node")
    graph = PlainGraph(len(index), edges.reshape(-1, 2), labels, attributes)
    try:
        of_edges = [((one, other), own) for one, other, own in network.edges(data=True)]
        labels, attributes = _features(of_edges, "edge")
    except InputError as error:
        return dataclasses.replace(graph, edge_fault=str(error))
    return dataclasses.replace(graph, edge_labels=labels, edge_attributes=attributes)


def _features(items: list[tuple[Any, Any]], noun: str) -> tuple[np.ndarray | None, np.ndarray]:
    labels, rows = (_on_all_or_none(items, name, noun) for name in (LABEL, ATTRIBUTES))
    try:
        attributes = np.array(rows, np.float32).reshape(len(items), -1 if rows else 0)
    except (TypeError, ValueError):
        attributes = np.array([np.nan])
    if not np.isfinite(attributes).all():
        raise InputError(f"'{ATTRIBUTES}' must be equally many finite numbers on every {noun}.")
    return np.array([*map(_label_id, labels)], np.int64) if labels else None, attributes


def _on_all_or_none(items: list[tuple[Any, Any]], name: str, noun: str) -> list[Any]:
    lacking = [item for item, values in items if name not in values]
    if 0 < len(lacking) < len(items):
        raise InputError(
            f"{noun} {lacking[0]!r} has no '{name}', and others do. Give every {noun} one."
        )
    return [] if lacking else [values[name] for _, values in items]


def _label_id(label: Any) -> int:
    """Whole numbers stay as they are, so that they mean the same as in a TU folder."""
    if isinstance(label, numbers.Real) and abs(float(label)) < 2**62 and label % 1 == 0:
        return int(label)  # type: ignore[call-overload]
    return stable_hash(str(label))
