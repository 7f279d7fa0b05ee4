"""The fully connected networks: on nodes, and on whole graphs."""

from typing import Any

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.layers.shared.dropout import Dropout
from tfcgnn.layers.shared.multiplicity import Nodes, graph_multiplicity


class _DenseStack(Layer):
    def __init__(
        self,
        units: int | list[int],
        activation: str | None,
        use_batch_norm: bool,
        use_bias: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = [units] if isinstance(units, int) else list(units)
        self.activation = activation
        self.use_batch_norm = use_batch_norm
        self.use_bias = use_bias
        self.stack = [
            Dense(size, activation, use_batch_norm, use_bias, name=f"layer_{index}")
            for index, size in enumerate(self.units)
        ]


@serializable
class MFCNet(_DenseStack):
    """CGNN's multi-layer fully connected network (Yamamoto 2019): h = f(h W_c), layer by layer.

    Example:
        >>> layers.MFCNet([6, 4])(crystals, node_set_name="atoms").shape
        TensorShape([2, 4])

    Args:
        units: The size of each layer, or one number for a single layer.
        activation: f, by name.
        use_batch_norm: Batch norm before f, with statistics over nodes.
        use_bias: Biases, unless there is a batch norm.

    Call:
        `layer(graph, node_set_name=...)` gives `[nodes, units[-1]]`. It is a node set update.
        `state=` replaces the nodes' hidden state as the input.
    """

    def __init__(
        self,
        units: int | list[int],
        *,
        activation: str | None = "elu",
        use_batch_norm: bool = False,
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, activation, use_batch_norm, use_bias, **kwargs)

    def call(
        self, graph: tfgnn.GraphTensor, *, node_set_name: str, state: tf.Tensor | None = None
    ) -> tf.Tensor:
        nodes = Nodes(graph, node_set_name)
        state = nodes.state if state is None else state
        for dense in self.stack:
            state = dense(state, nodes.multiplicity)
        return state


@serializable
class GraphLevelNet(_DenseStack):
    """CGNN's graph-level network (Yamamoto 2019): G = f(G W_g + b_g), layer by layer.

    Example:
        >>> layers.GraphLevelNet([6, 4])(crystals).shape
        TensorShape([1, 4])

    Args:
        units: The size of each layer, or one number for a single layer.
        activation: f, by name.
        use_batch_norm: Batch norm before f, with statistics over the graphs that are not padding.
        use_bias: Biases, unless there is a batch norm.
        dropout: The rate of dropout after each layer but the last, or after the only one.

    Call:
        `layer(graph)` gives `[graphs, units[-1]]`. It is a context update.
        `state=` replaces the context's hidden state as the input.
    """

    def __init__(
        self,
        units: int | list[int],
        *,
        activation: str | None = "softplus",
        use_batch_norm: bool = False,
        use_bias: bool = True,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, activation, use_batch_norm, use_bias, **kwargs)
        self.dropout = dropout
        self.drop = Dropout(dropout, name="dropout")

    def call(self, graph: tfgnn.GraphTensor, *, state: tf.Tensor | None = None) -> tf.Tensor:
        state = graph.context[tfgnn.HIDDEN_STATE] if state is None else state
        counts = graph_multiplicity(graph) if self.use_batch_norm else None
        for index, dense in enumerate(self.stack):
            state = dense(state, counts)
            if index < max(len(self.stack) - 1, 1):
                state = self.drop(state)
        return state
