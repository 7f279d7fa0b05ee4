"""A run folder, from Python."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.data.dataset import DataSet
from tfcgnn.errors import raise_if_any
from tfcgnn.keras2 import tfgnn
from tfcgnn.runs.hull import Hull
from tfcgnn.runs.prediction import Part, Wanted, completed, inputs_for, parts_of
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

    def predict(
        self,
        inputs: Any,
        *,
        sites: bool = False,
        explain: bool = False,
        plot: str | os.PathLike[str] | None = None,
        hull: bool | str | os.PathLike[str] | pd.DataFrame = False,
    ) -> pd.DataFrame:
        """The table that `tfcgnn-predict` prints.

        Args:
            inputs: For a model with features, tables that have those columns.
            sites: Give a row for each site, with the site targets.
            explain: Give a row for each site, with its share of each target, and the baseline.
            plot: A .png, .svg or .pdf file in which to draw those on the first structures.
            hull: Add `e_above_hull` and `decomposes_to`, against the model's own references if
                True, or against a table of formulas and formation energies.
        """
        config, stored = self._predictor.config, self._predictor.read_from[0]
        against = None if hull is False or hull is None else Hull.for_model(stored, hull)
        wanted = Wanted(False, sites, explain, Path(plot) if plot else None, against).of(config)
        data = inputs_for(config, inputs)
        tables = self._by_parts(data, self._predictor.tabulator(wanted))
        return pd.concat(completed(tables, data, config, wanted), ignore_index=True)

    def embeddings(self, inputs: Any) -> np.ndarray:
        """A vector for each input: the model's last state before its linear output."""
        data = inputs_for(self._predictor.config, inputs)
        return np.concatenate(self._by_parts(data, self._predictor.embeddings))

    def export(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the next numbered version for TF Serving into `folder`, and gives its path."""
        return self._predictor.export(Path(folder))

    def graphs(self, inputs: Any, *, sites: bool = False) -> tfgnn.GraphTensor:
        """The graphs that `model` and the SavedModel take, built with the run's own settings.

        With `sites`, each node lists the sites that it stands for, as in `crystal_graphs`.
        """
        data = inputs_for(self._predictor.config, inputs)
        return self._by_parts(data, lambda part: self._predictor.tensor(part, sites), False)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_stored, (self._predictor.stored(), self.metrics)

    def _by_parts(
        self, data: DataSet, work: Callable[[Part], Any], is_cut: bool = True
    ) -> list[Any]:
        problems: list[str] = []
        parts = parts_of(data, self._predictor.configs, problems.append, is_cut)
        results = [work(part) for part in parts if not problems]
        raise_if_any(problems)
        return results


def _from_stored(stored: Sequence[StoredModel], metrics: dict[str, Any] | None) -> TrainedModel:
    return TrainedModel(Predictor(stored), metrics)


def load(folder: str | os.PathLike[str]) -> TrainedModel:
    """The trained model in a run folder or a folder of folds, or a shipped one by its name."""
    found = find_model(folder)
    return _from_stored(read_models(found), read_metrics(found))
