"""What the chief writes as each epoch ends, in an order that makes any moment safe to stop at."""

import importlib.util
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from tfcgnn.keras2 import tf
from tfcgnn.runs.checkpoints import Checkpoint
from tfcgnn.runs.folder import HISTORY, TENSORBOARD, WEIGHTS
from tfcgnn.runs.weights import weights_file
from tfcgnn.storage import csv_text, write_bytes, write_text
from tfcgnn.train.loop.history import History, Row


def write_progress(folder: Path, history: list[Row], best_weights: bytes | None) -> None:
    if best_weights:
        write_bytes(folder / WEIGHTS, best_weights)
    write_text(folder / HISTORY, csv_text(pd.DataFrame(history)))


class Recorder:
    def __init__(
        self,
        folder: Path,
        network: tf.keras.Model,
        variables: Mapping[str, tf.Variable],
        best_weights: bytes,
        tensorboard: bool,
    ) -> None:
        self._folder = folder
        self._network = network
        self._variables = variables
        self._best_weights = best_weights
        self._summaries = None
        if tensorboard and importlib.util.find_spec("tensorboard"):
            self._summaries = tf.summary.create_file_writer(str(folder / TENSORBOARD))

    def __call__(self, history: History) -> None:
        is_best = history.best is history.rows[-1]
        if is_best:
            self._best_weights = weights_file(self._network)
        if not history.diverged:
            Checkpoint.of(self._variables, history.rows, self._best_weights).write(self._folder)
        write_progress(self._folder, history.rows, self._best_weights if is_best else None)
        if self._summaries:
            row = dict(history.rows[-1])
            with self._summaries.as_default(step=row.pop("epoch")):
                for name, value in row.items():
                    tf.summary.scalar(name, value)
            self._summaries.flush()
