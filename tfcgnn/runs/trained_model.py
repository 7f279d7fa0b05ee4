"""A run folder, from Python."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.errors import raise_if_any
from tfcgnn.keras2 import tfgnn
from tfcgnn.readers.inputs import Inputs
from tfcgnn.readers.layouts.data_sets import TableOptions
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.predictor import Predictor, load_predictor
from tfcgnn.runs.shipped import find_model


class TrainedModel:
    """What `tfcgnn.load` returns.

    Its methods take one input or a list: pymatgen `Structure`s, ASE `Atoms`, networkx graphs,
    DataFrames of structures, or paths.

    Attributes:
        model: The `tf.keras.Model`.
        targets: The names of its targets.
    """

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.model = predictor.model
        self.targets = predictor.config.target_names

    def predict(self, inputs: Any) -> pd.DataFrame:
        """The table that `tfcgnn-predict` prints."""
        return self._predictor.predict(self._read(inputs))

    def embeddings(self, inputs: Any) -> np.ndarray:
        """A vector for each input: the model's last state before its linear output."""
        return self._predictor.over(self._predictor.chunks(self._read(inputs)), embeddings=True)[1]

    def export(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the next numbered version for TF Serving into `folder`, and gives its path."""
        return self._predictor.export(Path(folder))

    def graphs(self, inputs: Any) -> tfgnn.GraphTensor:
        """The graphs that `model` and the SavedModel take, built with the run's own settings."""
        return self._predictor.tensor(self._read(inputs).graphs)

    def _read(self, inputs: Any) -> Inputs:
        read = self._predictor.config.read_inputs(inputs, TableOptions())
        raise_if_any(read.problems)
        return read


def load(folder: str | os.PathLike[str]) -> TrainedModel:
    """The trained model in a run folder, or a shipped one such as "formation_energy"."""
    found = find_model(folder)
    return TrainedModel(load_predictor(found, RunConfig.read(found)))
