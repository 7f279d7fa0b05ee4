"""The values of `edge_kind`. Layers go by name here, as the settings load without TensorFlow."""

from collections.abc import Callable
from typing import Any

# A class of layers/cgnn/edge_layers.py, and its own arguments, taken from the settings.
EDGE_KINDS: dict[str, tuple[str, Callable[[Any], dict[str, Any]]]] = {
    "additive": ("AdditiveEdgeLayer", lambda settings: {"add_sender": settings.bond_lengths}),
    "bilinear": ("BilinearEdgeLayer", lambda _: {}),
    "fast": ("FastEdgeLayer", lambda _: {}),
    "fast-factors": ("FastEdgeLayer", lambda _: {"activate_factors": True}),
    "aggregate": (
        "AggregateEdgeLayer",
        lambda settings: {
            "cardinality": settings.cardinality,
            "branch_width": settings.branch_width,
            "branch_activation": settings.branch_activation,
        },
    ),
}
