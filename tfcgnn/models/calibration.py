"""How far to trust a trained model: the width of its intervals, and the novelty of an input.

`train/calibrating.py` finds these numbers once the weights are final.
"""

import dataclasses
import io
from typing import Self

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.segments import owners
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.multiplicity import Nodes

UNSEEN = 3.0  # the least novelty of an input with an element or a label that training never held


@dataclasses.dataclass(frozen=True)
class Linear:
    """The last row of `matrix` is the bias."""

    matrix: np.ndarray

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        matrix = self.matrix.astype(np.float32)
        return tf.matmul(inputs, matrix[:-1]) + matrix[-1]


@dataclasses.dataclass(frozen=True)
class Calibration:
    """An array that a model has no use for is empty."""

    labels: np.ndarray  # those of the training rows
    pairs: np.ndarray  # the novelty of two of them in one graph
    whitening: np.ndarray  # from a site's state to the space of the prototypes
    prototypes: np.ndarray  # which stand for the sites of the training rows
    edge: np.ndarray  # the distance from them that is a novelty of 1
    spacing: np.ndarray  # from the mean state to the logarithm of the usual spacing
    spacing_edge: np.ndarray  # the departure from it that is a novelty of 1
    widths: np.ndarray  # from `clues` to the logarithm of half of each interval
    width_limits: np.ndarray  # the least and the most of that

    def to_bytes(self) -> bytes:
        np.savez(stream := io.BytesIO(), **dataclasses.asdict(self))
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**np.load(io.BytesIO(content), allow_pickle=False))

    def distances(self, graph: tfgnn.GraphTensor, states: tf.Tensor) -> tf.Tensor:
        """For each graph, how far its most unusual site is from any prototype."""
        points, known = Linear(self.whitening)(states), self.prototypes.astype(np.float32)
        nearness = tf.matmul(points, 2 * known.T) - np.square(known).sum(axis=1)
        # Taken again as a difference, since that of two large squares has lost its digits.
        nearest = tf.gather(known, tf.argmax(nearness, axis=1))
        return _most_per_graph(graph, tf.norm(points - nearest, axis=1))

    def departures(self, graph: tfgnn.GraphTensor, states: tf.Tensor) -> tf.Tensor:
        """How far each crystal's spacing is from that which its sites usually have."""
        usual = Linear(self.spacing)(mean_states(graph, states))[:, 0]
        return tf.abs(tf.math.log(graph.context[names.SPACING]) - usual)

    def novelty(
        self, graph: tfgnn.GraphTensor, states: tf.Tensor, distances: tf.Tensor
    ) -> tf.Tensor:
        novelty = distances / self.edge
        if self.spacing.size:
            novelty = tf.maximum(novelty, self.departures(graph, states) / self.spacing_edge)
        present = labels_in(graph, self.labels)
        if self.pairs.size:
            novelty = tf.maximum(novelty, rarest_pair(present[:, :-1], self.pairs))
        return tf.maximum(novelty, UNSEEN * present[:, -1])

    def margins(self, embedding: tf.Tensor, distances: tf.Tensor) -> tf.Tensor:
        logarithms = Linear(self.widths)(clues(embedding, distances / self.edge))
        return tf.exp(tf.clip_by_value(logarithms, *self.width_limits.astype(np.float32)))


def clues(embedding: tf.Tensor, distances: tf.Tensor) -> tf.Tensor:
    """What the difficulty of a row is judged by."""
    return tf.concat([embedding, tf.math.log1p(distances)[:, None]], axis=1)


def labels_in(graph: tfgnn.GraphTensor, known: np.ndarray) -> tf.Tensor:
    """For each graph, 1 for each of the known labels that it holds, and then for any other."""
    nodes = graph.node_sets[names.of_sites(graph.node_sets)]
    own = nodes[names.ATOMIC_NUMBER if names.ATOMS in graph.node_sets else names.LABEL]
    graph_of = owners(nodes.sizes)
    if isinstance(own, tf.RaggedTensor):
        own, graph_of = own.values, tf.gather(graph_of, owners(own.row_lengths()))
    matches = tf.cast(tf.cast(own, tf.int64)[:, None] == known, tf.float32)
    matches = tf.concat([matches, 1 - tf.reduce_sum(matches, 1, keepdims=True)], axis=1)
    return tf.sign(tf.math.unsorted_segment_sum(matches, graph_of, tf.size(nodes.sizes)))


def rarest_pair(present: tf.Tensor, pairs: np.ndarray) -> tf.Tensor:
    return tf.reduce_max(present * tf.reduce_max(present[:, None] * pairs, axis=2), axis=1)


def mean_states(graph: tfgnn.GraphTensor, states: tf.Tensor) -> tf.Tensor:
    return Nodes(graph, names.of_sites(graph.node_sets)).mean_per_graph(states)


def _most_per_graph(graph: tfgnn.GraphTensor, values: tf.Tensor) -> tf.Tensor:
    sizes = graph.node_sets[names.of_sites(graph.node_sets)].sizes
    return tf.math.unsorted_segment_max(values, owners(sizes, tf.size(values)), tf.size(sizes))


def conformal_factor(scores: np.ndarray, share: float) -> float:
    """The least number that a new score stays within, with the chance `share`."""
    known = np.sort(scores[~np.isnan(scores)])
    rank = min(int(np.ceil(share * (len(known) + 1))), len(known))
    return float(known[rank - 1]) if rank else np.nan
