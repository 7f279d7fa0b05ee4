"""From the states of nodes to one vector per graph."""

from collections.abc import Sequence
from typing import Any, Literal

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.base import Layer, one_of, serializable
from tfcgnn.layers.shared.dense import Dense, NormActivation
from tfcgnn.layers.shared.multiplicity import Nodes, graph_multiplicity


@serializable
class NodePooling(Layer):
    """CGNN's pooling (Yamamoto 2019): the mean of h_i, or of sigmoid(h_i W + b) * h_i.

    Example:
        >>> layers.NodePooling(gated=True)(crystals, node_set_name="atoms").shape
        TensorShape([1, 8])

    Args:
        gated: Use the gate.
        reduce_type: "mean", as in the paper, or "sum".

    Call:
        `layer(graph, node_set_name=...)` gives `[graphs, state size]`. It is an input for
        `tfgnn.keras.layers.ContextUpdate`. A graph without nodes gets zeros.
    """

    def __init__(
        self, *, gated: bool = False, reduce_type: Literal["mean", "sum"] = "mean", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.gated = gated
        self.reduce_type = one_of("reduce_type", reduce_type, "mean", "sum")
        self.gate = Dense(None, "sigmoid", use_bias=True, name="gate") if gated else None

    def call(self, graph: tfgnn.GraphTensor, *, node_set_name: str) -> tf.Tensor:
        nodes = Nodes(graph, node_set_name)
        state = nodes.state
        if self.gate is not None:
            state = self.gate(state) * state
        pool = nodes.mean_per_graph if self.reduce_type == "mean" else nodes.sum_per_graph
        return pool(state)


@serializable
class BlockPooling(Layer):
    """CGNN's graph-level representation (Yamamoto 2019), from the last block or from all.

    With g_t the `NodePooling` of block t, it is f(g_T) for one block and f(sum_t g_t W_t) for more.

    Example:
        >>> later = layers.CGNNGraphUpdate(8)(crystals)
        >>> layers.BlockPooling("atoms", blocks=2)([crystals, later]).shape
        TensorShape([1, 8])

    Args:
        node_set_name: The nodes to pool.
        blocks: The number of blocks that are pooled.
        gated: Gate the nodes, with separate weights for each block.
        activation: f, by name.
        use_batch_norm: Batch norm before f, with statistics over the graphs that are not padding.

    Call:
        `layer(graph)` pools one block, and is a context update. `layer([graph_1, ..., graph_T])`
        pools several. Both give `[graphs, state size]`.
    """

    def __init__(
        self,
        node_set_name: str,
        blocks: int = 1,
        *,
        gated: bool = False,
        activation: str | None = "softplus",
        use_batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.node_set_name = node_set_name
        self.gated = gated
        self.activation = activation
        self.use_batch_norm = use_batch_norm
        self.blocks = blocks
        self.pools = [NodePooling(gated=gated, name=f"pool_{block}") for block in range(blocks)]
        self.mixes = [Dense(None, name=f"mix_{block}") for block in range(blocks) if blocks > 1]
        self.finish = NormActivation(activation, use_batch_norm, name="finish")

    def call(self, graphs: tfgnn.GraphTensor | Sequence[tfgnn.GraphTensor]) -> tf.Tensor:
        graphs = graphs if isinstance(graphs, Sequence) else [graphs]
        if len(graphs) != self.blocks:
            raise ValueError(
                f"BlockPooling has blocks={self.blocks}, but got {len(graphs)} graphs."
            )
        pooled = [
            pool(graph, node_set_name=self.node_set_name)
            for pool, graph in zip(self.pools, graphs, strict=True)
        ]
        if self.mixes:
            pooled = [mix(vector) for mix, vector in zip(self.mixes, pooled, strict=True)]
        counts = graph_multiplicity(graphs[-1]) if self.use_batch_norm else None
        return self.finish(tf.add_n(pooled), counts)
