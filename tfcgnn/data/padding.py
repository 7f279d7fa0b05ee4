"""Pads batches to a few fixed shapes, as XLA compiles anew for each shape that it meets."""

import math
from collections.abc import Mapping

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
        sizes = tfgnn.SizeConstraints(
            self._graphs,
            {name: tf.gather(self._ladders[name], rung) for name in graph.node_sets},
            {name: tf.gather(self._ladders[name], rung) for name in graph.edge_sets},
        )
        dense = {
            name: {key: _dense(values) for key, values in nodes.features.items()}
            for name, nodes in graph.node_sets.items()
        }
        padded, _ = tfgnn.pad_to_total_sizes(
            graph.replace_features(node_sets=dense), sizes, validate=False
        )
        missing = self._graphs - tf.shape(targets)[0]
        return padded, tf.pad(targets, [[0, missing], [0, 0]], constant_values=math.nan)


def _dense(values: tfgnn.Field) -> tf.Tensor:
    """A site's elements fill a row as long as a power of 4, with occupancies of 0 for the rest."""
    if not isinstance(values, tf.RaggedTensor):
        return values
    widths = 4 ** np.arange(8)
    longest = tf.cast(tf.reduce_max(values.row_lengths()), tf.int64)
    width = tf.gather(widths, tf.math.count_nonzero(widths < longest))
    return values.to_tensor(shape=[tf.cast(values.nrows(), tf.int64), width])
