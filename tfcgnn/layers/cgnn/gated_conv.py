"""The gated convolution."""

from typing import Any

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.cgnn.edge_input import EdgeInput
from tfcgnn.layers.cgnn.kinds import KindPairs
from tfcgnn.layers.cgnn.sharing import shared_by_kind
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.layers.shared.multiplicity import Edges


@serializable
class GatedConv(Layer):
    """CGNN's gated convolution (Yamamoto 2019): sum_j sigmoid(x_j W_cg) * f(x_j W_ch).

    x_j is the output of `edge_net`, else the feature `edge_input_feature`, else the sender's state
    h_j. With h_j, the whole message is computed once per node instead of once per edge.

    Example:
        >>> layers.GatedConv(4)(crystals, edge_set_name="bonds").shape
        TensorShape([2, 4])

    Args:
        units: Size of the result.
        edge_net: An `EdgeNet`, or a single one of its layers.
        edge_input_feature: The edge feature to take as x_j, if there is no `edge_net`.
        value_from_node: Take the value from h_j, and only the gate from the edge state.
        activation: f, by name. The original program has none by default.
        use_batch_norm: Batch norm on the gate and the value, with statistics over edges.
        use_bias: Biases in both, unless there is a batch norm.
        scale: Multiplies the sum. With many neighbours, one over their number steadies training.
        receiver_tag: The end of an edge that receives. On a quotient, SOURCE raises an error
            unless every source stands for one node.

    Call:
        `layer(graph, edge_set_name=...)` gives `[receivers, units]`. It is a convolution for
        `tfgnn.keras.layers.NodeSetUpdate` or `ConvBlock`. `kinds=` labels the nodes that have the
        same state, as `NodeEmbedding.kinds` does, to compute a message once per pair of labels.
        That needs edges within one node set, and without a feature as their input.
        It changes no output and no gradient, and speeds up only prediction.
    """

    def __init__(
        self,
        units: int,
        *,
        edge_net: tf.keras.layers.Layer | None = None,
        edge_input_feature: str | None = None,
        value_from_node: bool = False,
        activation: str | None = None,
        use_batch_norm: bool = False,
        use_bias: bool = False,
        scale: float = 1.0,
        receiver_tag: int = tfgnn.TARGET,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if edge_net is not None and edge_input_feature is not None:
            raise ValueError("Give edge_input_feature to the first layer of the edge_net instead.")
        if getattr(edge_net, "receiver_tag", receiver_tag) != receiver_tag:
            raise ValueError("GatedConv and its edge_net need the same receiver_tag.")
        self.units = units
        self.edge_net = edge_net
        self.edge_input_feature = edge_input_feature
        self.value_from_node = value_from_node
        self.activation = activation
        self.use_batch_norm = use_batch_norm
        self.use_bias = use_bias
        self.scale = scale
        self.receiver_tag = receiver_tag
        self.gate = Dense(units, "sigmoid", use_batch_norm, use_bias, name="gate")
        self.value = Dense(units, activation, use_batch_norm, use_bias, name="value")

    def call(
        self, graph: tfgnn.GraphTensor, *, edge_set_name: str, kinds: tf.Tensor | None = None
    ) -> tf.Tensor:
        def total(graph: tfgnn.GraphTensor, by_kind: bool) -> tf.Tensor:
            return self._total(graph, edge_set_name, kinds if by_kind else None)

        if kinds is None:
            return total(graph, False)
        return shared_by_kind(total, graph, in_training=False)

    def _total(
        self, graph: tfgnn.GraphTensor, edge_set_name: str, kinds: tf.Tensor | None
    ) -> tf.Tensor:
        edges = Edges(graph, edge_set_name, self.receiver_tag)
        sender_rows, edge_rows = edges.senders, None
        if kinds is not None:
            merged = KindPairs(edges, kinds, edge_set_name, self.receiver_tag)
            graph, sender_rows, edge_rows = merged.graph, merged.sender_rows, merged.pair_rows
        messages, on_senders = self._messages(graph, edge_set_name)
        total = edges.sum(messages, sender_rows if on_senders else edge_rows)
        return total if self.scale == 1 else self.scale * total

    def _messages(self, graph: tfgnn.GraphTensor, edge_set_name: str) -> tuple[tf.Tensor, bool]:
        """Also whether they have a row per sending node, and not per edge."""
        edges = Edges(graph, edge_set_name, self.receiver_tag)
        state = None if self.edge_net is None else self.edge_net(graph, edge_set_name=edge_set_name)
        source = EdgeInput(edges, state, self.edge_input_feature)
        gate = source.transformed(self.gate)
        if source.on_senders:
            return gate * source.transformed(self.value), True
        value = (EdgeInput(edges) if self.value_from_node else source).per_edge(self.value)
        return gate * value, False
