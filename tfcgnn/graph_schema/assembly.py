"""Joins the arrays of many graphs into the pieces of one GraphTensor."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.graphs.indexing import row_starts
from tfcgnn.keras2 import tf, tfgnn


def joined(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate(arrays, dtype=dtype, casting="unsafe") if arrays else np.zeros(0, dtype)


def joined_nodes(
    multiplicities: Sequence[np.ndarray], features: Mapping[str, Any]
) -> tfgnn.NodeSet:
    return tfgnn.NodeSet.from_fields(
        sizes=np.array([len(nodes) for nodes in multiplicities], np.int32),
        features={names.MULTIPLICITY: joined(multiplicities, np.float32), **features},
    )


def joined_edges(
    edges: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]],
    *,
    source: tuple[str, tfgnn.NodeSet],
    target: tuple[str, tfgnn.NodeSet],
    features: Mapping[str, Any] | None = None,
) -> tfgnn.EdgeSet:
    """`edges` has each graph's senders, receivers and multiplicities, numbered within it."""
    sizes = np.array([len(senders) for senders, _, _ in edges], np.int32)

    def end(column: int, name: str, nodes: tfgnn.NodeSet) -> tuple[str, np.ndarray]:
        offsets = np.repeat(row_starts(nodes.sizes.numpy()).astype(np.int32), sizes)
        return name, joined([graph[column] for graph in edges], np.int32) + offsets

    multiplicities = joined([graph[2] for graph in edges], np.float32)
    return tfgnn.EdgeSet.from_fields(
        sizes=sizes,
        features={names.MULTIPLICITY: multiplicities, **(features or {})},
        adjacency=tfgnn.Adjacency.from_indices(source=end(0, *source), target=end(1, *target)),
    )


def with_sites(graph: tfgnn.GraphTensor, node_of_site: Sequence[np.ndarray]) -> tfgnn.GraphTensor:
    """Adds to each node the numbers of the sites that it stands for, in their own crystal."""
    name = names.of_sites(graph.node_sets)
    nodes = graph.node_sets[name]
    sites = joined([own.argsort(kind="stable") for own in node_of_site], np.int32)
    counts = joined([np.bincount(own) for own in node_of_site], np.int32)
    listed = tf.RaggedTensor.from_row_lengths(sites, counts, validate=False)
    return graph.replace_features(node_sets={name: {**nodes.features, names.SITES: listed}})
