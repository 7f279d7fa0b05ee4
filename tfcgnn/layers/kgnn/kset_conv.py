"""The k-GNN convolution."""

from typing import Any, Literal

from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.activations import activation_named
from tfcgnn.layers.shared.base import Layer, one_of, serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.layers.shared.multiplicity import Edges, Nodes, divided


@serializable
class KSetConv(Layer):
    """The k-GNN layer (Morris et al. 2019): f(h_s W_1 + neighbours + b), in three forms.

        "all":    neighbours = sum_{t in N(s)} h_t W_2
        "split":  neighbours = sum_{t in N_L(s)} h_t W_L + sum_{t in N_G(s)} h_t W_G
        "local":  neighbours = sum_{t in N_L(s)} h_t W_2

    N(s) is the sets that share k-1 nodes with s, N_L(s) the local ones, and N_G(s) the rest. N(s)
    is never listed: every set sends to its (k-1)-subsets and gets their sums back, less itself.

    Example:
        >>> layers.KSetConv(6)(paths, node_set_name="sets_2").shape
        TensorShape([4, 6])

    Args:
        units: Size of the new state.
        neighbourhood: The form.
        aggregation: "mean" divides the sum over N(s) or N_L(s) by its number of sets.
        global_aggregation: Likewise for N_G(s), which is large in a large graph.
        activation: f, by name.
        use_bias: Add b, which the paper leaves out and the authors' code has.
        local_edge_set_name: The edges from N_L(s) to s. By default, `<node set>_local`.
        to_subsets_edge_set_name: From sets to subsets. By default, `<node set>_to_subsets`.
        from_subsets_edge_set_name: The reverse. By default, `<node set>_from_subsets`.

    Call:
        `layer(graph, node_set_name=...)` gives `[sets, units]`. It is a node set update.
    """

    def __init__(
        self,
        units: int,
        *,
        neighbourhood: Literal["local", "all", "split"] = "local",
        aggregation: Literal["sum", "mean"] = "sum",
        global_aggregation: Literal["sum", "mean"] = "sum",
        activation: str | None = "elu",
        use_bias: bool = True,
        local_edge_set_name: str | None = None,
        to_subsets_edge_set_name: str | None = None,
        from_subsets_edge_set_name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.neighbourhood = one_of("neighbourhood", neighbourhood, "local", "all", "split")
        self.aggregation = one_of("aggregation", aggregation, "sum", "mean")
        self.global_aggregation = one_of("global_aggregation", global_aggregation, "sum", "mean")
        self.activation = activation
        self.use_bias = use_bias
        self.local_edge_set_name = local_edge_set_name
        self.to_subsets_edge_set_name = to_subsets_edge_set_name
        self.from_subsets_edge_set_name = from_subsets_edge_set_name
        self.own = Dense(units, use_bias=use_bias, name="own")
        self.neighbours = Dense(units, name="neighbours")
        self.distant = Dense(units, name="distant") if neighbourhood == "split" else None
        self._activate = activation_named(activation)

    def call(self, graph: tfgnn.GraphTensor, *, node_set_name: str) -> tf.Tensor:
        def edges(name: str | None, role: str) -> Edges:
            return Edges(graph, name or names.part(node_set_name, role), tfgnn.TARGET)

        state = Nodes(graph, node_set_name).state
        result = self.own(state)
        if self.neighbourhood != "all":
            local = edges(self.local_edge_set_name, names.LOCAL)
            result += self.neighbours(local.aggregate_senders(state, self.aggregation))
        if self.neighbourhood != "local":
            up = edges(self.to_subsets_edge_set_name, names.TO_SUBSETS)
            down = edges(self.from_subsets_edge_set_name, names.FROM_SUBSETS)
            wide = tf.cast(state, self.dtype)  # differences of sums need the full precision
            own_copies = tf.cast(down.degrees, wide.dtype)[:, None]
            total = down.sum_senders(up.sum_senders(wide)) - own_copies * wide
            count = down.sum_senders(up.degrees[:, None])[:, 0] - down.degrees
            if self.distant is None:
                result += self.neighbours(_reduced(total, count, self.aggregation))
            else:
                total, count = total - local.sum_senders(wide), count - local.degrees
                result += self.distant(_reduced(total, count, self.global_aggregation))
        return self._activate(result)


def _reduced(total: tf.Tensor, count: tf.Tensor, aggregation: str) -> tf.Tensor:
    return divided(total, count) if aggregation == "mean" else total
