"""The vocabulary of graphs in either schema."""

import collections
from collections.abc import Iterable
from typing import Any

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.keras2 import tfgnn


def vocabulary_of(batches: Iterable[tfgnn.GraphTensor]) -> Vocabulary:
    """Looks at one batch at a time, so that they need not fit in memory together."""
    ids: dict[int, set[int]] = collections.defaultdict(set)  # by order
    edge_labels: set[int] = set()
    moments: dict[str, Any] = collections.defaultdict(int)
    for graph in batches:
        for name, piece in (*graph.node_sets.items(), *graph.edge_sets.items()):
            if name == names.ATOMS:
                ids[1].update(np.unique(piece[names.ATOMIC_NUMBER].flat_values).tolist())
            elif names.LABEL in piece.features:
                own = ids[1] if name == names.NODES else edge_labels
                own.update(np.unique(piece[names.LABEL]).tolist())
            elif names.TYPE in piece.features:
                ids[names.order_of(name)].update(np.unique(piece[names.TYPE]).tolist())
            if names.ATTRIBUTES in piece.features:
                values = np.asarray(piece[names.ATTRIBUTES], float)
                weights = np.asarray(piece[names.MULTIPLICITY], float)
                moments[name] += np.array([weights @ values**power for power in range(3)])
    labels, *types = (sorted(ids[k]) for k in sorted(ids))
    of_nodes, of_edges = (_scaling(moments.get(name)) for name in (names.NODES, names.EDGES))
    return Vocabulary(labels, types, *of_nodes, sorted(edge_labels), *of_edges)


def _scaling(moments: np.ndarray | None) -> tuple[list[float], list[float]]:
    if moments is None:
        return [], []
    mean, mean_square = moments[1:] / np.maximum(moments[0], 1)
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0))
    return mean.tolist(), np.where(spread > 1e-6 * np.abs(mean), spread, 1.0).tolist()
