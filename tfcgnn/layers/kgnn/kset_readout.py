"""One vector per graph from all of its orders."""

from collections.abc import Sequence
from typing import Any, Literal

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.pooling import NodePooling


@serializable
class KSetReadout(Layer):
    """The k-GNN readout (Morris et al. 2019): [mean_v h_v, mean_s h_s, ...], a part per order.

    Example:
        >>> layers.KSetReadout(["nodes", "sets_2"])(paths).shape
        TensorShape([1, 16])

    Args:
        node_set_names: The node set of each order. One that is empty in a graph gives zeros.
        reduce_type: "sum", as in the paper, or "mean", as in the authors' code.

    Call:
        `layer(graph)` gives `[graphs, sum of the state sizes]`. It is a context update.
    """

    def __init__(
        self,
        node_set_names: Sequence[str],
        *,
        reduce_type: Literal["mean", "sum"] = "mean",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.node_set_names = tuple(node_set_names)
        self.reduce_type = reduce_type
        self.pool = NodePooling(reduce_type=reduce_type, name="pool")

    def call(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        return tf.concat([self.pool(graph, node_set_name=name) for name in self.node_set_names], 1)
