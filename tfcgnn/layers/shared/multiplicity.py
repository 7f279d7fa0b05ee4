"""Views of a GraphTensor's sets that weigh every sum by `multiplicity`, which is 1 if absent."""

import functools
import math

from tfcgnn.graph_schema.names import FADE, MULTIPLICITY
from tfcgnn.graph_schema.segments import owners
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.sparse import SparseMatrix

_NOT_AT_THE_SOURCE = (
    "receiver_tag=SOURCE needs the full graph: a node of this quotient stands for several, which "
    "receive alike but need not send alike. Build the graphs with crystal_graphs(..., "
    "quotient=False) or kset_graphs(..., quotient=False), or receive at TARGET."
)


def multiplicity(piece: tfgnn.NodeSet | tfgnn.EdgeSet) -> tf.Tensor:
    """A neighbour that is fading out counts in part."""
    factors = [
        tf.reshape(tf.cast(piece[name], tf.float32), [-1])
        for name in (MULTIPLICITY, FADE)
        if name in piece.features
    ]
    return functools.reduce(tf.multiply, factors) if factors else tf.ones([piece.total_size])


def divided(totals: tf.Tensor, counts: tf.Tensor) -> tf.Tensor:
    """The mean of each row, or zeros where there was nothing to add up."""
    return totals * tf.cast(tf.math.reciprocal_no_nan(counts), totals.dtype)[:, None]


def _shares(weights: tf.Tensor, totals: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    return weights * tf.gather(tf.math.reciprocal_no_nan(totals), groups)


class Nodes:
    """A node set, seen from the graphs (components) that its nodes belong to."""

    def __init__(self, graph: tfgnn.GraphTensor, node_set_name: str) -> None:
        tfgnn.check_scalar_graph_tensor(graph, "A tfcgnn layer")
        self._set = graph.node_sets[node_set_name]
        self.multiplicity = multiplicity(self._set)
        self.size = tf.size(self.multiplicity)
        self._graph_count = tf.size(self._set.sizes)

    @property
    def state(self) -> tf.Tensor:
        return self._set[tfgnn.HIDDEN_STATE]

    @functools.cached_property
    def _graph_of(self) -> tf.Tensor:
        return owners(self._set.sizes, self.size, tf.int64)

    def count_per_graph(self) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(self.multiplicity, self._graph_of, self._graph_count)

    def sum_per_graph(self, values: tf.Tensor) -> tf.Tensor:
        return SparseMatrix(self._graph_count, self._graph_of, weights=self.multiplicity) @ values

    def mean_per_graph(self, values: tf.Tensor) -> tf.Tensor:
        shares = _shares(self.multiplicity, self.count_per_graph(), self._graph_of)
        return SparseMatrix(self._graph_count, self._graph_of, weights=shares) @ values


def graph_multiplicity(graph: tfgnn.GraphTensor) -> tf.Tensor:
    """1 for each real graph, and 0 for one that is all padding."""
    return tf.sign(tf.add_n([Nodes(graph, name).count_per_graph() for name in graph.node_sets]))


class Edges:
    """An edge set, seen from the nodes that receive along it."""

    def __init__(self, graph: tfgnn.GraphTensor, edge_set_name: str, receiver_tag: int) -> None:
        self.set = graph.edge_sets[edge_set_name]
        adjacency, sender_tag = self.set.adjacency, tfgnn.reverse_tag(receiver_tag)
        self.senders, self.receivers = adjacency[sender_tag], adjacency[receiver_tag]
        self.sending = Nodes(graph, adjacency.node_set_name(sender_tag))
        self.receiving = Nodes(graph, adjacency.node_set_name(receiver_tag))
        self._receiver_tag = receiver_tag

    @functools.cached_property
    def multiplicity(self) -> tf.Tensor:
        """How many such edges one receiver has.

        The feature counts them per target. For a source, a quotient has only the total of its
        class, and nothing in it shows how the members divide that, even if the bonds look mutual.
        """
        if self._receiver_tag == tfgnn.TARGET:
            return multiplicity(self.set)
        members = tf.gather(self.receiving.multiplicity, self.receivers)
        is_known = tf.reduce_all((members < 2) | (self.copies == 0))
        with tf.control_dependencies([tf.debugging.Assert(is_known, [_NOT_AT_THE_SOURCE])]):
            counts = tf.math.divide_no_nan(self.copies, members)
        return tf.where(is_known, counts, math.nan)  # XLA drops assertions

    @functools.cached_property
    def copies(self) -> tf.Tensor:
        """How many edges of the full graph each edge stands for."""
        targets = self.receiving if self._receiver_tag == tfgnn.TARGET else self.sending
        return multiplicity(self.set) * tf.gather(targets.multiplicity, self.set.adjacency.target)

    @functools.cached_property
    def copies_per_sender(self) -> tf.Tensor:
        """Weights that turn statistics over senders into statistics over edges."""
        return tf.math.unsorted_segment_sum(self.copies, self.senders, self.sending.size)

    @functools.cached_property
    def degrees(self) -> tf.Tensor:
        """How many neighbours each receiver has."""
        return tf.math.unsorted_segment_sum(self.multiplicity, self.receivers, self.receiving.size)

    def from_senders(self, values: tf.Tensor) -> tf.Tensor:
        return SparseMatrix(tf.size(self.senders), columns=self.senders) @ values

    def from_receivers(self, values: tf.Tensor) -> tf.Tensor:
        return SparseMatrix(tf.size(self.receivers), columns=self.receivers) @ values

    def sum(self, messages: tf.Tensor, rows: tf.Tensor | None = None) -> tf.Tensor:
        """Each receiver's sum of `messages`. An edge takes its own row, or the one in `rows`."""
        return SparseMatrix(self.receiving.size, self.receivers, rows, self.multiplicity) @ messages

    def sum_senders(self, values: tf.Tensor) -> tf.Tensor:
        """Each receiver's sum of `values`, which has a row per sending node."""
        return self.aggregate_senders(values, "sum")

    def aggregate_senders(self, values: tf.Tensor, aggregation: str) -> tf.Tensor:
        """Like `sum_senders`, by "sum", "mean" or "max"; zeros where there is no neighbour."""
        return self.aggregate(values, aggregation, self.senders)

    def aggregate(
        self, values: tf.Tensor, aggregation: str, rows: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Likewise, with `rows` as for `sum`."""
        if aggregation == "max":
            real = tf.where(self.multiplicity > 0, self.receivers, -1)  # a negative id is dropped
            own = values if rows is None else SparseMatrix(tf.size(rows), columns=rows) @ values
            most = tf.math.unsorted_segment_max(own, real, self.receiving.size)
            degrees = tf.stop_gradient(self.degrees)[:, None]
            return tf.where(
                degrees > 0, most, tf.cast(degrees, most.dtype)
            )  # 0, or an unknown's NaN
        weights = self.multiplicity
        if aggregation == "mean":
            weights = _shares(weights, self.degrees, self.receivers)
        return SparseMatrix(self.receiving.size, self.receivers, rows, weights) @ values


def only_edge_set_into(graph: tfgnn.GraphTensor, node_set_name: str, receiver_tag: int) -> str:
    found: list[str] = [
        name
        for name, edges in graph.edge_sets.items()
        if edges.adjacency.node_set_name(receiver_tag) == node_set_name
    ]
    if len(found) != 1:
        raise ValueError(f"The edge sets {found} lead to '{node_set_name}': give edge_set_name.")
    return found[0]
