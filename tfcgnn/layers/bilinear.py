"""Bilinear maps: one large one, or many small ones side by side."""

from collections.abc import Callable
from typing import Any

from tfcgnn.keras2 import tf
from tfcgnn.layers.base import Layer, serializable


@tf.custom_gradient
def _bilinear(
    left: tf.Tensor, right: tf.Tensor, kernel: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, ...]]]:
    """sum_pq left[:, p] kernel[p, q, r] right[:, q], one p at a time.

    Automatic differentiation would keep every step's product, which is rows x p x q in all.
    """
    steps = kernel.shape[0]
    columns = tf.transpose(left)[:, :, None]

    def loop(body: Callable[..., Any], *start: Any) -> Any:
        return tf.while_loop(
            lambda p, *_: p < steps,
            lambda p, *state: (p + 1, *body(p, *state)),
            (0, *start),
            parallel_iterations=1,
            maximum_iterations=steps,
        )[1:]

    def forward(p: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor]:
        return (tf.ensure_shape(total + (columns[p] * right) @ kernel[p], total.shape),)

    def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
        upstream = tf.convert_to_tensor(upstream)

        def backward(
            p: tf.Tensor, d_left: tf.TensorArray, d_right: tf.Tensor, d_kernel: tf.TensorArray
        ) -> tuple[Any, ...]:
            pulled = tf.matmul(upstream, kernel[p], transpose_b=True)
            return (
                d_left.write(p, tf.reduce_sum(pulled * right, axis=1)),
                tf.ensure_shape(d_right + columns[p] * pulled, d_right.shape),
                d_kernel.write(p, tf.matmul(columns[p] * right, upstream, transpose_a=True)),
            )

        d_left, d_right, d_kernel = loop(
            backward,
            tf.TensorArray(left.dtype, steps),
            tf.zeros_like(right),
            tf.TensorArray(kernel.dtype, steps),
        )
        return tf.transpose(d_left.stack()), d_right, d_kernel.stack()

    (outputs,) = loop(forward, tf.zeros([tf.shape(right)[0], kernel.shape[2]], right.dtype))
    return outputs, gradient


@serializable
class Bilinear(Layer):
    """B(left, right) + b, in memory proportional to rows x width."""

    def __init__(self, units: int, use_bias: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.use_bias = use_bias

    def build(self, input_shape: list[tf.TensorShape]) -> None:
        left, right = (shape[-1] for shape in input_shape)
        self.kernel = self.add_uniform_weight("kernel", (left, right, self.units), left)
        if self.use_bias:
            self.bias = self.add_uniform_weight("bias", (self.units,), left)

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        outputs = _bilinear(*inputs, tf.convert_to_tensor(self.kernel))
        return outputs + self.bias if self.use_bias else outputs


@serializable
class GroupedBilinear(Layer):
    """Cuts both inputs into groups of `width` columns, and gives each group its own map."""

    def __init__(self, groups: int, width: int, use_bias: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.groups = groups
        self.width = width
        self.use_bias = use_bias

    def build(self, input_shape: list[tf.TensorShape]) -> None:
        shape = (self.groups, self.width, self.width, self.width)
        self.kernel = self.add_uniform_weight("kernel", shape, self.width)
        if self.use_bias:
            self.bias = self.add_uniform_weight("bias", (self.groups * self.width,), self.width)

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        # With the rows last, the products run along long vectors instead of ones of a few entries.
        rows = tf.shape(inputs[0])[0]
        left, right = (tf.reshape(tf.transpose(x), [self.groups, self.width, rows]) for x in inputs)
        pairs = tf.reshape(left[:, :, None] * right[:, None], [self.groups, self.width**2, rows])
        kernel = tf.reshape(self.kernel, [self.groups, self.width**2, self.width])
        outputs = tf.matmul(kernel, pairs, transpose_a=True)
        outputs = tf.transpose(tf.reshape(outputs, [self.groups * self.width, rows]))
        return outputs + self.bias if self.use_bias else outputs
