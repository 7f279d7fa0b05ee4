"""The model that a run's config describes, with its outputs named after the targets."""

import json
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.errors import InputWarning
from tfcgnn.graphs.crystals.elements import HEAVIEST, symbol
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.ensemble import Ensemble, members_of
from tfcgnn.readers.inputs import Inputs
from tfcgnn.runs.config import WEIGHTS_FILE, RunConfig
from tfcgnn.runs.weights import load_weights
from tfcgnn.serving.saved_model import Tensors, write_version


def network_of(config: RunConfig) -> tf.keras.Model:
    settings, targets = config.settings, config.targets
    sizes = [target.size for target in targets]

    def member(name: str) -> tf.keras.Model:
        network = config.recipe.family.network(
            settings,
            config.vocabulary,
            outputs=sum(sizes),
            mean=np.repeat([target.mean for target in targets], sizes),
            scale=np.repeat([target.scale for target in targets], sizes),
            name=name,
        )
        network.embedding.recipe = json.dumps(settings.recipe_mark())
        return network

    if settings.training.ensemble == 1:
        return member(settings.model.FAMILY)
    return Ensemble([member(name=f"member_{i}") for i in range(settings.training.ensemble)])


class Predictor:
    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.model = network_of(config)

    def tensor(self, graphs: Sequence[Any]) -> tfgnn.GraphTensor:
        return self.config.recipe.tensor(graphs)

    def members(self, graph: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each member's outputs, as `[members, graphs, outputs]`, and their embeddings joined."""
        members = members_of(self.model)
        states = [member.embed(graph) for member in members]
        outputs = [m.regression(graph, state=s) for m, s in zip(members, states, strict=True)]
        return tf.stack(outputs), tf.concat(states, axis=1)

    def readout(self, graph: tfgnn.GraphTensor) -> tuple[Tensors, tf.Tensor]:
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
        if self.config.has_intervals:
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

    def over(
        self, chunks: Iterable[tfgnn.GraphTensor], embeddings: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """`members` for many graphs. The embeddings are left empty unless they are wanted."""
        outputs, vectors = [], []
        for members, embedding in map(self.members, chunks):
            outputs.append(members)
            vectors.append(embedding if embeddings else embedding[:, :0])
        return np.concatenate(outputs, axis=1), np.concatenate(vectors)

    def predict(self, inputs: Inputs, embeddings: bool = False) -> pd.DataFrame:
        members, vectors = self.over(self.chunks(inputs), embeddings)
        parts = [self.columns(members), pd.DataFrame(vectors).add_prefix("embedding_")]
        return pd.concat([pd.DataFrame({"id": inputs.ids}), *parts], axis=1)

    def chunks(self, inputs: Inputs) -> Iterable[tfgnn.GraphTensor]:
        if self.config.node_kind.labels != "degrees":
            self._warn_of_new_labels(inputs)
        graphs, size = inputs.graphs, self.config.settings.training.prediction_batch_size
        starts = range(0, max(len(graphs), 1), size)
        return (self.tensor(graphs[start : start + size]) for start in starts)

    def export(self, base: Path) -> Path:
        recipe = self.config.recipe
        return write_version(base, self.model, self.readout, recipe.schema(), recipe)

    def _warn_of_new_labels(self, inputs: Inputs) -> None:
        seen, are_elements = (
            set(self.config.vocabulary.labels),
            self.config.node_kind.labels == "elements",
        )
        holders: dict[str, list[str]] = {}
        for name, graph in zip(inputs.ids, inputs.graphs, strict=True):
            new = sorted(set(graph.labels.tolist()) - seen)
            words = [
                symbol(z) if are_elements and z <= HEAVIEST else "some of their labels" for z in new
            ]
            for word in dict.fromkeys(words):
                holders.setdefault(word, []).append(name)
        for word, names in holders.items():
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            warnings.warn(
                f"do not trust the predictions for {', '.join(names[:3])}{more}: "
                f"the training data never held {word}.",
                InputWarning,
                stacklevel=4,
            )


def load_predictor(folder: Path, config: RunConfig) -> Predictor:
    predictor = Predictor(config)
    load_weights(predictor.model, folder / WEIGHTS_FILE)
    return predictor
