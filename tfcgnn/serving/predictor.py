"""The model that a run's config describes, with its outputs named after the targets."""

import dataclasses
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.errors import InputWarning
from tfcgnn.graph_schema.derived import schema_of
from tfcgnn.graph_schema.families import tensor_of
from tfcgnn.graphs.bonds import BondRule
from tfcgnn.graphs.elements import HEAVIEST, symbol
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.cgnn import CGNN
from tfcgnn.models.kgnn import KGNN
from tfcgnn.readers.inputs import Inputs
from tfcgnn.serving.run_config import WEIGHTS_FILE, RunConfig
from tfcgnn.serving.saved_model import Tensors, write_version
from tfcgnn.serving.weights import load_weights
from tfcgnn.settings.fields import KGNNSettings


def network_of(config: RunConfig) -> tf.keras.Model:
    settings, targets = config.settings, config.targets
    sizes = [target.size for target in targets]
    arguments: dict[str, Any] = dataclasses.asdict(settings.model) | {
        "outputs": sum(sizes),
        "mean": np.repeat([target.mean for target in targets], sizes),
        "scale": np.repeat([target.scale for target in targets], sizes),
    }
    if isinstance(settings.model, KGNNSettings):
        return KGNN(settings.preset, **dataclasses.asdict(config.vocabulary), **arguments)
    return CGNN(settings.preset, elements=config.vocabulary.labels, **arguments)


class Predictor:
    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.model = network_of(config)

    def tensor(self, graphs: Sequence[Any]) -> tfgnn.GraphTensor:
        return tensor_of(graphs, self.config.settings, self.config.node_kind)

    def readout(self, graph: tfgnn.GraphTensor) -> tuple[Tensors, tf.Tensor]:
        """The targets followed by the probabilities of their classes, and the embeddings."""
        embedding = self.model.embed(graph)
        sizes = [target.size for target in self.config.targets]
        parts = tf.split(self.model.regression(graph, state=embedding), sizes, axis=1)
        outputs: dict[str, tf.Tensor] = {}
        extras: dict[str, tf.Tensor] = {}
        for target, values in zip(self.config.targets, parts, strict=True):
            if target.classes:
                outputs[target.name] = tf.gather(target.classes, tf.argmax(values, axis=1))
                probabilities = tf.unstack(tf.nn.softmax(values), axis=1)
                extras.update(zip(target.probability_names, probabilities, strict=True))
            else:
                outputs[target.name] = values[:, 0]
        return outputs | extras, embedding

    def table(
        self, ids: Sequence[str], chunks: Iterable[tfgnn.GraphTensor], embeddings: bool = False
    ) -> pd.DataFrame:
        parts, vectors = [], []
        for outputs, embedding in map(self.readout, chunks):
            parts.append(outputs)
            vectors.append(embedding if embeddings else embedding[:, :0])
        columns: dict[str, Any] = {"id": list(ids)}
        for name in parts[0]:
            values = np.concatenate([part[name] for part in parts])
            columns[name] = [text.decode() for text in values] if values.dtype == object else values
        extras = pd.DataFrame(np.concatenate(vectors)).add_prefix("embedding_")
        return pd.concat([pd.DataFrame(columns), extras], axis=1)

    def predict(self, inputs: Inputs, embeddings: bool = False) -> pd.DataFrame:
        if self.config.node_kind.labels != "degrees":
            self._warn_of_new_labels(inputs)
        graphs, size = inputs.graphs, self.config.settings.training.prediction_batch_size
        starts = range(0, max(len(graphs), 1), size)
        chunks = (self.tensor(graphs[start : start + size]) for start in starts)
        return self.table(inputs.ids, chunks, embeddings)

    def export(self, base: Path) -> Path:
        config, schema = self.config, schema_of(self.tensor([]).spec)
        takes_structures = isinstance(self.model, CGNN) and config.node_kind.labels == "elements"
        rule = BondRule(config.settings.graph, config.radii) if takes_structures else None
        return write_version(base, self.model, self.readout, schema, rule)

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
