"""What the networks of all families share."""

import abc
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np

from tfcgnn import layers
from tfcgnn.graph_schema.recipe_mark import check_same, mark_of
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.keras2 import tf, tfgnn, traces_real_graphs
from tfcgnn.layers.shared.saving import refuse_keras_file_with_graph_input
from tfcgnn.settings.resolve import changed_from_defaults


class BuiltAtOnce(tf.keras.Model):
    """Its constructor creates the weights, so its config and their values are all that it needs."""

    def get_config(self) -> dict[str, Any]:
        refuse_keras_file_with_graph_input()  # for when it is part of a Functional model
        return {"name": self.name}

    def build_from_config(self, config: Any) -> None:
        """Keras's own would call the model on a plain tensor."""


class Network(BuiltAtOnce):
    """A body that gives each graph a vector, and a linear output on that.

    Attributes:
        preset: The name that it started from.
        settings: Its family's settings.
        vocabulary: The labels and types that it has learned vectors for.
        embedding: Its first layer, which also remembers the recipe of the training graphs.
        head: The layers after the pooling.
        regression: The linear output.
    """

    preset: str
    settings: Any
    vocabulary: Vocabulary
    embedding: layers.NodeEmbedding
    head: tf.keras.layers.Layer
    regression: layers.LinearOutput
    _SETTINGS_OF_THE_SCHEMA: ClassVar[tuple[str, ...]] = ()  # which its layers depend on

    def call(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        return self.regression(graph, state=self.embed(graph))

    def embed(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        """Each graph's vector, of which the outputs are a linear function."""
        return self.head(graph, state=self._pooled_vector(graph))

    def start_from(self, chunks: Iterable[tfgnn.GraphTensor], values: np.ndarray) -> None:
        """Sets, before the first step, what follows from the training rows' quantities."""

    @abc.abstractmethod
    def _pooled_and_states(self, graph: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The input of `head`, and the last states of the nodes that stand for sites."""

    def _pooled_vector(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        return self._pooled_and_states(graph)[0]

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None
    ) -> tf.Tensor:
        """Keras's, over the cells of the targets that are not NaN."""
        if tf.is_tensor(y) and y.dtype.is_floating and y.shape[1:] == y_pred.shape[1:] != [1]:
            empty = tf.math.is_nan(y)
            y = tf.where(empty, tf.stop_gradient(tf.cast(y_pred, y.dtype)), y)
            given = tf.cast(1 if sample_weight is None else sample_weight, y.dtype)
            counted = tf.reshape(tf.sign(given), [-1, 1]) * tf.ones_like(y)
            filled = tf.reduce_sum(counted * tf.cast(~empty, y.dtype))
            stretch = tf.math.divide_no_nan(tf.reduce_sum(counted), filled)
            sample_weight = stretch * given
        return super().compute_loss(x, y, y_pred, sample_weight)

    def _create_weights(self, no_graphs: tfgnn.GraphTensor, recipe: str | None) -> None:
        """The constructor's last step, so that weights can be loaded at once."""
        self._has_weights = False
        self._no_graphs = lambda: no_graphs  # out of the reach of Keras's tracking
        self.embedding.warns_of_quotients = False  # as all of our layers honour multiplicity
        self(no_graphs)
        self.embedding.recipe, self.embedding.last_recipe = recipe, None
        self._has_weights = True

    def _check_schema(self, graph: tfgnn.GraphTensor) -> None:
        if self._has_weights and traces_real_graphs() and (mark := mark_of(graph.spec)):
            used = ("family", *self._SETTINGS_OF_THE_SCHEMA)
            own = {"family": self.settings.FAMILY, **changed_from_defaults(self.settings)}
            check_same(*({name: one[name] for name in used if name in one} for one in (own, mark)))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "preset": self.preset,
            "outputs": self.regression.units,
            "mean": self.regression.mean.tolist(),
            "scale": self.regression.scale.tolist(),
            "recipe": self.embedding.recipe,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)
