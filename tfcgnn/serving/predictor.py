"""The model that a run's config describes, with its outputs named after the targets."""

import dataclasses
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.errors import InputWarning
from tfcgnn.graph_schema.crystal import crystal_tensor
from tfcgnn.graph_schema.derived import schema_of
from tfcgnn.graph_schema.ksets import hierarchy_tensor
from tfcgnn.graphs.elements import HEAVIEST, symbol
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.cgnn import CGNN
from tfcgnn.models.kgnn import KGNN
from tfcgnn.readers.inputs import Inputs
from tfcgnn.serving.export import export
from tfcgnn.serving.run_config import WEIGHTS_FILE, RunConfig
from tfcgnn.serving.weights import load_weights
from tfcgnn.settings.fields import KGNNSettings


class Predictor:
    def __init__(self, config: RunConfig) -> None:
        self.config = config
        settings, targets = config.settings, config.targets
        self._sizes = [len(target.classes) or 1 for target in targets]
        arguments: dict[str, Any] = dataclasses.asdict(settings.model) | {
            "outputs": sum(self._sizes),
            "mean": np.repeat([target.mean for target in targets], self._sizes),
            "scale": np.repeat([target.scale for target in targets], self._sizes),
        }
        self.model: tf.keras.Model = (
            KGNN(settings.preset, **dataclasses.asdict(config.vocabulary), **arguments)
            if isinstance(settings.model, KGNNSettings)
            else CGNN(settings.preset, elements=config.vocabulary.labels, **arguments)
        )

    def tensor(self, graphs: Sequence[Any]) -> tfgnn.GraphTensor:
        model = self.config.settings.model
        if isinstance(model, KGNNSettings):
            return hierarchy_tensor(graphs, model, self.config.node_kind.attributes)
        return crystal_tensor(graphs)

    def outputs(self, graph: tfgnn.GraphTensor) -> dict[str, tf.Tensor]:
        """The targets, and then the probabilities of their classes."""
        parts = tf.split(self.model(graph, training=False), self._sizes, axis=1)
        outputs: dict[str, tf.Tensor] = {}
        extras: dict[str, tf.Tensor] = {}
        for target, values in zip(self.config.targets, parts, strict=True):
            if target.classes:
                outputs[target.name] = tf.gather(target.classes, tf.argmax(values, axis=1))
                probabilities = tf.unstack(tf.nn.softmax(values), axis=1)
                extras.update(zip(target.probability_names, probabilities, strict=True))
            else:
                outputs[target.name] = values[:, 0]
        return outputs | extras

    def table(self, ids: Sequence[str], graphs: Sequence[Any]) -> pd.DataFrame:
        # A batch that fitted in memory in training fits here too, and small ones are slow.
        size = 4 * self.config.settings.training.batch_size
        parts = [
            self.outputs(self.tensor(graphs[start : start + size]))
            for start in range(0, max(len(graphs), 1), size)
        ]
        columns: dict[str, Any] = {"id": list(ids)}
        for name in parts[0]:
            values = np.concatenate([part[name] for part in parts])
            columns[name] = [text.decode() for text in values] if values.dtype == object else values
        return pd.DataFrame(columns)

    def predict(self, inputs: Inputs) -> pd.DataFrame:
        if self.config.node_kind.labels != "degrees":
            self._warn_of_new_labels(inputs)
        return self.table(inputs.ids, inputs.graphs)

    def export(self, path: Path) -> None:
        schema = schema_of(self.tensor([]).spec)
        export(self.model, self.outputs, schema, path)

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
