"""The model that a run's config describes, with its outputs named after the targets."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.data.dataset import Built
from tfcgnn.errors import InputError
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.ensemble import Ensemble, members_of
from tfcgnn.models.own import outputs_and_embedding
from tfcgnn.readers import files
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.folder import OPS, WEIGHTS, mark_as_the_runs
from tfcgnn.runs.stored import StoredModel
from tfcgnn.runs.traced import TracedModel
from tfcgnn.runs.weights import load_weights, weights_file
from tfcgnn.serving.saved_model import Tensors, write_version

MakeMember = Callable[[RunConfig, str], tf.keras.Model]  # which also takes a name


def family_member(config: RunConfig, name: str) -> tf.keras.Model:
    recipe, (mean, scale) = config.recipe, config.scaling
    network = recipe.family.network(
        config.settings, config.vocabulary, outputs=len(mean), mean=mean, scale=scale, name=name
    )
    network.embedding.recipe = json.dumps(config.settings.recipe_mark())
    network.graph_recipe = recipe
    return network


def network_of(config: RunConfig, member: MakeMember = family_member) -> tf.keras.Model:
    if (count := config.settings.training.ensemble) == 1:
        return member(config, config.settings.model.FAMILY)
    members = [member(config, f"member_{i}") for i in range(count)]
    return Ensemble(members, outputs=len(config.outputs))


def loaded(stored: StoredModel) -> tf.keras.Model:
    def traced(config: RunConfig, name: str) -> tf.keras.Model:
        with files.located(stored.folder / OPS):
            return TracedModel(stored.ops or b"", config.recipe, name)

    network = network_of(stored.config, traced if stored.config.own_model else family_member)
    with files.located(stored.folder / WEIGHTS):
        load_weights(network, stored.weights)
    return network


class Predictor:
    """Of one run, or of the folds of a cross-validation, whose mean it gives."""

    def __init__(self, stored: Sequence[StoredModel]) -> None:
        self._stored, self._networks = stored, [*map(loaded, stored)]
        self.configs = [one.config for one in stored]
        self.config, self.model = self.configs[0], self._networks[0]
        self.recipe = self.config.recipe
        self.has_intervals = self.config.has_intervals and len(stored) == 1
        if len(stored) > 1:
            members = [member for network in self._networks for member in members_of(network)]
            self.model = Ensemble(members, outputs=len(self.config.outputs))

    def stored(self) -> list[StoredModel]:
        """With the weights as they are now."""
        pairs = zip(self._stored, self._networks, strict=True)
        return [dataclasses.replace(one, weights=weights_file(network)) for one, network in pairs]

    def members(self, graph: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor | None]:
        """Each member's outputs, as `[members, graphs, outputs]`, and their embeddings joined."""
        both = [outputs_and_embedding(member, graph) for member in members_of(self.model)]
        outputs, states = zip(*both, strict=True)
        return tf.stack(outputs), None if states[0] is None else tf.concat(states, axis=1)

    def readout(self, graph: tfgnn.GraphTensor) -> tuple[Tensors, tf.Tensor | None]:
        members, embedding = self.members(graph)
        return self.named(members), embedding

    def named(self, members: tf.Tensor) -> Tensors:
        """The targets, followed by their intervals or the probabilities of their classes."""
        sizes = [target.size for target in self.config.targets]
        parts = tf.split(tf.reduce_mean(members, axis=0), sizes, axis=1)
        outputs: dict[str, tf.Tensor] = {}
        extras: dict[str, tf.Tensor] = {}
        for target, values in zip(self.config.targets, parts, strict=True):
            if target.classes:
                outputs[target.name] = tf.gather(target.classes, tf.argmax(values, axis=1))
                probabilities = tf.unstack(tf.nn.softmax(values), axis=1)
                extras.update(zip(target.probability_names, probabilities, strict=True))
            else:
                outputs[target.name] = values[:, 0]
        if self.has_intervals:
            margins = tf.unstack(self.model.intervals(members), len(sizes), axis=1)
            for target, margin in zip(self.config.targets, margins, strict=True):
                bounds = outputs[target.name] - margin, outputs[target.name] + margin
                extras.update(zip(target.interval_names, bounds, strict=True))
        return outputs | extras

    def columns(self, members: tf.Tensor | np.ndarray) -> pd.DataFrame:
        columns: dict[str, Any] = {}
        for name, tensor in self.named(tf.convert_to_tensor(members)).items():
            values = tensor.numpy()
            columns[name] = [text.decode() for text in values] if values.dtype == object else values
        return pd.DataFrame(columns)

    def over(self, chunks: Iterable[tfgnn.GraphTensor]) -> np.ndarray:
        """The outputs of `members`, for many graphs."""
        return np.concatenate([self.members(chunk)[0] for chunk in chunks], axis=1)

    def table(self, part: Sequence[Built], embeddings: bool = False) -> pd.DataFrame:
        members, vectors = self.members(self._tensor(part))
        pieces = [pd.DataFrame({"id": [built.id for built in part]}), self.columns(members)]
        if embeddings:
            pieces.append(pd.DataFrame(_known(vectors)).add_prefix("embedding_"))
        return pd.concat(pieces, axis=1)

    def embeddings(self, part: Sequence[Built]) -> np.ndarray:
        return _known(self.members(self._tensor(part))[1])

    def export(self, base: Path, is_the_runs: bool = False) -> Path:
        version = write_version(base, self.model, self.readout, self.recipe.schema(), self.recipe)
        if is_the_runs:
            mark_as_the_runs(version)
        return version

    def _tensor(self, part: Sequence[Built]) -> tfgnn.GraphTensor:
        return self.recipe.tensor([built.graph for built in part])


def _known(embeddings: tf.Tensor | None) -> np.ndarray:
    if embeddings is None:
        raise InputError("a model of your own has no embeddings. Predict without them.")
    return embeddings.numpy()
