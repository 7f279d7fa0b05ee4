"""Classification as a task: its loss, what picks the best epoch, and its test report."""

from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.runs.config import Target
from tfcgnn.settings.fields import TrainingSettings
from tfcgnn.train.tasks.objectives import class_objective


class Classification:
    """The values of a target are the positions of its classes."""

    measure = "accuracy"
    error_name = "Chance given to wrong classes"

    def __init__(
        self, targets: list[Target], settings: TrainingSettings, training_values: np.ndarray
    ) -> None:
        self._targets, self._goes_by_loss = targets, settings.best_class_epoch == "loss"
        self._commonest = [
            np.bincount(column[~np.isnan(column)].astype(int)).argmax()
            for column in training_values.T
        ]
        sizes = [target.size for target in self._targets]
        self.names = [target.name for target in targets]
        self.objective = class_objective(sizes)
        self.units = np.ones(len(sizes))

    def badness(self, row: dict[str, float]) -> tuple[float, ...]:
        return 0 if self._goes_by_loss else -round(row["val_accuracy"], 6), row["val_loss"]

    def scores(self, truth: np.ndarray, predicted: pd.DataFrame) -> dict[str, dict[str, Any]]:
        return {
            target.name: _scores(true, _probabilities(target, predicted))
            for target, true in zip(self._targets, truth.T, strict=True)
        }

    def baseline_scores(self, truth: np.ndarray) -> dict[str, dict[str, Any]]:
        """Those of always guessing the commonest class of the training rows."""
        return {
            target.name: _scores(
                true, np.tile(np.arange(len(target.classes)) == guess, (len(true), 1))
            )
            for target, true, guess in zip(self._targets, truth.T, self._commonest, strict=True)
        }

    def true_values(self, truth: np.ndarray) -> dict[str, Any]:
        return {
            target.name: ["" if np.isnan(index) else target.classes[int(index)] for index in true]
            for target, true in zip(self._targets, truth.T, strict=True)
        }

    def errors(self, truth: np.ndarray, predicted: pd.DataFrame) -> dict[str, np.ndarray]:
        """The probability that each row's wrong classes were given."""
        errors = {}
        for target, true in zip(self._targets, truth.T, strict=True):
            right = _probabilities(target, predicted)[
                np.arange(len(true)), np.nan_to_num(true).astype(int)
            ]
            errors[target.name] = np.where(np.isnan(true), np.nan, 1 - right)
        return errors

    def confusions(
        self, truth: np.ndarray, predicted: pd.DataFrame
    ) -> dict[str, tuple[list[str], np.ndarray]]:
        matrices = {}
        for target, true in zip(self._targets, truth.T, strict=True):
            known, count = ~np.isnan(true), len(target.classes)
            guesses = _probabilities(target, predicted).argmax(axis=1)
            counts = np.zeros((count, count), int)
            np.add.at(counts, (true[known].astype(int), guesses[known]), 1)
            matrices[target.name] = target.classes, counts
        return matrices


def _probabilities(target: Target, predicted: pd.DataFrame) -> np.ndarray:
    return predicted[target.probability_names].to_numpy(float)


def _scores(true: np.ndarray, probabilities: np.ndarray) -> dict[str, float | None]:
    """ROC AUC is the mean of each class against the rest, over the classes that have rows."""
    from sklearn.metrics import roc_auc_score

    known = ~np.isnan(true)
    true, probabilities = true[known].astype(int), np.nan_to_num(probabilities[known])
    present = np.unique(true)
    areas = [roc_auc_score(true == c, probabilities[:, c]) for c in present if len(present) > 1]
    return {
        "accuracy": float(np.mean(probabilities.argmax(axis=1) == true)) if len(true) else None,
        "roc_auc": float(np.mean(areas)) if areas else None,
    }
