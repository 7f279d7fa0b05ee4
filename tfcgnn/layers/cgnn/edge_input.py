"""What an edge computes from: a state of its own, or that of its sender."""

from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.layers.shared.multiplicity import Edges


class EdgeInput:
    """e_ij: `state` if given, else the edge feature if one is named, else h_j.

    h_j is transformed on the nodes, which are fewer than the edges, and only then gathered.
    """

    def __init__(
        self, edges: Edges, state: tf.Tensor | None = None, feature_name: str | None = None
    ) -> None:
        if state is None and feature_name is not None:
            state = edges.set[feature_name]
        self._edges = edges
        self.on_senders = state is None
        self.values = edges.sending.state if state is None else state

    def transformed(self, dense: Dense) -> tf.Tensor:
        """A row per row of `values`. Batch statistics are over edges either way."""
        if not dense.use_batch_norm:
            return dense(self.values)
        edges = self._edges
        return dense(self.values, edges.copies_per_sender if self.on_senders else edges.copies)

    def per_edge(self, dense: Dense | None = None) -> tf.Tensor:
        values = self.values if dense is None else self.transformed(dense)
        return self._edges.from_senders(values) if self.on_senders else values
