"""Batch normalisation in which every row has a weight."""

from tfcgnn.keras2 import tf
from tfcgnn.layers.base import Layer, serializable

# The original's values, which are PyTorch's.
MOMENTUM = 0.9
EPSILON = 1e-5


@serializable
class WeightedBatchNorm(Layer):
    """Normalises as if row i came `counts[i]` times, so that padding (0) changes nothing."""

    def build(self, input_shape: tf.TensorShape) -> None:
        shape = input_shape[-1:]
        self.gamma = self.add_weight("gamma", shape, initializer="ones")
        self.beta = self.add_weight("beta", shape, initializer="zeros")
        self.moving_mean = self.add_weight(
            "moving_mean", shape, initializer="zeros", trainable=False
        )
        self.moving_variance = self.add_weight(
            "moving_variance", shape, initializer="ones", trainable=False
        )

    def call(self, inputs: tf.Tensor, counts: tf.Tensor, training: bool = False) -> tf.Tensor:
        if training and self.trainable:
            total = tf.cast(tf.reduce_sum(counts), inputs.dtype)
            shares = tf.math.divide_no_nan(tf.cast(counts, inputs.dtype), total)[None]
            mean = (shares @ inputs)[0]
            centred = inputs - mean
            variance = (shares @ tf.square(centred))[0]
            self._remember(mean, variance, total)
        else:
            centred, variance = inputs - self.moving_mean, self.moving_variance
        return centred * (self.gamma * tf.math.rsqrt(variance + EPSILON)) + self.beta

    def _remember(self, mean: tf.Tensor, variance: tf.Tensor, total: tf.Tensor) -> None:
        rate = (1 - MOMENTUM) * tf.cast(total > 1, total.dtype)  # one row has no variance to learn
        unbiased = variance * tf.math.divide_no_nan(total, total - 1)
        self.moving_mean.assign_add(rate * (mean - self.moving_mean))
        self.moving_variance.assign_add(rate * (unbiased - self.moving_variance))
