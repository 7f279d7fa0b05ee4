"""An output that starts from a sum over the nodes, for targets such as total energies."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers import LinearOutput
from tfcgnn.layers.shared.base import serializable
from tfcgnn.layers.shared.multiplicity import Nodes

# Of a target's variance. With less, the sum would only be a trend that fails on larger graphs.
_EXPLAINED = 0.95
_FEWEST_ROWS = 20


@serializable
class AdditiveOutput(LinearOutput):
    """Adds a fixed contribution for each node's label and attributes, and learns only the rest.

    A network alone misses a total energy by a hundredth of its spread, which is far too much.
    """

    def __init__(self, units: int, labels: Sequence[int], attributes: int, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.labels, self.attributes = [*map(int, labels)], attributes

    def build(self, input_shape: Any) -> None:
        def fixed(name: str, shape: list[int], start: str) -> tf.Variable:
            return self.add_weight(name, shape, None, start, trainable=False, autocast=False)

        terms = len(self.labels) + self.attributes + 1
        self.contributions = fixed("contributions", [terms, self.units], "zeros")
        self.rest = fixed("rest", [self.units], "ones")  # its spread, as a share of `scale`

    def call(self, graph: tfgnn.GraphTensor, *, state: tf.Tensor | None = None) -> tf.Tensor:
        learned = (super().call(graph, state=state) - self.mean) * self.rest + self.mean
        return learned + tf.matmul(self._terms(graph), self.contributions)

    def _terms(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        nodes = graph.node_sets[names.NODES]
        columns = [nodes[names.LABEL][:, None] == tf.constant(self.labels, tf.int64)]
        columns += [nodes[names.ATTRIBUTES]] if self.attributes else []
        own = tf.concat([tf.cast(column, tf.float32) for column in columns], axis=1)
        return tf.pad(Nodes(graph, names.NODES).sum_per_graph(own), [[0, 0], [0, 1]], "CONSTANT", 1)

    def start_from(self, chunks: Iterable[tfgnn.GraphTensor], values: np.ndarray) -> None:
        from sklearn.linear_model import RidgeCV  # slow to load

        terms = np.concatenate([self._terms(graph)[:, :-1] for graph in chunks], dtype=float)
        contributions, rest = np.zeros(self.contributions.shape), np.ones(self.units)
        for index, column in enumerate(values.T):
            if (known := ~np.isnan(column)).sum() < _FEWEST_ROWS or not column[known].std():
                continue
            fitted = RidgeCV(np.logspace(-4, 2, 4)).fit(terms[known], column[known])
            unexplained = -fitted.best_score_ / column[known].var()  # with each row left out
            if unexplained < 1 - _EXPLAINED:
                contributions[:, index] = [*fitted.coef_, fitted.intercept_ - self.mean[index]]
                rest[index] = np.sqrt(unexplained)
        self.contributions.assign(contributions)
        self.rest.assign(rest)
