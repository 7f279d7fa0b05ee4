"""A user's own Keras model: as a run trains it, and which graphs it was made for."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graph_schema.recipe_mark import Mark, check_same, mark_of
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers import NodeEmbedding
from tfcgnn.models.base import Network
from tfcgnn.models.ensemble import members_of
from tfcgnn.models.extended import network_in
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.presets import DEFAULT_PRESET
from tfcgnn.settings.resolve import resolve, settings_of_mark


class InTargetUnits(tf.keras.Model):
    """`inner`'s outputs, as `[graphs, outputs]`, times `scale` and plus `mean`."""

    def __init__(
        self,
        inner: tf.keras.Model,
        targets: Sequence[str],
        mean: np.ndarray,
        scale: np.ndarray,
        name: str,
    ) -> None:
        super().__init__(name=name, dtype="float32")
        self.inner = inner
        self._targets = tuple(targets)
        self._mean, self._scale = np.float32(mean), np.float32(scale)

    def call(self, graph: tfgnn.GraphTensor, training: bool = False) -> tf.Tensor:
        outputs = self.inner(graph, training=training)
        if isinstance(outputs, Mapping) and set(self._targets) <= set(outputs):
            outputs = tf.concat([_as_columns(outputs[name]) for name in self._targets], axis=1)
        wanted = tf.TensorShape([tf.get_static_value(graph.num_components), np.size(self._mean)])
        if not (tf.is_tensor(outputs) and wanted.is_compatible_with(_as_columns(outputs).shape)):
            raise InputError(
                f"the model must give a row for each graph and {wanted[1]} column(s), for "
                f"{', '.join(self._targets)}: one for a quantity, and a logit for each class. It "
                f"gives {tf.nest.map_structure(lambda part: part.shape, outputs)}."
            )
        return tf.cast(_as_columns(outputs), tf.float32) * self._scale + self._mean


def _as_columns(outputs: tf.Tensor) -> tf.Tensor:
    return outputs[:, None] if outputs.shape.rank == 1 else outputs


def recipe_of(model: tf.keras.Model, changes: Mapping[str, Any]) -> GraphRecipe:
    """That of the graphs that it was trained on. `changes` fill in what it cannot know."""
    first = network_in(members_of(model)[0])
    stored: GraphRecipe | None = getattr(first, "graph_recipe", None)  # if a run was loaded
    trained = stored.settings.recipe_mark() if stored else _mark_in_training(first)
    start: dict[str, Any] = {"preset": DEFAULT_PRESET}
    if mark := trained or mark_before_training(first):
        start = settings_of_mark(mark).of_preset_and_graphs()
    if "preset" in changes:
        start = {name: start[name] for name in start.keys() & {"quotient"}}
    settings = resolve(start | dict(changes))
    if misplaced := sorted(set(changes) - set(settings.of_preset_and_graphs())):
        raise InputError(f"the setting '{misplaced[0]}' has no effect here. Leave it out.")
    if trained:
        check_same(trained, settings.recipe_mark())
    return (
        GraphRecipe(settings, stored.radii, stored.node_kind) if stored else GraphRecipe(settings)
    )


def embeddings_in(model: tf.keras.Model) -> list[NodeEmbedding]:
    return [layer for layer in model._flatten_layers() if isinstance(layer, NodeEmbedding)]


def _mark_in_training(model: tf.keras.Model) -> Mark | None:
    for layer in embeddings_in(model):
        if layer.recipe:
            return json.loads(layer.recipe)
    # A model without our layers still has the type of the batches that `fit` was traced for.
    for trace in getattr(model.train_function, "_list_all_concrete_functions", list)():
        for batches in tf.nest.flatten(trace.structured_input_signature):
            for spec in tf.nest.flatten(getattr(batches, "_element_spec", [])):
                if isinstance(spec, tfgnn.GraphTensorSpec):
                    return mark_of(spec)
    return None


def mark_before_training(model: tf.keras.Model) -> Mark | None:
    """That of the graphs that it has last seen, or else of those that it was made for."""
    for layer in embeddings_in(model):
        if known := layer.recipe or layer.last_recipe:
            return json.loads(known)
    if isinstance(model, Network):
        own = {name: getattr(model.settings, name) for name in model.settings.OF_GRAPHS}
        return resolve({"preset": model.preset, **own}).recipe_mark()
    spec = input_spec_of(model)
    return mark_of(spec) if spec else None


def input_spec_of(model: tf.keras.Model) -> tfgnn.GraphTensorSpec | None:
    spec = model.inputs[0].type_spec if model.inputs else None
    return spec if isinstance(spec, tfgnn.GraphTensorSpec) else None
