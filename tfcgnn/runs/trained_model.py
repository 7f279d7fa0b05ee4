"""A run folder, from Python."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.data.dataset import Built, DataSet
from tfcgnn.data.reading import read_inputs
from tfcgnn.errors import raise_if_any
from tfcgnn.keras2 import tfgnn
from tfcgnn.runs.prediction import parts_of
from tfcgnn.runs.predictor import Predictor
from tfcgnn.runs.stored import StoredModel, find_model, read_metrics, read_models


class TrainedModel:
    """What `tfcgnn.load` and `tfcgnn.fit` return. It can be pickled.

    Its methods take one input or a list: pymatgen `Structure`s, ASE `Atoms`, networkx graphs,
    DataFrames of structures, data sets, or paths.

    Attributes:
        model: The `tf.keras.Model`.
        targets: The names of its targets.
        metrics: The content of its `metrics.json`, if training has finished.
    """

    def __init__(self, predictor: Predictor, metrics: dict[str, Any] | None = None) -> None:
        self._predictor = predictor
        self.model = predictor.model
        self.targets = predictor.config.target_names
        self.metrics = metrics

    def predict(self, inputs: Any) -> pd.DataFrame:
        """The table that `tfcgnn-predict` prints."""
        return pd.concat(self._by_parts(inputs, self._predictor.table), ignore_index=True)

    def embeddings(self, inputs: Any) -> np.ndarray:
        """A vector for each input: the model's last state before its linear output."""
        return np.concatenate(self._by_parts(inputs, self._predictor.embeddings))

    def export(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the next numbered version for TF Serving into `folder`, and gives its path."""
        return self._predictor.export(Path(folder))

    def graphs(self, inputs: Any, *, sites: bool = False) -> tfgnn.GraphTensor:
        """The graphs that `model` and the SavedModel take, built with the run's own settings.

        With `sites`, each node lists the sites that it stands for, as in `crystal_graphs`.
        """
        recipe = self._predictor.recipe
        return recipe.tensor(self._read(inputs).all_graphs(recipe), sites)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_stored, (self._predictor.stored(), self.metrics)

    def _read(self, inputs: Any) -> DataSet:
        return read_inputs(inputs, node_kind=self._predictor.recipe.node_kind)

    def _by_parts(self, inputs: Any, work: Callable[[list[Built]], Any]) -> list[Any]:
        problems: list[str] = []
        parts = parts_of(self._read(inputs), self._predictor.configs, problems.append)
        results = [work(part) for part in parts if not problems]
        raise_if_any(problems)
        return results or [work([])]


def _from_stored(stored: Sequence[StoredModel], metrics: dict[str, Any] | None) -> TrainedModel:
    return TrainedModel(Predictor(stored), metrics)


def load(folder: str | os.PathLike[str]) -> TrainedModel:
    """The trained model in a run folder or a folder of folds, or a shipped one by its name."""
    found = find_model(folder)
    return _from_stored(read_models(found), read_metrics(found))
