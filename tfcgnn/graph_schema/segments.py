"""Flat tensors that hold several runs of items, one run after the other."""

from tfcgnn.keras2 import tf


def owners(
    sizes: tf.Tensor, total: tf.Tensor | None = None, dtype: tf.DType = tf.int32
) -> tf.Tensor:
    """The run that each item is in. With `total`, XLA knows the shape in advance.

    `tf.repeat` and `value_rowids` would take the number of runs times the longest one in memory.
    Layers ask for int64, as TensorFlow copies int32 from a GPU to the host for most of its ops.
    """
    sizes = tf.cast(sizes, dtype)
    total = tf.reduce_sum(sizes) if total is None else total
    ends = tf.math.unsorted_segment_sum(
        tf.ones_like(sizes, tf.float32), tf.cumsum(sizes), total + 1
    )
    return tf.cumsum(tf.cast(ends[:-1], dtype))


def owners_and_ranks(sizes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Also each item's place in its run."""
    runs = owners(sizes)
    return runs, tf.range(tf.size(runs)) - tf.gather(tf.cumsum(sizes, exclusive=True), runs)
