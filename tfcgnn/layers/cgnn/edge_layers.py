"""The kinds of EdgeNet layer. Each maps the receiver's state h_i and an edge input e to a new e."""

from typing import Any

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.cgnn.bilinear import Bilinear, GroupedBilinear
from tfcgnn.layers.cgnn.edge_input import EdgeInput
from tfcgnn.layers.shared.activations import activation_named
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.dense import Dense, NormActivation
from tfcgnn.layers.shared.multiplicity import Edges


class EdgeLayer(Layer):
    """The arguments and the call that all EdgeNet layers share.

    Args:
        units: Size of the new edge state.
        activation: f, by name.
        use_batch_norm: Batch norm before f, with statistics over edges.
        use_bias: Biases in the maps, unless there is a batch norm.
        edge_input_feature: The edge feature to take as e. By default e is h_j, the sender's state.
        receiver_tag: The end of an edge that is node i.

    Call:
        `layer(graph, edge_set_name=...)` gives `[edges, units]`. It is an edge set update.
        `state=` passes e directly.
    """

    def __init__(
        self,
        units: int,
        *,
        activation: str | None = "elu",
        use_batch_norm: bool = False,
        use_bias: bool = False,
        edge_input_feature: str | None = None,
        receiver_tag: int = tfgnn.TARGET,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.activation = activation
        self.use_batch_norm = use_batch_norm
        self.use_bias = use_bias and not use_batch_norm
        self.edge_input_feature = edge_input_feature
        self.receiver_tag = receiver_tag

    def call(
        self, graph: tfgnn.GraphTensor, *, edge_set_name: str, state: tf.Tensor | None = None
    ) -> tf.Tensor:
        edges = Edges(graph, edge_set_name, self.receiver_tag)
        return self._next_state(edges, EdgeInput(edges, state, self.edge_input_feature))

    def _next_state(self, edges: Edges, edge_input: EdgeInput) -> tf.Tensor:
        raise NotImplementedError


@serializable
class BilinearEdgeLayer(EdgeLayer):
    """The original EdgeNet layer (Yamamoto 2019): f(sum_pq h_i[p] B[p, q, :] e[q]).

    Its memory is proportional to edges x width, in training too. For the arguments, see
    `EdgeLayer`.

    Example:
        >>> layers.BilinearEdgeLayer(4)(crystals, edge_set_name="bonds").shape
        TensorShape([3, 4])

    Call:
        `layer(graph, edge_set_name=...)` gives `[edges, units]`. It is an edge set update.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        # Its gradients add up a term at a time, which needs the weights' full precision.
        self.bilinear = Bilinear(units, self.use_bias, name="bilinear", dtype=self.dtype)
        self.finish = NormActivation(self.activation, self.use_batch_norm, name="finish")

    def _next_state(self, edges: Edges, edge_input: EdgeInput) -> tf.Tensor:
        factors = [edges.receiving.state, edge_input.per_edge()]
        return self.finish(self.bilinear(factors, edges.receivers), edges.copies)


@serializable
class FastEdgeLayer(EdgeLayer):
    """The fast EdgeNet layer (Yamamoto 2019): f((h_i W_he) * (e W_ee)).

    Batch norm acts on each factor. As in the original program, that of h_i has statistics over
    nodes. For the other arguments, see `EdgeLayer`.

    Example:
        >>> layers.FastEdgeLayer(4)(crystals, edge_set_name="bonds").shape
        TensorShape([3, 4])

    Args:
        activate_factors: Use the second form, f(h_i W_he) * f(e W_ee).

    Call:
        `layer(graph, edge_set_name=...)` gives `[edges, units]`. It is an edge set update.
    """

    def __init__(self, units: int, *, activate_factors: bool = False, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.activate_factors = activate_factors
        inner, outer = (self.activation, None) if activate_factors else (None, self.activation)
        self.node = Dense(units, inner, self.use_batch_norm, self.use_bias, name="node")
        self.edge = Dense(units, inner, self.use_batch_norm, self.use_bias, name="edge")
        self._activate = activation_named(outer)

    def _next_state(self, edges: Edges, edge_input: EdgeInput) -> tf.Tensor:
        centres = self.node(edges.receiving.state, edges.receiving.multiplicity)
        return self._activate(edges.from_receivers(centres) * edge_input.per_edge(self.edge))


@serializable
class AdditiveEdgeLayer(EdgeLayer):
    """f(h_i W_he + e W_ee). It is not in the paper; the `cgnn` preset uses it.

    For the other arguments, see `EdgeLayer`.

    Example:
        >>> layers.AdditiveEdgeLayer(4)(crystals, edge_set_name="bonds").shape
        TensorShape([3, 4])

    Args:
        add_sender: Also add h_j W_se, for when e is a feature of the edge.

    Call:
        `layer(graph, edge_set_name=...)` gives `[edges, units]`. It is an edge set update.
    """

    def __init__(self, units: int, *, add_sender: bool = False, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.add_sender = add_sender
        self.sender = Dense(units, name="sender") if add_sender else None
        self.node = Dense(units, use_bias=self.use_bias, name="node")
        self.edge = Dense(units, name="edge")
        self.finish = NormActivation(self.activation, self.use_batch_norm, name="finish")

    def _next_state(self, edges: Edges, edge_input: EdgeInput) -> tf.Tensor:
        terms = [
            edges.from_receivers(self.node(edges.receiving.state)),
            edge_input.per_edge(self.edge),
        ]
        if self.sender is not None:
            terms.append(EdgeInput(edges).per_edge(self.sender))
        return self.finish(tf.add_n(terms), edges.copies)


@serializable
class AggregateEdgeLayer(EdgeLayer):
    """The aggregate EdgeNet layer (Yamamoto 2019): f(sum_l g(B_l(f(h_i W_l), f(e V_l))) U_l).

    For the other arguments, see `EdgeLayer`.

    Example:
        >>> layers.AggregateEdgeLayer(4, cardinality=2)(crystals, edge_set_name="bonds").shape
        TensorShape([3, 4])

    Args:
        cardinality: The number of bilinear maps B_l.
        branch_width: The size of their inputs and outputs.
        branch_activation: g. The original program has ELU here, and the paper has none.

    Call:
        `layer(graph, edge_set_name=...)` gives `[edges, units]`. It is an edge set update.
    """

    def __init__(
        self,
        units: int,
        *,
        cardinality: int = 32,
        branch_width: int = 4,
        branch_activation: str | None = "elu",
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        self.cardinality = cardinality
        self.branch_width = branch_width
        self.branch_activation = branch_activation
        inner = cardinality * branch_width
        self.node = Dense(inner, self.activation, use_bias=self.use_bias, name="node")
        self.edge = Dense(inner, self.activation, use_bias=self.use_bias, name="edge")
        self.bilinear = GroupedBilinear(cardinality, branch_width, self.use_bias, name="bilinear")
        self._activate_branches = activation_named(branch_activation)
        self.merge = Dense(units, self.activation, self.use_batch_norm, self.use_bias, name="merge")

    def _next_state(self, edges: Edges, edge_input: EdgeInput) -> tf.Tensor:
        centres = edges.from_receivers(self.node(edges.receiving.state))
        branches = self.bilinear([centres, edge_input.per_edge(self.edge)])
        return self.merge(self._activate_branches(branches), edges.copies)
