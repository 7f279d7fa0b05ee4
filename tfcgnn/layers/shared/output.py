"""The linear output."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.layers.shared.multiplicity import Nodes


@serializable
class LinearOutput(Layer):
    """CGNN's linear regression (Yamamoto 2019), in the targets' units: (G w_r + b_r) scale + mean.

    Example:
        >>> layers.LinearOutput(2, mean=[-1.5, 2.0], scale=[1.1, 1.6])(crystals).shape
        TensorShape([1, 2])

    Args:
        units: The number of targets.
        mean: The typical value of each target, so that training can start near it.
        scale: The typical spread of each target.
        extensive_in: A node set. The output is multiplied by each graph's number of these nodes,
            so `mean` and `scale` are then per node.

    Call:
        `layer(graph)` gives `[graphs, units]`. It is a context update.
        `state=` replaces the context's hidden state as the input.
    """

    def __init__(
        self,
        units: int = 1,
        *,
        mean: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        extensive_in: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.mean = np.broadcast_to(np.asarray(mean, float), units)
        self.scale = np.broadcast_to(np.asarray(scale, float), units)
        self.extensive_in = extensive_in
        self.dense = Dense(units, use_bias=True, name="dense", dtype=self.dtype)  # never mixed

    def call(self, graph: tfgnn.GraphTensor, *, state: tf.Tensor | None = None) -> tf.Tensor:
        state = graph.context[tfgnn.HIDDEN_STATE] if state is None else state
        outputs = self.dense(state) * self.scale + self.mean
        if self.extensive_in is not None:
            counts = Nodes(graph, self.extensive_in).count_per_graph()
            outputs *= tf.cast(counts, outputs.dtype)[:, None]
        return outputs
