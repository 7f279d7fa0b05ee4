"""The initial state of each edge, from its length."""

import math
from typing import Any

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.base import Layer, serializable

_OF_PADDING = 1e-2  # whose length of 0 has no logarithm
_TREND_GAIN = 8.0  # gives the bonds of real crystals a spread of about 2


@serializable
class LengthBasis(Layer):
    """Expands a length d in Gaussians of ln d, followed by 8 ln(d / typical) itself.

    Gaussian k is exp(-(ln d - c_k)^2 / 2 s^2). The c_k are s apart, so short bonds are resolved
    best. The last feature carries trends to lengths that training has few of, which small data
    sets need.

    Example:
        >>> layers.LengthBasis(4)(crystals, edge_set_name="bonds").shape
        TensorShape([3, 4])

    Args:
        units: The number of features.
        shortest: The length at the centre of the first Gaussian.
        longest: The length at the centre of the last.
        typical: The length at which the last feature is 0.
        feature_name: The feature that holds the lengths.

    Call:
        `layer(graph, edge_set_name=...)` gives `[edges, units]`. It is an edge set update.
    """

    def __init__(
        self,
        units: int,
        *,
        shortest: float = 0.7,
        longest: float = 8.0,
        typical: float = 2.8,
        feature_name: str = names.LENGTH,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if units < 3 or not 0 < shortest < typical < longest:
            raise ValueError("LengthBasis needs 3 units, and 0 < shortest < typical < longest.")
        self.units = units
        self.shortest = shortest
        self.longest = longest
        self.typical = typical
        self.feature_name = feature_name

    def call(self, graph: tfgnn.GraphTensor, *, edge_set_name: str) -> tf.Tensor:
        lengths = tf.cast(graph.edge_sets[edge_set_name][self.feature_name], tf.float32)
        logs = tf.math.log(tf.maximum(tf.reshape(lengths, [-1, 1]), _OF_PADDING))
        centres, spacing = np.linspace(
            math.log(self.shortest), math.log(self.longest), self.units - 1, retstep=True
        )
        # The cap keeps out denormal numbers, which are slow.
        offsets = tf.minimum(tf.abs(logs - centres) / spacing, 6.0)
        trend = _TREND_GAIN * (logs - math.log(self.typical))
        return tf.cast(tf.concat([tf.exp(-tf.square(offsets) / 2), trend], 1), self.compute_dtype)
