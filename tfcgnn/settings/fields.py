"""Every setting, defined once: flags, config files and keyword arguments all derive from these.

The defaults are those of the `cgnn` and `1-2-3-gnn` presets. They never change, as a graph's
recipe lists only what differs from them. A new setting needs an entry in `stored.ADDED`. Users
never name a group.
"""

import os
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic.dataclasses import dataclass

from tfcgnn.settings.activations import check_activation
from tfcgnn.settings.edge_kinds import EDGE_KINDS

Activation = Annotated[str, AfterValidator(check_activation)]
STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
MAX_WIDTH = 4096
MAX_DEPTH = 64
MAX_ORDER = 16
# A list of one may be written as the item alone.
LISTED = BeforeValidator(lambda value: [value] if isinstance(value, int | str) else value)
Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]


def setting(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default=default, description=description, **bounds)


@dataclass(frozen=True, config=STRICT)
class BondSettings:
    """Graphs"""

    radius_factor: float = setting(1.2, "reach of an atom, in volume-scaled radii", gt=0, le=4)
    shell_gap: float = setting(0.03, "smallest gap between two groups of neighbours", ge=0)
    max_splits: int = setting(10, "times that the farther group may be dropped", ge=0, le=100)
    neighbours: int = setting(
        0, "bond each atom to this many nearest ones instead; 0 for CGNN's rule", ge=0, le=200
    )
    shell_tolerance: float = setting(
        0.01, "atoms this much farther than the last of those count too, in angstrom", ge=1e-6, le=1
    )
    fade: float = setting(
        0.0,
        "instead, fade neighbours out by this many times the mean distance of those",
        ge=0,
        le=3,
    )
    absolute_lengths: bool = setting(
        True, "keep lengths in angstrom, which needs relaxed structures, or else ignore the volume"
    )
    quotient: bool = setting(True, "keep one node for each class of equivalent sites")

    def __post_init__(self) -> None:
        if self.fade and not (self.neighbours and self.fade > 1):
            raise ValueError("fade must be 0, or else above 1 and with neighbours of 1 or more")
        if not (self.fade or self.absolute_lengths):
            raise ValueError("relative lengths need a fade. Set one, or set absolute_lengths")


@dataclass(frozen=True, config=STRICT)
class CGNNSettings:
    """CGNN model"""

    width: int = setting(64, "size of a node's state", ge=1, le=MAX_WIDTH)
    blocks: int = setting(4, "number of convolution blocks", ge=1, le=MAX_DEPTH)
    element_features: bool = setting(True, "add periodic-table features to the embedding")
    bond_lengths: bool = setting(False, "take each bond's length as the EdgeNet's edge input")
    basis_size: int = setting(16, "features that a length is expanded in", ge=3, le=MAX_WIDTH)
    angles: int = setting(0, "add each bond's angles, up to this Legendre degree", ge=0, le=6)

    edge_layers: int = setting(1, "depth of each EdgeNet; 0 for none", ge=0, le=MAX_DEPTH)
    edge_kind: Literal[*EDGE_KINDS] = setting(  # type: ignore[valid-type]
        "additive", "EdgeNet layer; fast-factors activates each factor instead of the product"
    )
    edge_width: int = setting(64, "size of an edge's state", ge=1, le=MAX_WIDTH)
    edge_activation: Activation = setting("silu", "activation of the EdgeNet")
    edge_shortcut: bool = setting(False, "wrap each EdgeNet layer in an EdgeResNet")
    edge_batch_norm: bool = setting(False, "batch norm in the EdgeNet")
    edge_bias: bool = setting(True, "biases in the EdgeNet")
    cardinality: int = setting(32, "aggregate EdgeNet: number of bilinear maps", ge=1, le=MAX_WIDTH)
    branch_width: int = setting(4, "aggregate EdgeNet: width of each bilinear map", ge=1, le=64)
    branch_activation: Activation = setting("elu", "aggregate EdgeNet: activation after each map")

    value_source: Literal["edge", "node"] = setting(
        "edge", "whether the gated value comes from the edge state or from the neighbour"
    )
    value_activation: Activation = setting("linear", "activation of the gated value")
    conv_batch_norm: bool = setting(False, "batch norm on the gate and the value")
    conv_bias: bool = setting(True, "biases in the gate and the value")
    conv_scale: float = setting(1.0, "factor on the sum over neighbours", gt=0, le=100)

    mfc_layers: int = setting(1, "depth of each block's MFCNet; 0 for none", ge=0, le=MAX_DEPTH)
    mfc_activation: Activation = setting("silu", "activation of the MFCNet")
    mfc_batch_norm: bool = setting(False, "batch norm in the MFCNet")
    mfc_bias: bool = setting(True, "biases in the MFCNet")

    block_activation: Activation = setting("linear", "activation after a block's shortcut")
    block_batch_norm: bool = setting(False, "batch norm after a block's shortcut")

    hops: int = setting(0, "add 2-sets of atoms at most this many bonds apart", ge=0, le=10)
    set_layers: int = setting(1, "convolutions on those sets", ge=0, le=MAX_DEPTH)
    set_width: int = setting(32, "size of a set's state", ge=1, le=MAX_WIDTH)

    gated_pooling: bool = setting(True, "gate the nodes before averaging them")
    pool_all_blocks: bool = setting(True, "pool every block, not only the last")
    graph_layers: int = setting(2, "depth of the graph-level network", ge=0, le=MAX_DEPTH)
    graph_width: int = setting(128, "width of the graph-level network", ge=1, le=MAX_WIDTH)
    graph_activation: Activation = setting("silu", "activation from the pooled vector onwards")
    graph_batch_norm: bool = setting(False, "batch norm from the pooled vector onwards")
    dropout: float = setting(0.0, "dropout rate in the graph-level network", ge=0, lt=1)
    extensive: bool = setting(False, "the targets grow with the cell: multiply by the atom count")

    FAMILY: ClassVar = "cgnn"
    # The settings above that decide the graphs, and not only the model.
    OF_GRAPHS: ClassVar = ("bond_lengths", "angles", "hops")

    def __post_init__(self) -> None:
        if self.angles and not self.bond_lengths:
            raise ValueError("angles go with the bond lengths. Set bond_lengths, or angles to 0")
        is_additive = self.edge_layers and self.edge_kind == "additive"
        if self.bond_lengths and not (is_additive or self.value_source == "node"):
            raise ValueError(
                "with bond lengths, only an additive EdgeNet sees the neighbour's state. "
                "Use that, or set value_source to node"
            )

    @property
    def needs_coordinates(self) -> bool:
        return self.bond_lengths or self.hops > 0


@dataclass(frozen=True, config=STRICT)
class KGNNSettings:
    """k-GNN model"""

    orders: Annotated[tuple[Annotated[int, Field(ge=1, le=MAX_ORDER)], ...], LISTED] = setting(
        (1, 2, 3), "the k whose sets are read out, in rising order", min_length=1
    )
    sets: Annotated[tuple[Literal["all", "connected", "near"], ...], LISTED] = setting(
        ("all", "connected"), "which sets, for k = 2, 3, ...; the last repeats", min_length=1
    )
    hops: int = setting(2, "near sets: most edges between two of their nodes", ge=1, le=1000)
    neighbourhood: Literal["local", "all", "split"] = setting(
        "local", "N_L only, one sum over all of N, or separate weights for N_L and N_G"
    )
    local_rule: Literal["narrow", "wide"] = setting(
        "narrow", "the new node is adjacent to the one it replaces, or to any node of the set"
    )
    start_from: Literal["nodes", "subsets"] = setting("nodes", "what a set's first state pools")
    node_attributes: bool = setting(True, "use the nodes' attributes, if they have any")
    edge_features: bool = setting(False, "use the edges' labels and attributes, such as bond types")
    distances: bool = setting(False, "use the distances in molecules, which need coordinates")
    scale_attributes: bool = setting(True, "standardise the attributes inside the model")

    width: int = setting(64, "size of a node's state", ge=2, le=MAX_WIDTH)
    activation: Activation = setting("relu", "activation of every layer")
    node_layers: int = setting(3, "convolutions on the nodes", ge=0, le=MAX_DEPTH)
    aggregation: Literal["sum", "mean", "max"] = setting("sum", "of a node's neighbours")
    residual: bool = setting(False, "add each convolution, after a linear map, to its input")
    merge: Literal["sum", "concat", "gru"] = setting("sum", "of a node with its neighbours")
    start_aggregation: Literal["sum", "mean"] = setting("mean", "of what a set starts from")
    start_activation: Activation = setting("linear", "activation of a set's first state")
    set_layers: int = setting(2, "convolutions on each higher order", ge=0, le=MAX_DEPTH)
    set_aggregation: Literal["sum", "mean"] = setting("mean", "of a set's neighbours")
    global_aggregation: Literal["sum", "mean"] = setting("mean", "of N_G, where it is separate")
    readout: Literal["sum", "mean", "both"] = setting("mean", "of each order's states")
    head: Annotated[tuple[Width, ...], LISTED] = setting(
        (64, 32), "widths of the layers after the readout", max_length=MAX_DEPTH
    )
    dropout: float = setting(0.5, "dropout rate in the head", ge=0, lt=1)
    additive: bool = setting(False, "start from a sum over the nodes, where that nearly fits")

    FAMILY: ClassVar = "kgnn"
    OF_GRAPHS: ClassVar = (
        *("orders", "sets", "hops", "neighbourhood"),
        *("local_rule", "start_from", "node_attributes", "edge_features", "distances"),
    )

    def __post_init__(self) -> None:
        if list(self.orders) != sorted(set(self.orders)):
            raise ValueError("give the orders once each, from the lowest")
        if self.distances and not self.edge_features:
            raise ValueError("distances go with the edge features. Set edge_features")
        gaps = [k for k in self.higher_orders if k > 2 and k - 1 not in self.orders]
        if gaps and self.start_from == "subsets":
            raise ValueError(f"to start {gaps[0]}-sets from subsets, add {gaps[0] - 1} to orders")

    @property
    def higher_orders(self) -> tuple[int, ...]:
        return tuple(k for k in self.orders if k > 1)


@dataclass(frozen=True, config=STRICT)
class TrainingSettings:
    """Training"""

    task: Literal["auto", "regression", "classification"] = setting(
        "auto", "auto is regression, except on TU graph labels and on molecules with 0 and 1"
    )
    epochs: int = setting(100, "passes over the training rows", ge=1, le=10**6)
    batch_size: int = setting(128, "graphs per step, over all replicas", ge=1, le=10**7)
    seed: int = setting(0, "seed of the split, the weights and the batch order", ge=0, lt=2**31)
    ensemble: int = setting(1, "members to train, for a mean and an interval", ge=1, le=64)
    intervals: bool = setting(False, "give each prediction an interval, and its input's novelty")
    coverage: float = setting(0.9, "share of the true values that intervals hold", gt=0, lt=1)
    freeze_body: bool = setting(False, "with --fine-tune, train only the layers after the pooling")
    loss: Literal["mae", "mse", "huber"] = setting("mae", "regression loss")
    huber_delta: float = setting(1.0, "where the Huber loss turns linear, after scaling", gt=0)
    scale_targets: bool = setting(True, "standardise the targets inside the model")
    floor_at_zero: bool = setting(
        False, "never predict below 0 a target that is often 0 and never negative, as gaps are"
    )
    optimizer: Literal["adam", "adamw", "muon", "sgd"] = setting(
        "adamw", "muon is adamw with orthogonal steps; sgd has Nesterov momentum 0.9"
    )
    learning_rate: float = setting(1e-2, "peak learning rate", gt=0, le=1e30)
    weight_decay: float = setting(
        0.05, "decoupled under adamw and muon; an L2 term in the gradient under adam and sgd", ge=0
    )
    schedule: Literal["cosine", "step", "constant"] = setting("cosine", "learning-rate schedule")
    warmup: float = setting(0.05, "share of the steps spent rising to the peak rate", ge=0, lt=1)
    milestones: Annotated[tuple[Annotated[int, Field(ge=1, le=10**6)], ...], LISTED] = setting(
        (250,), "step schedule: the rate drops after this many epochs"
    )
    step_factor: float = setting(0.1, "step schedule: what each drop multiplies by", gt=0, le=1)
    clip_norm: float | None = setting(1.0, "largest global norm of the gradient", gt=0)
    clip_value: float | None = setting(None, "largest size of any entry of the gradient", gt=0)
    best_class_epoch: Literal["accuracy", "loss"] = setting(
        "accuracy", "what picks a classifier's best epoch; accuracy says little of rare classes"
    )
    patience: int | None = setting(None, "stop after this many epochs without a new best", ge=1)

    @property
    def prediction_batch_size(self) -> int:
        """Small batches are slow, and without gradients a larger one takes no more memory."""
        return 4 * self.batch_size


@dataclass(frozen=True, config=STRICT)
class RuntimeSettings:
    """Devices and speed"""

    strategy: Literal["auto", "one-device", "mirrored", "multi-worker"] = setting(
        "auto", "auto is the cluster of TF_CONFIG, else every GPU, else the CPU"
    )
    xla: bool = setting(False, "compile the model with XLA, on padded batches")
    pad_batches: bool = setting(False, "pad the batches to a few fixed shapes, even without XLA")
    mixed_precision: bool = setting(False, "compute in bfloat16, with sums and outputs in float32")
    memory_growth: bool = setting(True, "take GPU memory as it is needed, not all at the start")
    cache: bool = setting(True, "keep the graphs of raw data in the user's cache folder")
    tensorboard: bool = setting(True, "write TensorBoard logs, if it is installed")

    def joins_cluster(self) -> bool:
        is_described = os.environ.get("TF_CONFIG", "").strip() not in ("", "{}")
        return self.strategy == "multi-worker" or (self.strategy == "auto" and is_described)
