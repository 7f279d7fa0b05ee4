"""Dropout whose random state is a weight, so that a resumed run drops what it would have."""

from typing import Any

from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.base import Layer, serializable


@serializable
class Dropout(Layer):
    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 <= rate < 1:
            raise ValueError(f"The dropout rate must be from 0 to below 1, not {rate}.")
        self.rate = rate

    def build(self, input_shape: tf.TensorShape) -> None:
        if self.rate:
            start = tf.keras.initializers.RandomUniform(0, 2**31)
            self.draws = self.add_replica_weight("draws", (), start, tf.int64)

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and self.rate):
            return inputs
        context = tf.distribute.get_replica_context()
        replica = tf.cast(context.replica_id_in_sync_group if context else 0, tf.int64)
        seed = tf.stack([self.draws.assign_add(1), replica])
        return tf.nn.experimental.stateless_dropout(inputs, self.rate, seed)
