"""The convolution block."""

from typing import Any

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.dense import NormActivation
from tfcgnn.layers.shared.multiplicity import Nodes, only_edge_set_into


@serializable
class ConvBlock(Layer):
    """CGNN's convolution block (Yamamoto 2019): f(norm(h_i + MFCNet(conv(graph)))).

    The norm and f after the shortcut are options of the original program; the paper has neither.

    Example:
        >>> block = layers.ConvBlock(layers.GatedConv(4), layers.MFCNet(8))
        >>> block(crystals, node_set_name="atoms").shape
        TensorShape([2, 8])

    Args:
        conv: A `GatedConv`, with or without an EdgeNet, or any other TF-GNN convolution.
            TF-GNN's own ignore `multiplicity`, and need graphs built with `quotient=False`.
        mfc_net: An optional `MFCNet`.
        edge_set_name: The edges to convolve over. It can be left out if only one edge set leads
            to the node set.
        activation: f, by name.
        use_batch_norm: Batch norm after the shortcut, with statistics over nodes.

    Call:
        `layer(graph, node_set_name=...)` gives `[nodes, state size]`. It is a node set update.
        `kinds=` is passed on to a `GatedConv`.
    """

    def __init__(
        self,
        conv: tf.keras.layers.Layer,
        mfc_net: tf.keras.layers.Layer | None = None,
        *,
        edge_set_name: str | None = None,
        activation: str | None = None,
        use_batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.conv = conv
        self.mfc_net = mfc_net
        self.edge_set_name = edge_set_name
        self.activation = activation
        self.use_batch_norm = use_batch_norm
        self.finish = NormActivation(activation, use_batch_norm, name="finish")

    def call(
        self, graph: tfgnn.GraphTensor, *, node_set_name: str, kinds: tf.Tensor | None = None
    ) -> tf.Tensor:
        nodes = Nodes(graph, node_set_name)
        edge_set_name = self.edge_set_name or only_edge_set_into(
            graph, node_set_name, getattr(self.conv, "receiver_tag", tfgnn.TARGET)
        )
        hints = {} if kinds is None else {"kinds": kinds}
        change = self.conv(graph, edge_set_name=edge_set_name, **hints)
        if self.mfc_net is not None:
            change = self.mfc_net(graph, node_set_name=node_set_name, state=change)
        if change.shape[-1] != nodes.state.shape[-1]:
            raise ValueError(
                f"ConvBlock adds its result, of size {change.shape[-1]}, to the state of "
                f"'{node_set_name}', of size {nodes.state.shape[-1]}. Make the two equal."
            )
        return self.finish(nodes.state + change, nodes.multiplicity)
