"""Any Keras model on graphs, as a SavedModel."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfcgnn.errors import InputError
from tfcgnn.graph_schema.from_spec import schema_of
from tfcgnn.graph_schema.ksets import hierarchy_tensor
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.cgnn.network import CGNN
from tfcgnn.models.ensemble import members_of
from tfcgnn.models.kgnn.network import KGNN
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.serving.saved_model import Tensors, write_version
from tfcgnn.settings.presets import DEFAULT_PRESET
from tfcgnn.settings.resolve import resolve_cgnn_graphs


def export(
    model: tf.keras.Model,
    folder: str | os.PathLike[str],
    targets: Sequence[str] | None = None,
    *,
    schema: tfgnn.proto.GraphSchema | None = None,
    **settings: Any,
) -> Path:
    """Writes the next numbered version of a model for TF Serving into `folder`, and gives its path.

    Args:
        model: Maps a merged graph to a tensor, or a dict of tensors, with a row for each graph.
        folder: The model's base path.
        targets: A name for each column of the tensor. Without them, it is served whole as `output`.
        schema: The graphs' schema. By default that of the model's `Input`, or else of crystals.
        **settings: The `preset` and the changes to it that `crystal_graphs` was given for training.
    """
    first = members_of(model)[0]
    if isinstance(first, CGNN):
        own = {name: getattr(first.settings, name) for name in first.settings.OF_GRAPHS}
        settings = {"preset": first.preset, **own, **settings}
    recipe = GraphRecipe(resolve_cgnn_graphs(settings.pop("preset", DEFAULT_PRESET), settings))
    if not model.built:
        raise InputError("the model has no weights yet. Train it, or call it on a graph first.")
    of_crystals = recipe.tensor([]).spec
    if schema is None:
        schema = schema_of(_spec_of(first) or of_crystals)
    plain = schema_of(tfgnn.create_graph_spec_from_schema_pb(schema))
    takes_crystals = plain == schema_of(of_crystals)

    def readout(graph: tfgnn.GraphTensor) -> tuple[Tensors, tf.Tensor | None]:
        if type(model) not in (CGNN, KGNN):
            return _named(model(graph, training=False), targets), None
        embedding = model.embed(graph)
        return _named(model.regression(graph, state=embedding), targets), embedding

    return write_version(Path(folder), model, readout, schema, recipe if takes_crystals else None)


def _spec_of(model: tf.keras.Model) -> tfgnn.GraphTensorSpec | None:
    if isinstance(model, KGNN):
        return hierarchy_tensor([], model.settings, len(model.vocabulary.attribute_mean)).spec
    return model.inputs[0].type_spec if model.inputs else None


def _named(outputs: Any, targets: Sequence[str] | None) -> Tensors:
    if isinstance(outputs, Mapping) and targets is None:
        return dict(outputs)
    if not tf.is_tensor(outputs):
        raise InputError("the model must return one tensor, or a dict if no targets are given.")
    if targets is None:
        return {"output": outputs}
    names = [targets] if isinstance(targets, str) else list(targets)
    outputs = outputs[:, None] if outputs.shape.rank == 1 else outputs
    if len(set(names)) != len(names) or not outputs.shape.is_compatible_with([None, len(names)]):
        raise InputError(
            f"the model's output has the shape {outputs.shape}, but the targets are {names}. "
            "Give one distinct name for each column."
        )
    return dict(zip(names, tf.unstack(outputs, len(names), axis=1), strict=True))
