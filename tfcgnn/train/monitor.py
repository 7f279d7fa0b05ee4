"""What happens around the steps: the history, the best weights, the progress bar, stopping."""

import math
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tfcgnn.keras2 import tf
from tfcgnn.readers.building import progress_bar
from tfcgnn.serving.run_config import WEIGHTS_FILE
from tfcgnn.serving.weights import save_weights
from tfcgnn.storage import csv_text, write_text
from tfcgnn.train.classification import Classification
from tfcgnn.train.optimizers import Schedule
from tfcgnn.train.regression import Regression
from tfcgnn.train.run_folder import HISTORY

Logs = dict[str, float]
Task = Regression | Classification


class Monitor(tf.keras.callbacks.Callback):
    """Keeps the weights of the best epoch on disk, so that no way of stopping loses them."""

    def __init__(self, folder: Path, schedule: Schedule, task: Task, targets: list[str]) -> None:
        super().__init__()
        self._folder = folder
        self._schedule = schedule
        self._task = task
        self._targets = targets
        self.rows: list[Logs] = []
        self.best: Logs | None = None
        self.diverged = False

    def on_train_begin(self, logs: Logs | None = None) -> None:
        steps = self._schedule.settings.epochs * self._schedule.steps_per_epoch
        self.bar = progress_bar(total=steps, unit="step", smoothing=0.05)

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._started = time.perf_counter()
        self._steps_before = epoch * self._schedule.steps_per_epoch
        self.bar.set_description(f"Epoch {epoch + 1}/{self.params['epochs']}", refresh=False)

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self.bar.update(self._steps_before + batch + 1 - self.bar.n)
        if not math.isfinite(logs["loss"]):
            self.model.stop_training = True

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        row = {"epoch": epoch + 1, **self._summarise(logs)}
        self.diverged = not math.isfinite(row["loss"] + row["val_loss"])
        if not self.diverged and (
            self.best is None or self._task.badness(row) < self._task.badness(self.best)
        ):
            self.best = row
            save_weights(self.model, self._folder / WEIGHTS_FILE)
        row["learning_rate"] = float(self._schedule(self.bar.n - 1))
        row["seconds"] = round(time.perf_counter() - self._started, 4)
        self.rows.append(row)
        write_text(self._folder / HISTORY, csv_text(pd.DataFrame(self.rows)))

        shown = {name: row[name] for name in ("loss", f"val_{self._task.measure}")}
        self.bar.set_postfix(shown, refresh=False)
        patience = self._schedule.settings.patience or math.inf
        if self.diverged or (self.best and row["epoch"] - self.best["epoch"] >= patience):
            self.model.stop_training = True

    def on_train_end(self, logs: Logs | None = None) -> None:
        self.bar.close()

    def _summarise(self, logs: Logs) -> Logs:
        """With several targets, the measure is the mean of theirs, each in the task's units."""
        row: Logs = {}
        each: Logs = {}
        for part in ("", "val_"):
            column = part + self._task.measure
            values = np.array([logs[f"{part}target_{i}"] for i in range(len(self._targets))])
            row[f"{part}loss"], row[column] = logs[f"{part}loss"], values[0]
            if len(values) > 1:
                row[column] = np.nanmean(values / self._task.units)
                each |= {f"{column}_{n}": v for n, v in zip(self._targets, values, strict=True)}
        return row | each
