"""Keeping a model that was trained elsewhere as a run folder."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfcgnn.data.reading import read_inputs
from tfcgnn.errors import InputError
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.keras2 import tf
from tfcgnn.models.base import Network
from tfcgnn.models.extended import is_plain_network
from tfcgnn.models.own import InTargetUnits, recipe_of
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.runs.config import RunConfig, Target
from tfcgnn.runs.folder import METRICS, SERVING, Destination
from tfcgnn.runs.predictor import Predictor
from tfcgnn.runs.stored import StoredModel
from tfcgnn.runs.traced import traced_file
from tfcgnn.runs.trained_model import TrainedModel
from tfcgnn.runs.weights import weights_file
from tfcgnn.serving.agreement import check_on_full_graphs
from tfcgnn.settings.resolve import resolve
from tfcgnn.storage import write_json

Targets = str | Sequence[str] | Mapping[str, Sequence[Any]]


def save(
    model: tf.keras.Model | TrainedModel,
    folder: str | os.PathLike[str],
    targets: Targets = "output",
    *,
    example: Any = None,
    overwrite: bool = False,
    **settings: Any,
) -> Path:
    """Writes a run folder, with its export, which `tfcgnn-predict` and `tfcgnn.load` open.

    Args:
        model: A Keras model on the graphs of `crystal_graphs` or `kset_graphs`, or what `fit`
            returned.
        folder: The run folder to write.
        targets: A name for each column of the Keras model's output. For logits, a dict from the
            target's name to its classes.
        example: For a k-GNN, one of the networks or structures that it was trained on.
        overwrite: Replace the run that `folder` holds.
        **settings: As for `export`.
    """
    out, metrics = Path(folder), None
    if isinstance(model, TrainedModel):
        stored, metrics = model._predictor.stored(), model.metrics
    else:
        recipe = _with_node_kind(recipe_of(model, settings), example)
        stored = [_stored(model, _targets(targets), recipe, out)]
    folds = list(range(len(stored))) if len(stored) > 1 else None
    with Destination(out, folds, overwrite=overwrite).claimed() as destination:
        destination.prepare()
        for one, place in zip(stored, destination.working_folders, strict=True):
            Predictor([one]).export(place / SERVING, is_the_runs=True)  # first, as it can fail
            one.write(place)
            if metrics:
                write_json(place / METRICS, {} if folds else metrics)
        destination.commit()
        if folds:
            write_json(out / METRICS, metrics)
    return out


def _targets(given: Targets) -> list[Target]:
    names = [given] if isinstance(given, str) else list(given)
    if len(set(names)) != len(names) or "id" in names or not names:
        raise InputError(f"the targets {names} need distinct names, other than 'id'.")
    classes = given if isinstance(given, Mapping) else {}
    return [Target(name, 0.0, 1.0, [*map(str, classes.get(name, []))]) for name in names]


def _with_node_kind(recipe: GraphRecipe, example: Any) -> GraphRecipe:
    if example is not None:
        return dataclasses.replace(recipe, node_kind=read_inputs(example).node_kind)
    of_networks = dataclasses.replace(recipe, node_kind=NodeKind("labels"))
    if recipe.node_kind == NodeKind() and not recipe.family.refusal(of_networks, None):
        raise InputError(
            "this model could be for crystals or for networks. "
            "Give one of the inputs that it was trained on as example=."
        )
    return recipe


def _stored(
    model: tf.keras.Model, targets: list[Target], recipe: GraphRecipe, folder: Path
) -> StoredModel:
    if not model.built:
        raise InputError("the model has no weights yet. Train it, or call it on a graph first.")
    unknown = Vocabulary([], [], [], [])
    config = RunConfig(recipe.settings, targets, recipe.node_kind, unknown, recipe.radii, {}, True)
    in_units = InTargetUnits(model, config.target_names, *config.scaling, name="model")
    check_on_full_graphs(in_units, recipe)
    if _is_the_familys(model) and len(targets) == len(config.outputs):
        return StoredModel(folder, _described(model, config), weights_file(model), None)
    return StoredModel(folder, config, weights_file(model), traced_file(in_units, config))


def _is_the_familys(model: tf.keras.Model) -> bool:
    return is_plain_network(model) and type(model).__module__.startswith("tfcgnn.")


def _described(network: Network, config: RunConfig) -> RunConfig:
    """Stored by its settings, it keeps its embeddings and can be fine-tuned."""
    own = {"preset": network.preset, **dataclasses.asdict(network.settings)}
    output = network.regression
    rows = zip(config.target_names, output.mean.tolist(), output.scale.tolist(), strict=True)
    return dataclasses.replace(
        config,
        settings=resolve(own | config.settings.of_graphs()),
        targets=[Target(*row, []) for row in rows],
        vocabulary=network.vocabulary,
        own_model=False,
    )
