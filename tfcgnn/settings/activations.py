"""The names of activations, checked without loading TensorFlow."""

import re

NAMES = (
    *("linear", "relu", "elu", "celu", "selu", "gelu", "silu"),
    *("softplus", "shifted_softplus", "sigmoid", "tanh"),
)
WITH_ALPHA = re.compile(r"(c?elu)\((\d+\.?\d*)\)")


def check_activation(name: str) -> str:
    name = name.strip().lower()
    with_alpha = WITH_ALPHA.fullmatch(name)
    if name in NAMES or (with_alpha and float(with_alpha[2]) > 0):
        return name
    raise ValueError(f"use one of {', '.join(NAMES)}, or give an alpha as in celu(0.5)")
