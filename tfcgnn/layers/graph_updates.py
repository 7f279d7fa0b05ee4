"""A CGNN block and a k-GNN layer, each ready-made as a `GraphUpdate`."""

from typing import Any, Literal

from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tfgnn
from tfcgnn.layers.cgnn.conv_block import ConvBlock
from tfcgnn.layers.cgnn.edge_layers import AdditiveEdgeLayer
from tfcgnn.layers.cgnn.gated_conv import GatedConv
from tfcgnn.layers.kgnn.graph_conv import GraphConv
from tfcgnn.layers.kgnn.kset_conv import KSetConv
from tfcgnn.layers.shared.base import Layer, one_of, serializable
from tfcgnn.layers.shared.fully_connected import MFCNet


class _ReadyMade(Layer, tfgnn.keras.layers.GraphUpdate):
    def get_config(self) -> dict[str, Any]:
        """Without the parts that a `GraphUpdate` lists, as the constructor makes them anew."""
        config = super().get_config()
        return {key: config[key] for key in config if key != "context" and "/" not in key}


@serializable
class CGNNGraphUpdate(_ReadyMade):
    """One block of CGNN (Yamamoto 2019), as the `cgnn` preset has it:

        e_ij = f(h_i W_he + h_j W_ee + b)
        h_i += MFCNet(scale * sum_j sigmoid(e_ij W_cg + b_g) * (e_ij W_ch + b_h))

    For the paper's own EdgeNets, put a `ConvBlock` in a stock `GraphUpdate`.

    Example:
        >>> layers.CGNNGraphUpdate(8)(crystals).node_sets["atoms"]["hidden_state"].shape
        TensorShape([2, 8])

    Args:
        units: Size of the nodes' state, before and after.
        edge_units: Size of e_ij. By default, `units`.
        mfc_layers: The number of layers of the `MFCNet`.
        activation: f, by name, which the `MFCNet` has too.
        scale: Multiplies the sum. With many neighbours, one over their number steadies training.
        edge_input_feature: An edge feature, such as a `LengthBasis`'s state, as a term of e_ij.
        node_set_name: The nodes to update.
        edge_set_name: The edges to convolve over. Their targets receive.

    Call:
        `layer(graph)` gives the graph with a new `[nodes, units]` state, and all other features.
    """

    def __init__(
        self,
        units: int,
        *,
        edge_units: int | None = None,
        mfc_layers: int = 1,
        activation: str | None = "silu",
        scale: float = 1.0,
        edge_input_feature: str | None = None,
        node_set_name: str = names.ATOMS,
        edge_set_name: str = names.BONDS,
        **kwargs: Any,
    ) -> None:
        edge_layer = AdditiveEdgeLayer(
            edge_units or units,
            activation=activation,
            use_bias=True,
            edge_input_feature=edge_input_feature,
            add_sender=edge_input_feature is not None,
            name="edge_net",
        )
        block = ConvBlock(
            GatedConv(units, edge_net=edge_layer, use_bias=True, scale=scale, name="conv"),
            MFCNet([units] * mfc_layers, activation=activation, use_bias=True, name="mfc_net"),
            edge_set_name=edge_set_name,
            name="block",
        )
        super().__init__(node_sets={node_set_name: block}, **kwargs)
        self.units = units
        self.edge_units = edge_units
        self.mfc_layers = mfc_layers
        self.activation = activation
        self.scale = scale
        self.edge_input_feature = edge_input_feature
        self.node_set_name = node_set_name
        self.edge_set_name = edge_set_name


@serializable
class KGNNGraphUpdate(_ReadyMade):
    """One k-GNN layer (Morris et al. 2019) on `kset_graphs`: h_s = f(h_s W_1 + sum_t h_t W_2 + b).

    The t are the neighbours of s. It is a `GraphConv` on the nodes, or a `KSetConv` on k-sets
    that a `KSetStart` has given a state. For other set names, put those in a stock `GraphUpdate`.

    Example:
        >>> layers.KGNNGraphUpdate(4, order=2)(paths).node_sets["sets_2"]["hidden_state"].shape
        TensorShape([4, 4])

    Args:
        units: Size of the new state.
        order: k. Order 1 is the nodes.
        neighbourhood: For k-sets, the form of `KSetConv`, which the graphs must be built for.
        aggregation: "mean" divides each sum over neighbours by their number.
        activation: f, by name.

    Call:
        `layer(graph)` gives the graph with a new `[sets, units]` state, and all other features.
    """

    def __init__(
        self,
        units: int,
        order: int = 1,
        *,
        neighbourhood: Literal["local", "all", "split"] = "local",
        aggregation: Literal["sum", "mean"] = "sum",
        activation: str | None = "elu",
        **kwargs: Any,
    ) -> None:
        one_of("aggregation", aggregation, "sum", "mean")
        if order < 1 or (order == 1 and neighbourhood != "local"):
            raise ValueError("KGNNGraphUpdate needs an order from 1, or 2 for that neighbourhood.")
        shared: dict[str, Any] = {"aggregation": aggregation, "activation": activation}
        conv = (
            GraphConv(units, edge_set_name=names.EDGES, name="conv", **shared)
            if order == 1
            else KSetConv(
                units,
                neighbourhood=neighbourhood,
                global_aggregation=aggregation,
                name="conv",
                **shared,
            )
        )
        super().__init__(node_sets={names.sets(order): conv}, **kwargs)
        self.units = units
        self.order = order
        self.neighbourhood = neighbourhood
        self.aggregation = aggregation
        self.activation = activation
