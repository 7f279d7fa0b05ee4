"""A model together with the settings that turn structures into its graphs."""

import dataclasses
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.errors import InputWarning
from tfcgnn.graph_schema.crystal import crystal_schema, crystal_tensor
from tfcgnn.graphs.crystal import CrystalGraph
from tfcgnn.graphs.elements import symbol
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.cgnn import CGNN
from tfcgnn.readers.inputs import Inputs
from tfcgnn.readers.layouts import TableOptions
from tfcgnn.readers.problems import raise_if_any
from tfcgnn.serving.export import export
from tfcgnn.serving.run_config import WEIGHTS_FILE, RunConfig
from tfcgnn.serving.weights import load_weights

_BATCH_SIZE = 512


class Predictor:
    """The model that a config describes, with outputs named after the targets."""

    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.model = CGNN(
            config.settings.preset,
            outputs=len(config.targets),
            elements=config.elements,
            mean=[target.mean for target in config.targets],
            scale=[target.scale for target in config.targets],
            **dataclasses.asdict(config.settings.model),
        )

    def outputs(self, graph: tfgnn.GraphTensor) -> dict[str, tf.Tensor]:
        columns = tf.unstack(self.model(graph, training=False), axis=1)
        return dict(zip(self.config.target_names, columns, strict=True))

    def table(self, ids: Sequence[str], graphs: Sequence[CrystalGraph]) -> pd.DataFrame:
        parts = [
            self.outputs(crystal_tensor(graphs[start : start + _BATCH_SIZE]))
            for start in range(0, max(len(graphs), 1), _BATCH_SIZE)
        ]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return pd.DataFrame({"id": list(ids), **columns})

    def predict(self, inputs: Inputs) -> pd.DataFrame:
        self._warn_of_new_elements(inputs)
        return self.table(inputs.ids, inputs.graphs)

    def export(self, path: Path) -> None:
        export(self.model, self.outputs, crystal_schema(), path)

    def _warn_of_new_elements(self, inputs: Inputs) -> None:
        seen = set(self.config.elements)
        holders: dict[int, list[str]] = {}
        for name, graph in zip(inputs.ids, inputs.graphs, strict=True):
            for number in set(graph.sites.atomic_numbers.tolist()) - seen:
                holders.setdefault(number, []).append(name)
        for number, names in sorted(holders.items()):
            element = symbol(number) if self.config.elements_known else f"node type {number}"
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            warnings.warn(
                f"the training data never held {element}, so do not trust the predictions for "
                f"{', '.join(names[:3])}{more}.",
                InputWarning,
                stacklevel=4,
            )


def load_predictor(folder: Path, config: RunConfig) -> Predictor:
    predictor = Predictor(config)
    load_weights(predictor.model, folder / WEIGHTS_FILE)
    return predictor


class TrainedModel:
    """What `tfcgnn.load` returns.

    Attributes:
        model: The `tf.keras.Model`.
        targets: The names of its targets.
    """

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.model = predictor.model
        self.targets = predictor.config.target_names

    def predict(self, inputs: Any) -> pd.DataFrame:
        """The table that `tfcgnn-predict` prints, for one input or a list of them.

        An input is a pymatgen `Structure`, ASE `Atoms`, a DataFrame of them, or a path.
        """
        read = self._predictor.config.read_inputs(inputs, TableOptions())
        raise_if_any(read.problems)
        return self._predictor.predict(read)


def load(folder: str | os.PathLike[str]) -> TrainedModel:
    """The trained model in a run folder."""
    return TrainedModel(load_predictor(Path(folder), RunConfig.read(Path(folder))))
