"""Gathers and weighted sums of rows, as products with a sparse matrix."""

import dataclasses
from typing import Any

from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.switch import Switch

portable_ops = Switch()  # what is traced under it suits any device, as an export must


def on_plain_cpu() -> bool:
    """Whether ops that XLA cannot compile, and that only pay on a CPU, may be used."""
    in_xla = tf.__internal__.get_enclosing_xla_context() is not None
    return not (portable_ops or in_xla or tf.config.get_visible_devices("GPU"))


@dataclasses.dataclass(frozen=True)
class SparseMatrix:
    """Entry i is `weights[i]`, at `rows[i]` and `columns[i]`, in any order. Repeats add up.

    Rows or columns of None count 0, 1, 2, ..., and weights of None are 1.
    """

    height: tf.Tensor | int
    rows: tf.Tensor | None = None
    columns: tf.Tensor | None = None
    weights: tf.Tensor | None = None

    def __matmul__(self, values: tf.Tensor) -> tf.Tensor:
        """The sums are float32 at least, whatever the precision of `values`.

        On a CPU, a CSR product is several times as fast as a segment sum, which is also the
        gradient of a gather. XLA fuses those two, and a GPU does them well as they are.
        """
        wide = tf.cast(values, tf.float32) if values.dtype.size < 4 else values
        product = self._by_csr(wide) if on_plain_cpu() else self._by_segments(wide)
        return tf.cast(product, values.dtype)

    def _by_segments(self, values: tf.Tensor) -> tf.Tensor:
        if self.columns is not None:
            values = tf.gather(values, self.columns)
        if self.weights is not None:
            values *= tf.cast(self.weights, values.dtype)[:, None]
        if self.rows is None:
            return values
        return tf.math.unsorted_segment_sum(values, self.rows, self.height)

    def _by_csr(self, values: tf.Tensor) -> tf.Tensor:
        counting = tf.range(tf.size(self.columns if self.rows is None else self.rows))
        indices = [counting if given is None else given for given in (self.rows, self.columns)]
        weights = tf.ones_like(counting) if self.weights is None else self.weights
        weights = tf.cast(weights, values.dtype)
        shape = tf.stack([tf.cast(self.height, tf.int64), tf.shape(values, tf.int64)[0]])
        places = tf.stack([tf.cast(index, tf.int64) for index in indices], axis=1)
        entries = tf.stop_gradient(weights)
        if self.rows is not None:
            order = _by_row(self.rows, shape[0])
            places, entries = tf.gather(places, order), tf.gather(entries, order)

        def product(values: tf.Tensor, weights: tf.Tensor, transposed: bool) -> tf.Tensor:
            # The spare row is there because a product without rows kills the process.
            matrix = tf.raw_ops.SparseTensorToCSRSparseMatrix(
                indices=places,
                values=entries,
                dense_shape=shape + ([0, 1] if transposed else [1, 0]),
            )
            if transposed:
                matrix = tf.raw_ops.SparseMatrixTranspose(input=matrix, type=values.dtype)
            rows, columns = indices[::-1] if transposed else indices

            @tf.custom_gradient  # TensorFlow's own would work out the matrix's densely
            def times(values: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, Any]:
                def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | None]:
                    upstream = tf.convert_to_tensor(upstream)
                    d_values = product(upstream, weights, not transposed)
                    if self.weights is None:
                        return d_values, None
                    # A tf.function drops this where nothing uses it, as in training.
                    pairs = tf.gather(upstream, rows) * tf.gather(values, columns)
                    return d_values, tf.reduce_sum(pairs, 1)

                result = tf.raw_ops.SparseMatrixMatMul(a=matrix, b=values)[:-1]
                result.set_shape([None, values.shape[1]])
                return result, gradient

            return times(values, weights)

        return product(values, weights, transposed=False)


def _by_row(rows: tf.Tensor, height: tf.Tensor) -> tf.Tensor:
    """A stable argsort that costs one pass where the rows are in order, as those of our graphs are.

    A CSR product needs no order within a row.
    """
    count = tf.size(rows, tf.int64)
    counting = tf.range(count)
    return tf.raw_ops.SparseReorder(
        input_indices=tf.stack([tf.cast(rows, tf.int64), counting], axis=1),
        input_values=counting,
        input_shape=tf.stack([height, count]),
    )[1]
