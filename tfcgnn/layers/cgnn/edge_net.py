"""EdgeNet layers put together: with a shortcut, and in a stack."""

from collections.abc import Sequence
from typing import Any

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.cgnn.edge_input import EdgeInput
from tfcgnn.layers.cgnn.edge_layers import EdgeLayer
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.layers.shared.multiplicity import Edges


@serializable
class EdgeResNet(Layer):
    """An EdgeNet layer with a shortcut (Yamamoto 2019): e W_s + layer(h_i, e).

    Example:
        >>> layers.EdgeResNet(layers.FastEdgeLayer(4))(crystals, edge_set_name="bonds").shape
        TensorShape([3, 4])

    Args:
        layer: The EdgeNet layer, which also decides what e is.

    Call:
        `layer(graph, edge_set_name=...)` gives `[edges, layer.units]`. It is an edge set update.
    """

    def __init__(self, layer: EdgeLayer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layer = layer
        self.receiver_tag = layer.receiver_tag
        self.shortcut = Dense(layer.units, name="shortcut")

    def call(
        self, graph: tfgnn.GraphTensor, *, edge_set_name: str, state: tf.Tensor | None = None
    ) -> tf.Tensor:
        edges = Edges(graph, edge_set_name, self.receiver_tag)
        shortcut = EdgeInput(edges, state, self.layer.edge_input_feature).per_edge(self.shortcut)
        return shortcut + self.layer(graph, edge_set_name=edge_set_name, state=state)


@serializable
class EdgeNet(Layer):
    """A stack of EdgeNet layers (Yamamoto 2019): e = layer(h_i, e), layer by layer.

    Example:
        >>> net = layers.EdgeNet([layers.FastEdgeLayer(6), layers.FastEdgeLayer(4)])
        >>> net(crystals, edge_set_name="bonds").shape
        TensorShape([3, 4])

    Args:
        layers: EdgeNet layers or `EdgeResNet`s. The first decides what the input is.

    Call:
        `layer(graph, edge_set_name=...)` gives `[edges, layers[-1].units]`.
        It is an edge set update.
    """

    def __init__(self, layers: Sequence[EdgeLayer | EdgeResNet], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if len({layer.receiver_tag for layer in layers}) != 1:
            raise ValueError("EdgeNet needs at least one layer, and one receiver_tag for all.")
        self.layers = list(layers)
        self.receiver_tag = layers[0].receiver_tag

    def call(
        self, graph: tfgnn.GraphTensor, *, edge_set_name: str, state: tf.Tensor | None = None
    ) -> tf.Tensor:
        for layer in self.layers:
            state = layer(graph, edge_set_name=edge_set_name, state=state)
        return state
