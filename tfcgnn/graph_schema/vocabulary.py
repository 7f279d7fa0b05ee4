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
    moments: Any = np.zeros((3, 1))
    has_attributes = False
    for graph in batches:
        for name, nodes in graph.node_sets.items():
            if name == names.ATOMS:
                ids[1].update(np.unique(nodes[names.ATOMIC_NUMBER].flat_values).tolist())
            elif name == names.NODES:
                ids[1].update(np.unique(nodes[names.LABEL]).tolist())
            elif names.TYPE in nodes.features:
                ids[names.order_of(name)].update(np.unique(nodes[names.TYPE]).tolist())
            if names.ATTRIBUTES in nodes.features:
                values, has_attributes = np.asarray(nodes[names.ATTRIBUTES], float), True
                weights = np.asarray(nodes[names.MULTIPLICITY], float)
                moments = moments + [weights @ values**power for power in range(3)]
    labels, *types = (sorted(ids[k]) for k in sorted(ids))
    if not has_attributes:
        return Vocabulary(labels, types, [], [])
    mean, mean_square = moments[1:] / moments[0]
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0))
    scale = np.where(spread > 1e-6 * np.abs(mean), spread, 1.0)
    return Vocabulary(labels, types, mean.tolist(), scale.tolist())
