"""Pads batches to a few fixed shapes, as XLA compiles anew for each shape that it meets."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfcgnn.keras2 import tf, tfgnn

_DEVIATIONS = 3  # the first size is this far above a batch's mean, so that nearly all fit
_GROWTH = 1.5
_RUNGS = 40


class Padding:
    """A ladder of sizes, which all sets climb together. A batch takes the first that it fits."""

    def __init__(self, sizes: Mapping[str, np.ndarray], graphs: int) -> None:
        self._graphs = graphs + 1  # the padding's nodes and edges need a graph to belong to
        self._ladders = {}
        for name, each in sizes.items():
            first = graphs * each.mean() + _DEVIATIONS * math.sqrt(graphs) * each.std() + 2
            ladder = np.minimum(first * _GROWTH ** np.arange(_RUNGS), np.iinfo(np.int32).max)
            self._ladders[name] = ladder.astype(np.int32)

    def __call__(
        self, graph: tfgnn.GraphTensor, targets: tf.Tensor
    ) -> tuple[tfgnn.GraphTensor, tf.Tensor]:
        """The padding has multiplicity 0, and its targets are empty (NaN)."""
        too_small = [
            tf.math.count_nonzero(self._ladders[name] <= piece.total_size)
            for name, piece in (*graph.node_sets.items(), *graph.edge_sets.items())
        ]
        rung = tf.reduce_max(too_small)
        # tfgnn.pad_to_total_sizes takes only sizes that are known when it is traced.
        totals = {name: tf.gather(ladder, rung) for name, ladder in self._ladders.items()}
        node_sets = {
            name: tfgnn.NodeSet.from_fields(**self._fields(nodes, totals[name]))
            for name, nodes in graph.node_sets.items()
        }
        edge_sets = {}
        for name, edges in graph.edge_sets.items():
            ends = [
                (end, _extended(indices, totals[name], totals[end] - 1))
                for _, (end, indices) in sorted(edges.adjacency.get_indices_dict().items())
            ]
            edge_sets[name] = tfgnn.EdgeSet.from_fields(
                **self._fields(edges, totals[name]), adjacency=tfgnn.Adjacency.from_indices(*ends)
            )
        of_graphs = graph.context.features
        context = tfgnn.Context.from_fields(
            sizes=tf.ones([self._graphs], tf.int32),
            features={name: _extended(of_graphs[name], self._graphs) for name in of_graphs},
        )
        padded = tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets)
        return padded, _extended(targets, self._graphs, math.nan)

    def _fields(self, piece: tfgnn.NodeSet | tfgnn.EdgeSet, total: tf.Tensor) -> dict[str, Any]:
        rest = total - tf.reduce_sum(piece.sizes)
        return {
            "sizes": tf.concat([_extended(piece.sizes, self._graphs - 1), [rest]], 0),
            "features": {name: _padded(values, total) for name, values in piece.features.items()},
        }


def _extended(values: tf.Tensor, rows: Any, filler: Any = 0) -> tf.Tensor:
    room = [[0, rows - tf.shape(values)[0]]] + [[0, 0]] * (values.shape.rank - 1)
    padded = tf.pad(values, room, constant_values=filler)
    return tf.ensure_shape(padded, [None, *values.shape[1:]])


def _padded(values: tfgnn.Field, rows: tf.Tensor) -> tfgnn.Field:
    """The values of a ragged feature fill a power of 2 per row. The last row takes the padding."""
    if not isinstance(values, tf.RaggedTensor):
        return _extended(values, rows)
    rooms = tf.cast(rows, tf.int64) * 2 ** np.arange(20)
    too_small = tf.math.count_nonzero(rooms < tf.shape(values.values, tf.int64)[0])
    room = tf.cast(tf.gather(rooms, too_small), tf.int32)
    splits = tf.cast(values.row_splits, tf.int32)
    splits = tf.concat([_extended(splits, rows, splits[-1]), [room]], 0)
    return tf.RaggedTensor.from_row_splits(_extended(values.values, room), splits, validate=False)
