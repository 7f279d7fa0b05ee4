"""The initial state of each edge, from its length."""

import math
from typing import Any

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.base import Layer, serializable


@serializable
class LengthBasis(Layer):
    """Expands a length d in Gaussians of its logarithm: exp(-((ln d - c_n) / s)^2 / 2).

    The c_n are s apart, so short bonds, to which properties are most sensitive, are resolved best.

    Args:
        units: The number of Gaussians.
        shortest: The length at the centre of the first.
        longest: The length at the centre of the last.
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
        feature_name: str = names.LENGTH,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if units < 2 or not 0 < shortest < longest:
            raise ValueError("LengthBasis needs two units or more, and 0 < shortest < longest.")
        self.units = units
        self.shortest = shortest
        self.longest = longest
        self.feature_name = feature_name

    def call(self, graph: tfgnn.GraphTensor, *, edge_set_name: str) -> tf.Tensor:
        lengths = tf.cast(graph.edge_sets[edge_set_name][self.feature_name], tf.float32)
        spacing = math.log(self.longest / self.shortest) / (self.units - 1)
        places = tf.math.log(tf.reshape(lengths, [-1, 1]) / self.shortest) / spacing
        # The cap keeps out denormal numbers, which are slow, and the infinity of padding's ln 0.
        offsets = tf.minimum(tf.abs(places - np.arange(self.units, dtype=np.float32)), 6.0)
        return tf.cast(tf.exp(-tf.square(offsets) / 2), self.compute_dtype)
