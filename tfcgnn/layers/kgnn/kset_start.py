"""The first state of each k-set."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.activations import activation_named
from tfcgnn.layers.shared.base import Layer, one_of, serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.layers.shared.embedding import NodeEmbedding
from tfcgnn.layers.shared.multiplicity import Edges


@serializable
class KSetStart(Layer):
    """Starts a k-set (Morris et al. 2019): f([one-hot type of s, sum_{u in s} h_u] W).

    The u are whatever sends along the edge set: the (k-1)-subsets of s, as in the paper, or its
    nodes, as in the authors' code. A type outside `types` has a one-hot vector of zeros.

    Example:
        >>> types = set(paths.node_sets["sets_2"]["type"].numpy())
        >>> layers.KSetStart(6, sorted(types))(paths, node_set_name="sets_2").shape
        TensorShape([4, 6])

    Args:
        units: Size of the state.
        types: The isomorphism types that get a row of W.
        aggregation: "sum", as in the paper, or "mean", as in the authors' code.
        activation: f, by name.
        edge_set_name: The edges from the u to s. By default, `<node set>_members`.
        feature_name: The feature that holds the type.

    Call:
        `layer(graph, node_set_name=...)` gives `[sets, units]`. It is a node set update.
    """

    def __init__(
        self,
        units: int,
        types: Sequence[int],
        *,
        aggregation: Literal["sum", "mean"] = "mean",
        activation: str | None = None,
        edge_set_name: str | None = None,
        feature_name: str = names.TYPE,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.types = np.array(types, np.int64)
        self.aggregation = one_of("aggregation", aggregation, "sum", "mean")
        self.activation = activation
        self.edge_set_name = edge_set_name
        self.feature_name = feature_name
        self.embedding = NodeEmbedding(units, types, feature_name=feature_name, name="types")
        self.members = Dense(units, name="members")
        self._activate = activation_named(activation)

    def call(self, graph: tfgnn.GraphTensor, *, node_set_name: str) -> tf.Tensor:
        name = self.edge_set_name or names.part(node_set_name, names.MEMBERS)
        edges = Edges(graph, name, tfgnn.TARGET)
        pooled = edges.aggregate_senders(self.members(edges.sending.state), self.aggregation)
        return self._activate(self.embedding(graph, node_set_name=node_set_name) + pooled)
