"""Named starting points: what each changes from the defaults."""

import math
from collections.abc import Mapping
from typing import Any

from tfcgnn.settings.fields import CGNNSettings, KGNNSettings

DEFAULT_PRESET = "cgnn"
DEFAULT_PRESET_FOR_GRAPHS = "1-2-3-gnn"
DEFAULT_PRESET_FOR_MOLECULES = "molecules"

_BENCHMARK: dict[str, Any] = {
    "width": 96,
    "blocks": 4,
    "element_features": False,
    "edge_layers": 0,
    "edge_activation": "elu",
    "edge_bias": False,
    "value_activation": "linear",
    "conv_bias": False,
    "mfc_layers": 0,
    "mfc_activation": "elu",
    "mfc_bias": False,
    "gated_pooling": True,
    "pool_all_blocks": True,
    "graph_layers": 2,
    "graph_width": 192,
    "graph_activation": "softplus",
    "graph_batch_norm": True,
    "epochs": 300,
    "batch_size": 512,
    "loss": "mse",
    "scale_targets": False,
    "optimizer": "adam",
    "learning_rate": 1e-3,
    "weight_decay": 1e-6,
    "schedule": "step",
    "warmup": 0.0,
    "milestones": (250,),
    "step_factor": 0.1,
    "clip_norm": None,
}
_NO_EDGENET = _BENCHMARK | {"mfc_layers": 2, "mfc_batch_norm": True}
_COMPLETE = _NO_EDGENET | {
    "edge_layers": 1,
    "edge_kind": "fast-factors",
    "edge_width": 144,
    "edge_shortcut": True,
}
_DISTANCE: dict[str, Any] = {
    "neighbours": 12,
    "bond_lengths": True,
    "conv_scale": 0.1,
    "width": 96,
    "edge_width": 96,
    "epochs": 80,
    "optimizer": "muon",
    "learning_rate": 8e-3,
    "weight_decay": 0.1,
}
_SMOOTH = _DISTANCE | {
    "fade": 1.25,
    "absolute_lengths": False,
    "angles": 4,
    "conv_scale": 0.3,
    "width": 80,
    "edge_width": 80,
    "graph_layers": 0,
    "graph_activation": "linear",
    "weight_decay": 0.06,
    "floor_at_zero": True,
}


CGNN_PRESETS: dict[str, dict[str, Any]] = {
    "cgnn": {},
    "cgnn-smooth": _SMOOTH,
    "cgnn-distance": _DISTANCE,
    "cgnn-ksets": {"hops": 3},
    "cgnn-benchmark": _BENCHMARK,
    "cgnn-no-edgenet": _NO_EDGENET,
    "cgnn-complete": _COMPLETE,
}

_KGNN_TRAINING: dict[str, Any] = {
    "batch_size": 32,
    "optimizer": "adam",
    "learning_rate": 5e-3,
    "weight_decay": 0.0,
}
_MOLECULES: dict[str, Any] = {
    "orders": (1,),
    "sets": ("connected",),
    "edge_features": True,
    "scale_attributes": False,
    "width": 96,
    "activation": "silu",
    "node_layers": 4,
    "set_layers": 1,
    "residual": True,
    "readout": "both",
    "head": (128,),
    "dropout": 0.0,
    "additive": True,
    "optimizer": "muon",
    "learning_rate": 5e-3,
    "weight_decay": 0.1,
    "best_class_epoch": "loss",
}
KGNN_PRESETS = {
    "1-gnn": _KGNN_TRAINING | {"orders": (1,)},
    "1-2-gnn": _KGNN_TRAINING | {"orders": (1, 2)},
    "1-3-gnn": _KGNN_TRAINING | {"orders": (1, 3)},
    "1-2-3-gnn": _KGNN_TRAINING,
    "molecules": _MOLECULES,
}
_EPOCHS_OF_ONE_ROW = {"cgnn-smooth": 1660, "molecules": 600}


def for_size(preset: str, rows: int) -> dict[str, Any]:
    """What else a preset changes for a data set of so many rows. Few need more, smaller steps."""
    if preset not in _EPOCHS_OF_ONE_ROW:
        return {}
    rows = max(rows, 100)
    return {
        "epochs": round(_EPOCHS_OF_ONE_ROW[preset] / math.cbrt(rows)),
        "batch_size": min(max(2 ** round(math.log2(0.8 * math.sqrt(rows))), 16), 128),
    }


def for_fine_tuning(preset: str, rows: int) -> dict[str, Any]:
    """Slow AdamW without weight decay keeps more of what the model knows than the preset's Muon."""
    if preset != "cgnn-smooth":
        return {}
    sized = for_size(preset, rows)
    gentler = {"optimizer": "adamw", "learning_rate": 1e-3, "weight_decay": 0.0}
    return sized | gentler | {"epochs": math.ceil(sized["epochs"] / 2)}


PRESETS: dict[str, dict[str, Any]] = {}
MODEL_SETTINGS: dict[str, Any] = {}  # the class that each preset's model has its settings in


def add_presets(model_settings: Any, presets: Mapping[str, dict[str, Any]]) -> None:
    PRESETS.update(presets)
    MODEL_SETTINGS.update(dict.fromkeys(presets, model_settings))


# Here as well as through their families, as --help needs them without NumPy.
add_presets(CGNNSettings, CGNN_PRESETS)
add_presets(KGNNSettings, KGNN_PRESETS)
