"""A model that Keras can save, pickle and copy, though its input is a GraphTensor."""

from typing import Any

from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.saving import refuse_keras_file_with_graph_input


class BuiltAtOnce(tf.keras.Model):
    """Its constructor creates the weights, so its config and their values are all that it needs."""

    def get_config(self) -> dict[str, Any]:
        refuse_keras_file_with_graph_input()  # for when it is part of a Functional model
        return {"name": self.name}

    def build_from_config(self, config: Any) -> None:
        """Keras's own would call the model on a plain tensor."""
