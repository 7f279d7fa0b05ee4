"""What all layers share: their config, and how their weights start."""

import inspect
from typing import Any, Self

import numpy as np

from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.saving import PACKAGE, refuse_keras_file_with_graph_input

serializable = tf.keras.utils.register_keras_serializable(package=PACKAGE)


class Layer(tf.keras.layers.Layer):
    """A layer that keeps each argument of its constructor in an attribute of the same name."""

    def get_config(self) -> dict[str, Any]:
        refuse_keras_file_with_graph_input()
        config: dict[str, Any] = super().get_config()
        for cls in type(self).__mro__[: type(self).__mro__.index(Layer)]:
            own = vars(cls).get("__init__")
            for name in inspect.signature(own).parameters if own else ():
                if name not in ("self", "args", "kwargs", *config):
                    config[name] = to_plain(getattr(self, name))
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{name: from_plain(value) for name, value in config.items()})

    def add_uniform_weight(self, name: str, shape: tuple[int, ...], fan_in: int) -> tf.Variable:
        """A weight that starts within 1 / sqrt(fan-in), as all of the original's do."""
        bound = max(fan_in, 1) ** -0.5
        return self.add_weight(
            name, shape, initializer=tf.keras.initializers.RandomUniform(-bound, bound)
        )

    def add_replica_weight(
        self, name: str, shape: Any, initializer: Any, dtype: tf.DType | None = None
    ) -> tf.Variable:
        """An untrained weight that every replica changes alike, and so need not synchronise."""
        return self.add_weight(
            name,
            shape,
            dtype,
            initializer,
            trainable=False,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA,
            experimental_autocast=False,
        )


def to_plain(value: Any) -> Any:
    if isinstance(value, tf.keras.layers.Layer):
        return tf.keras.layers.serialize(value)
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return value


def from_plain(value: Any) -> Any:
    if isinstance(value, dict) and "class_name" in value:
        # While it reads an HDF5 file, Keras looks a class up by this entry alone.
        name = value.get("registered_name") or value["class_name"]
        return tf.keras.layers.deserialize(value | {"class_name": name})
    if isinstance(value, list | tuple):
        return [from_plain(item) for item in value]
    return value


def one_of(argument: str, value: str, *allowed: str) -> str:
    if value not in allowed:
        raise ValueError(f"{argument} must be one of {allowed}, not {value!r}.")
    return value
