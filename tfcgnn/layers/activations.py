"""Activations by name: Keras's, and those of the original program that Keras lacks."""

import math
from collections.abc import Callable

from tfcgnn.keras2 import tf
from tfcgnn.settings.activations import WITH_ALPHA

Function = Callable[[tf.Tensor], tf.Tensor]


def activation_named(name: str | None) -> Function:
    if name is not None and not isinstance(name, str):
        raise TypeError(
            f"Give the activation by name, such as 'elu', not as {name!r}. For a function of your "
            "own, register it with tf.keras.utils.register_keras_serializable and give that name."
        )
    if name == "shifted_softplus":
        return lambda x: tf.nn.softplus(x) - math.log(2)
    if name == "celu":  # with its default alpha of 1, CELU is ELU
        return activation_named("elu")
    if name and (with_alpha := WITH_ALPHA.fullmatch(name)):
        alpha = float(with_alpha[2])
        stretch = alpha if with_alpha[1] == "celu" else 1.0
        return lambda x: tf.where(x > 0, x, alpha * tf.nn.elu(x / stretch))
    function: Function = tf.keras.activations.get(name)
    return function
