"""Every setting, defined once: flags, config files and keyword arguments all derive from these.

The defaults are the `cgnn` preset. Names are unique across the groups, so users never name a group.
"""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field
from pydantic.dataclasses import dataclass

from tfcgnn.settings.activations import check_activation

Activation = Annotated[str, AfterValidator(check_activation)]
STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
MAX_WIDTH = 4096
MAX_DEPTH = 64


def setting(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default=default, description=description, **bounds)


@dataclass(frozen=True, config=STRICT)
class BondSettings:
    """Crystal graph"""

    radius_factor: float = setting(1.2, "reach of an atom, in volume-scaled radii", gt=0, le=4)
    shell_gap: float = setting(0.03, "smallest gap between two groups of neighbours", ge=0)
    max_splits: int = setting(10, "times that the farther group may be dropped", ge=0, le=100)


@dataclass(frozen=True, config=STRICT)
class CGNNSettings:
    """CGNN model"""

    width: int = setting(64, "size of a node's state", ge=1, le=MAX_WIDTH)
    blocks: int = setting(4, "number of convolution blocks", ge=1, le=MAX_DEPTH)
    element_features: bool = setting(True, "add periodic-table features to the embedding")

    edge_layers: int = setting(1, "depth of each EdgeNet; 0 for none", ge=0, le=MAX_DEPTH)
    edge_kind: Literal["additive", "bilinear", "fast", "fast-factors", "aggregate"] = setting(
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

    mfc_layers: int = setting(1, "depth of each block's MFCNet; 0 for none", ge=0, le=MAX_DEPTH)
    mfc_activation: Activation = setting("silu", "activation of the MFCNet")
    mfc_batch_norm: bool = setting(False, "batch norm in the MFCNet")
    mfc_bias: bool = setting(True, "biases in the MFCNet")

    block_activation: Activation = setting("linear", "activation after a block's shortcut")
    block_batch_norm: bool = setting(False, "batch norm after a block's shortcut")

    gated_pooling: bool = setting(True, "gate the nodes before averaging them")
    pool_all_blocks: bool = setting(True, "pool every block, not only the last")
    graph_layers: int = setting(2, "depth of the graph-level network", ge=0, le=MAX_DEPTH)
    graph_width: int = setting(128, "width of the graph-level network", ge=1, le=MAX_WIDTH)
    graph_activation: Activation = setting("silu", "activation from the pooled vector onwards")
    graph_batch_norm: bool = setting(False, "batch norm from the pooled vector onwards")
    dropout: float = setting(0.0, "dropout rate in the graph-level network", ge=0, lt=1)
    extensive: bool = setting(False, "the targets grow with the cell: multiply by the atom count")


@dataclass(frozen=True, config=STRICT)
class TrainingSettings:
    """Training"""

    epochs: int = setting(100, "passes over the training rows", ge=1, le=10**6)
    batch_size: int = setting(128, "graphs per step", ge=1, le=10**7)
    seed: int = setting(0, "seed of the split, the weights and the batch order", ge=0, lt=2**31)
    loss: Literal["mae", "mse", "huber"] = setting("mae", "regression loss")
    huber_delta: float = setting(1.0, "where the Huber loss turns linear, after scaling", gt=0)
    scale_targets: bool = setting(True, "standardise the targets inside the model")
    optimizer: Literal["adam", "adamw", "sgd"] = setting("adamw", "sgd has Nesterov momentum 0.9")
    learning_rate: float = setting(1e-2, "peak learning rate", gt=0, le=1e30)
    weight_decay: float = setting(
        0.05, "decoupled under adamw; an L2 term in the gradient under adam and sgd", ge=0
    )
    schedule: Literal["cosine", "step", "constant"] = setting("cosine", "learning-rate schedule")
    warmup: float = setting(0.05, "share of the steps spent rising to the peak rate", ge=0, lt=1)
    milestones: tuple[Annotated[int, Field(ge=1)], ...] = setting(
        (250,), "step schedule: the rate drops after this many epochs"
    )
    step_factor: float = setting(0.1, "step schedule: what each drop multiplies by", gt=0, le=1)
    clip_norm: float | None = setting(1.0, "largest global norm of the gradient", gt=0)
    clip_value: float | None = setting(None, "largest size of any entry of the gradient", gt=0)
    patience: int | None = setting(None, "stop after this many epochs without a new best", ge=1)
