"""Bilinear maps: one large one, or many small ones side by side."""

from collections.abc import Callable
from typing import Any

from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.sparse import SparseMatrix


def _bilinear(left: tf.Tensor, rows: tf.Tensor, right: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """sum_pq left[rows, p] kernel[r, p, q] right[:, q], one r at a time.

    Automatic differentiation would keep every step's product, which is rows x q x r in all.
    """
    steps = kernel.shape[0]

    def loop(body: Callable[..., Any], *start: Any) -> Any:
        return tf.while_loop(
            lambda r, *_: r < steps,
            lambda r, *state: (r + 1, *body(r, *state)),
            (0, *start),
            parallel_iterations=2,
            maximum_iterations=steps,
        )[1:]

    @tf.custom_gradient
    def product(left: tf.Tensor, right: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Any]:
        def half(r: tf.Tensor) -> tf.Tensor:
            return tf.gather(left @ kernel[r], rows)

        def forward(r: tf.Tensor, outputs: tf.TensorArray) -> tuple[tf.TensorArray]:
            return (outputs.write(r, tf.reduce_sum(half(r) * right, axis=1)),)

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            columns = tf.transpose(tf.convert_to_tensor(upstream))

            def backward(
                r: tf.Tensor, d_left: tf.Tensor, d_right: tf.Tensor, d_kernel: tf.TensorArray
            ) -> tuple[Any, ...]:
                pulled = SparseMatrix(tf.shape(left)[0], rows, weights=columns[r]) @ right
                more = tf.matmul(pulled, kernel[r], transpose_b=True)
                return (
                    tf.ensure_shape(d_left + more, d_left.shape),
                    tf.ensure_shape(d_right + half(r) * columns[r][:, None], d_right.shape),
                    d_kernel.write(r, tf.matmul(left, pulled, transpose_a=True)),
                )

            nothing = tf.zeros_like(left), tf.zeros_like(right), tf.TensorArray(left.dtype, steps)
            d_left, d_right, d_kernel = loop(backward, *nothing)
            return d_left, d_right, d_kernel.stack()

        (outputs,) = loop(forward, tf.TensorArray(left.dtype, steps))
        return tf.ensure_shape(tf.transpose(outputs.stack()), [None, steps]), gradient

    return product(left, right, kernel)


@serializable
class Bilinear(Layer):
    """B(left[rows], right) + b, in memory proportional to rows x width."""

    def __init__(self, units: int, use_bias: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.use_bias = use_bias

    def build(self, input_shape: list[tf.TensorShape]) -> None:
        left, right = (shape[-1] for shape in input_shape)
        self.kernel = self.add_uniform_weight("kernel", (left, right, self.units), left)
        if self.use_bias:
            self.bias = self.add_uniform_weight("bias", (self.units,), left)

    def call(self, inputs: list[tf.Tensor], rows: tf.Tensor) -> tf.Tensor:
        outputs = _bilinear(inputs[0], rows, inputs[1], tf.transpose(self.kernel, [2, 0, 1]))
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
