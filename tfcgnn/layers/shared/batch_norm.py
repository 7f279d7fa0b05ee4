"""Batch norm over rows that stand for different numbers of things."""

from typing import Any

from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.switch import Switch

# The original's values, which are PyTorch's.
MOMENTUM = 0.9
EPSILON = 1e-5

statistics_kept = Switch()  # for a second pass over a batch that they have already learned from


@serializable
class WeightedBatchNorm(Layer):
    """Normalises as if row i came `counts[i]` times, so that padding (0) changes nothing.

    The statistics are those of the whole batch, over all replicas, in the weights' precision.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)

    def build(self, input_shape: tf.TensorShape) -> None:
        shape = input_shape[-1:]
        self.gamma = self.add_weight(
            "gamma", shape, initializer="ones", experimental_autocast=False
        )
        self.beta = self.add_weight("beta", shape, initializer="zeros", experimental_autocast=False)
        self.moving_mean = self.add_replica_weight("moving_mean", shape, "zeros")
        self.moving_variance = self.add_replica_weight("moving_variance", shape, "ones")

    def call(self, inputs: tf.Tensor, counts: tf.Tensor, training: bool = False) -> tf.Tensor:
        inputs = tf.cast(inputs, self.dtype)
        if training and self.trainable:
            outputs = self._by_batch(inputs, tf.cast(counts, self.dtype))
        else:
            scale = self.gamma * tf.math.rsqrt(self.moving_variance + EPSILON)
            outputs = (inputs - self.moving_mean) * scale + self.beta
        return tf.cast(outputs, self.compute_dtype)

    def _by_batch(self, inputs: tf.Tensor, counts: tf.Tensor) -> tf.Tensor:
        total = _over_replicas(tf.reduce_sum(counts))
        shares = tf.math.divide_no_nan(counts, total)
        mean = _over_replicas((shares[None] @ inputs)[0])
        centred = inputs - mean
        variance = _over_replicas((shares[None] @ tf.square(centred))[0])
        if not statistics_kept:
            self._remember(mean, variance, total)
        inverse = tf.math.rsqrt(variance + EPSILON)

        @tf.custom_gradient  # which takes half as many passes over the rows as the automatic one
        def normalised(gamma: tf.Tensor, beta: tf.Tensor, *_: tf.Tensor) -> tuple[tf.Tensor, Any]:
            scale = gamma * inverse

            def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
                d_beta = tf.reduce_sum(upstream, 0)
                d_gamma = inverse * tf.reduce_sum(upstream * centred, 0)
                stretch, shift = _over_replicas(inverse * d_gamma), _over_replicas(d_beta)
                d_inputs = (upstream - (centred * stretch + shift) * shares[:, None]) * scale
                pulls = centred * shift + (tf.square(centred) - variance) * stretch / 2
                d_counts = -tf.math.divide_no_nan(tf.reduce_sum(pulls * scale, 1), total)
                return d_gamma, d_beta, d_inputs, d_counts

            return centred * scale + beta, gradient

        return normalised(*map(tf.convert_to_tensor, (self.gamma, self.beta)), inputs, counts)

    def _remember(self, mean: tf.Tensor, variance: tf.Tensor, total: tf.Tensor) -> None:
        rate = (1 - MOMENTUM) * tf.cast(total > 1, total.dtype)  # one row has no variance to learn
        unbiased = variance * tf.math.divide_no_nan(total, total - 1)
        self.moving_mean.assign_add(rate * (mean - self.moving_mean))
        self.moving_variance.assign_add(rate * (unbiased - self.moving_variance))


def _over_replicas(value: tf.Tensor) -> tf.Tensor:
    context = tf.distribute.get_replica_context()
    if context is None or context.num_replicas_in_sync == 1:
        return value
    return context.all_reduce(tf.distribute.ReduceOp.SUM, value)
