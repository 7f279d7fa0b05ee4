"""Cuts batches out of one large GraphTensor that has a component per graph."""

import numpy as np

from tfcgnn.graph_schema.segments import owners
from tfcgnn.graphs.indexing import row_starts
from tfcgnn.keras2 import tf, tfgnn


class _Cut:
    """Where the chosen graphs' items lie in a set, and how far each moves."""

    def __init__(self, sizes: tf.Tensor, starts: tf.Tensor, rows: tf.Tensor) -> None:
        self.sizes = tf.gather(sizes, rows)
        starts = tf.gather(starts, rows)
        self.items = tf.ragged.range(starts, starts + self.sizes, row_splits_dtype=tf.int32)
        self.shifts = tf.cumsum(self.sizes, exclusive=True) - starts

    def features(self, piece: tfgnn.NodeSet | tfgnn.EdgeSet) -> tfgnn.Fields:
        return {
            name: tf.gather(values, self.items.values) for name, values in piece.features.items()
        }


class Components:
    """Picks any graphs, in any order, with a few gathers instead of merging them one by one."""

    def __init__(self, graphs: tfgnn.GraphTensor) -> None:
        tfgnn.check_scalar_graph_tensor(graphs, "tfcgnn.batches")
        self.graphs = graphs
        self._node_starts = {name: _starts(nodes) for name, nodes in graphs.node_sets.items()}
        self._edge_starts = {name: _starts(edges) for name, edges in graphs.edge_sets.items()}

    def __len__(self) -> int:
        return int(self.graphs.num_components)

    def take(self, rows: tf.Tensor) -> tfgnn.GraphTensor:
        cuts, node_sets, edge_sets = {}, {}, {}
        for name, nodes in self.graphs.node_sets.items():
            cuts[name] = cut = _Cut(nodes.sizes, self._node_starts[name], rows)
            node_sets[name] = tfgnn.NodeSet.from_fields(
                sizes=cut.sizes, features=cut.features(nodes)
            )
        for name, edges in self.graphs.edge_sets.items():
            cut = _Cut(edges.sizes, self._edge_starts[name], rows)
            graph_of = owners(cut.sizes)
            ends = [
                (
                    node_set_name,
                    tf.gather(indices, cut.items.values)
                    + tf.gather(cuts[node_set_name].shifts, graph_of),
                )
                for _, (node_set_name, indices) in sorted(
                    edges.adjacency.get_indices_dict().items()
                )
            ]
            edge_sets[name] = tfgnn.EdgeSet.from_fields(
                sizes=cut.sizes,
                features=cut.features(edges),
                adjacency=tfgnn.Adjacency.from_indices(*ends),
            )
        context = tfgnn.Context.from_fields(
            sizes=tf.ones_like(rows, self.graphs.indices_dtype),
            features={
                name: tf.gather(values, rows)
                for name, values in self.graphs.context.features.items()
            },
        )
        return tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets)


def _starts(piece: tfgnn.NodeSet | tfgnn.EdgeSet) -> tf.Tensor:
    return tf.constant(row_starts(np.asarray(piece.sizes)), piece.sizes.dtype)
