"""The epochs of a run so far: which was best, and whether there are more to come."""

import math

import numpy as np

from tfcgnn.settings.fields import TrainingSettings
from tfcgnn.train.tasks.classification import Classification
from tfcgnn.train.tasks.regression import Regression

Row = dict[str, float]
Task = Regression | Classification


class History:
    def __init__(
        self, settings: TrainingSettings, task: Task, site_task: Regression | None, rows: list[Row]
    ) -> None:
        self._settings = settings
        self.task, self.site_task = task, site_task
        self.tasks = [task, site_task] if site_task else [task]
        self.targets = [name for one in self.tasks for name in one.names]
        self.rows = list(rows)
        self.best = min(rows, key=task.badness, default=None)

    @property
    def diverged(self) -> bool:
        return any(not math.isfinite(row["loss"] + row["val_loss"]) for row in self.rows[-1:])

    @property
    def has_ended(self) -> bool:
        waited = len(self.rows) - self.best["epoch"] if self.best else 0
        out_of_patience = waited >= (self._settings.patience or math.inf)
        return self.diverged or out_of_patience or len(self.rows) >= self._settings.epochs

    def add(self, logs: Row, **extras: float) -> Row:
        row = {"epoch": len(self.rows) + 1, **self._summarise(logs), **extras}
        self.rows.append(row)
        if not self.diverged:
            self.best = min(self.best or row, row, key=self.task.badness)
        return row

    def _summarise(self, logs: Row) -> Row:
        """With several targets, the measure is the mean of theirs, each in the task's units."""
        row: Row = {}
        each: Row = {}
        targets, units = self.targets, np.concatenate([one.units for one in self.tasks])
        for part in ("", "val_"):
            column = part + self.task.measure
            values = np.array([logs[f"{part}target_{i}"] for i in range(len(targets))])
            row[f"{part}loss"], row[column] = logs[f"{part}loss"], values[0]
            if len(values) > 1:
                row[column] = np.nanmean(values / units)
                each |= {f"{column}_{name}": v for name, v in zip(targets, values, strict=True)}
        return {name: float(value) for name, value in (row | each).items()}
