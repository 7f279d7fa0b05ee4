"""Activations by name: Keras's, and those of the original program that Keras lacks."""

import math
from collections.abc import Callable

from tfcgnn.keras2 import tf
from tfcgnn.settings.activations import WITH_ALPHA

Function = Callable[[tf.Tensor], tf.Tensor]


@tf.custom_gradient
def _elu(inputs: tf.Tensor) -> tuple[tf.Tensor, Function]:
    """Its gradient follows from its output in one pass. TensorFlow's own takes the exp again."""
    outputs = tf.nn.elu(inputs)
    return outputs, lambda upstream: tf.raw_ops.EluGrad(gradients=upstream, outputs=outputs)


def _softplus(inputs: tf.Tensor) -> tf.Tensor:
    if inputs.dtype != tf.bfloat16:  # which has no kernel on a GPU
        return tf.nn.softplus(inputs)
    return tf.cast(tf.nn.softplus(tf.cast(inputs, tf.float32)), inputs.dtype)


_BY_NAME: dict[str | None, Function] = {
    "softplus": _softplus,
    "shifted_softplus": lambda x: _softplus(x) - math.log(2),
    "elu": _elu,
    "celu": _elu,  # with its default alpha of 1, CELU is ELU
    "silu": lambda x: x * tf.sigmoid(x),  # TensorFlow's own takes the sigmoid again
}


def activation_named(name: str | None) -> Function:
    if name is not None and not isinstance(name, str):
        raise TypeError(
            f"Give the activation by name, such as 'elu', not as {name!r}. For a function of your "
            "own, register it with tf.keras.utils.register_keras_serializable and give that name."
        )
    if name in _BY_NAME:
        return _BY_NAME[name]
    if name and (with_alpha := WITH_ALPHA.fullmatch(name)):
        alpha = float(with_alpha[2])
        stretch = alpha if with_alpha[1] == "celu" else 1.0
        return lambda x: tf.where(x > 0, x, alpha * tf.nn.elu(x / stretch))
    function: Function = tf.keras.activations.get(name)
    return function
