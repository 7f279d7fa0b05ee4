"""The 1-GNN convolution."""

from typing import Any, Literal

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.activations import activation_named
from tfcgnn.layers.shared.base import Layer, one_of, serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.layers.shared.multiplicity import Edges, only_edge_set_into


@serializable
class GraphConv(Layer):
    """The 1-GNN layer (Morris et al. 2019): f(h_v W_1 + sum_{w in N(v)} h_w W_2 + b).

    With edge features, a neighbour sends f(h_w W_2 + e_vw W_3) instead. The authors' code for
    molecules makes a whole matrix of each e_vw, which costs `units` times as much.

    Example:
        >>> layers.GraphConv(4)(paths, node_set_name="nodes").shape
        TensorShape([2, 4])

    Args:
        units: Size of the new state.
        aggregation: What takes the place of the sum: "sum", "mean" or "max". With no neighbour,
            each gives zero.
        merge: How the node's own term joins the neighbours'. "sum" is the equation above; "concat"
            gives each half of the units; "gru" updates the own term with a GRU cell.
        activation: f, by name.
        use_bias: Add b, which the paper leaves out and the authors' code has.
        edge_set_name: The edges to convolve over. It can be left out if only one edge set leads
            to the node set.
        edge_feature_name: The feature that holds e_vw, a vector of floats for each edge.
        receiver_tag: The end of an edge that receives. On a quotient, SOURCE raises an error
            unless every source stands for one node.

    Call:
        `layer(graph, node_set_name=...)` gives `[nodes, units]`. It is a node set update.
    """

    def __init__(
        self,
        units: int,
        *,
        aggregation: Literal["sum", "mean", "max"] = "sum",
        merge: Literal["sum", "concat", "gru"] = "sum",
        activation: str | None = "elu",
        use_bias: bool = True,
        edge_set_name: str | None = None,
        edge_feature_name: str | None = None,
        receiver_tag: int = tfgnn.TARGET,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.aggregation = one_of("aggregation", aggregation, "sum", "mean", "max")
        self.merge = one_of("merge", merge, "sum", "concat", "gru")
        self.activation = activation
        self.use_bias = use_bias
        self.edge_set_name = edge_set_name
        self.edge_feature_name = edge_feature_name
        self.receiver_tag = receiver_tag
        if merge == "concat" and units < 2:
            raise ValueError("GraphConv needs at least 2 units to concatenate.")
        own, others = (units - units // 2, units // 2) if merge == "concat" else (units, units)
        self.own = Dense(own, use_bias=use_bias, name="own")
        self.neighbours = Dense(others, name="neighbours")
        self.edge = Dense(others, name="edge") if edge_feature_name else None
        self.cell = tf.keras.layers.GRUCell(units, name="gru") if merge == "gru" else None
        self._activate = activation_named(activation)

    def call(self, graph: tfgnn.GraphTensor, *, node_set_name: str) -> tf.Tensor:
        name = self.edge_set_name or only_edge_set_into(graph, node_set_name, self.receiver_tag)
        edges = Edges(graph, name, self.receiver_tag)
        own = self.own(edges.receiving.state)
        sent = self.neighbours(edges.sending.state)
        if self.edge is None:
            others = edges.aggregate_senders(sent, self.aggregation)
        else:
            messages = edges.from_senders(sent) + self.edge(edges.set[self.edge_feature_name])
            others = edges.aggregate(self._activate(messages), self.aggregation)
        if self.cell is not None:
            return self._activate(self.cell(others, [own])[0])
        return self._activate(own + others if self.merge == "sum" else tf.concat([own, others], 1))
