"""The steps that the blocks are made of: a linear map, batch norm and an activation."""

from typing import Any

from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.activations import activation_named
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.batch_norm import WeightedBatchNorm


@serializable
class NormActivation(Layer):
    """Optional batch norm, with row i counted `counts[i]` times, then an activation."""

    def __init__(
        self, activation: str | None = None, use_batch_norm: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.activation = activation
        self.use_batch_norm = use_batch_norm
        self._activate = activation_named(activation)
        self.norm = WeightedBatchNorm(name="norm") if use_batch_norm else None

    def call(self, inputs: tf.Tensor, counts: tf.Tensor | None = None) -> tf.Tensor:
        return self._activate(inputs if self.norm is None else self.norm(inputs, counts))


@serializable
class Dense(NormActivation):
    """f(norm(x W + b)). The bias is dropped before a batch norm, which would cancel it.

    With `units=None`, the output is as wide as the input.
    """

    def __init__(
        self,
        units: int | None,
        activation: str | None = None,
        use_batch_norm: bool = False,
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(activation, use_batch_norm, **kwargs)
        self.units = units
        self.use_bias = use_bias and not use_batch_norm

    def build(self, input_shape: tf.TensorShape) -> None:
        fan_in = input_shape[-1]
        units = self.units or fan_in
        self.kernel = self.add_uniform_weight("kernel", (fan_in, units), fan_in)
        if self.use_bias:
            self.bias = self.add_uniform_weight("bias", (units,), fan_in)

    def call(self, inputs: tf.Tensor, counts: tf.Tensor | None = None) -> tf.Tensor:
        outputs = tf.matmul(inputs, self.kernel)
        if self.use_bias:
            outputs = tf.nn.bias_add(outputs, self.bias)
        return super().call(outputs, counts)
