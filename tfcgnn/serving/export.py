"""Any Keras model on graphs, as a SavedModel."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfcgnn.errors import InputError
from tfcgnn.graph_schema.from_spec import schema_of
from tfcgnn.graph_schema.recipe_mark import mark_of, without_mark
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.base import Network
from tfcgnn.models.ensemble import members_of
from tfcgnn.models.extended import outputs_of
from tfcgnn.models.own import input_spec_of, recipe_of
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.serving.saved_model import Tensors, write_version


def export(
    model: tf.keras.Model,
    folder: str | os.PathLike[str],
    targets: Sequence[str] | None = None,
    *,
    schema: tfgnn.proto.GraphSchema | None = None,
    **settings: Any,
) -> Path:
    """Writes the next numbered version of a model for TF Serving into `folder`, and gives its path.

    It first checks that the signatures give what the Keras model does.

    Args:
        model: Maps a merged graph to a tensor, or a dict of tensors, with a row for each graph.
        folder: The model's base path.
        targets: A name for each column of the tensor. Without them, it is served whole as `output`.
        schema: The graphs' schema. By default that of the model's `Input`, or else of crystals.
        **settings: The `preset` and the changes to it that the training graphs were built with.
            Only a model that cannot know needs them, such as one that was given stored weights.
    """
    if not model.built:
        raise InputError("the model has no weights yet. Train it, or call it on a graph first.")
    first, recipe = members_of(model)[0], recipe_of(model, settings)
    if isinstance(first, Network) and (
        first.vocabulary.attribute_mean or first.vocabulary.edge_mean
    ):
        counts = len(first.vocabulary.attribute_mean), len(first.vocabulary.edge_mean)
        recipe = dataclasses.replace(
            recipe, node_kind=NodeKind("labels", counts[0], True, counts[1])
        )
    spec = tfgnn.create_graph_spec_from_schema_pb(schema) if schema else input_spec_of(first)
    served = recipe.schema() if spec is None else schema_of(spec)
    is_ours = without_mark(served) == without_mark(recipe.schema())
    if spec and mark_of(spec):  # the mark of an `Input` need not be that of the training graphs
        served = without_mark(served)
        served.context.MergeFrom(recipe.schema().context)

    def readout(graph: tfgnn.GraphTensor) -> tuple[Tensors, tf.Tensor | None]:
        outputs, embedding, *_ = outputs_of(model, graph)
        return _named(outputs, targets), embedding

    return write_version(Path(folder), model, readout, served, recipe if is_ours else None)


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
