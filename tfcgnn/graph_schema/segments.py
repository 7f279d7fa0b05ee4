"""Flat tensors that hold several runs of items, one run after the other."""

from tfcgnn.keras2 import tf


def owners(sizes: tf.Tensor, total: tf.Tensor | None = None) -> tf.Tensor:
    """The run that each item is in, as int32. With `total`, XLA knows the shape in advance.

    `tf.repeat` and `value_rowids` would take the number of runs times the longest one in memory.
    """
    sizes = tf.cast(sizes, tf.int32)
    total = tf.reduce_sum(sizes) if total is None else total
    ends_before = tf.scatter_nd(tf.cumsum(sizes)[:, None], tf.ones_like(sizes), [total + 1])
    return tf.cumsum(ends_before[:-1])


def owners_and_ranks(sizes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Also each item's place in its run."""
    runs = owners(sizes)
    return runs, tf.range(tf.size(runs)) - tf.gather(tf.cumsum(sizes, exclusive=True), runs)
