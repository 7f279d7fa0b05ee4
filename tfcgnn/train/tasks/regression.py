"""Regression as a task: its loss, what picks the best epoch, and its scores."""

from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.runs.config import Target
from tfcgnn.settings.fields import TrainingSettings
from tfcgnn.train.plan import spreads
from tfcgnn.train.tasks.objectives import regression_objective

Scores = dict[str, dict[str, Any]]


class Regression:
    """True values come as they are learned, and predictions in the targets' own units."""

    measure = "mae"
    error_name = "MAE"

    def __init__(
        self, targets: list[Target], settings: TrainingSettings, training_values: np.ndarray
    ) -> None:
        self._targets = targets
        self.names = [target.name for target in targets]
        self._means = np.nanmean(training_values, axis=0)
        self.units = spreads(training_values)
        scales = self.units if settings.scale_targets else np.ones_like(self.units)
        self.objective = regression_objective(settings, scales, [one.has_floor for one in targets])

    def badness(self, row: dict[str, float]) -> tuple[float, ...]:
        return (row["val_mae"],)

    def true_values(self, truth: np.ndarray) -> dict[str, Any]:
        return {t.name: t.in_units(true) for t, true in zip(self._targets, truth.T, strict=True)}

    def pairs(self, truth: np.ndarray, predicted: pd.DataFrame) -> dict[str, np.ndarray]:
        """Each target's true and predicted values."""
        true = self.true_values(truth)
        return {name: np.array([true[name], predicted[name].to_numpy(float)]) for name in true}

    def errors(self, truth: np.ndarray, predicted: pd.DataFrame) -> dict[str, np.ndarray]:
        return {
            name: np.abs(np.subtract(*pair)) for name, pair in self.pairs(truth, predicted).items()
        }

    def scores(self, truth: np.ndarray, predicted: pd.DataFrame) -> Scores:
        scores: Scores = {}
        for target, (true, guess) in zip(
            self._targets, self.pairs(truth, predicted).values(), strict=True
        ):
            known = ~np.isnan(true)
            errors = np.abs(true - guess)[known]
            square = _mean(errors**2)
            scores[target.name] = own = {"mae": _mean(errors), "rmse": square and square**0.5}
            if target.is_log:
                with np.errstate(divide="ignore"):
                    own["log10_mae"] = _mean(np.abs(np.log10(guess / true))[known])
            if not set(target.interval_names) - (set(predicted) - set(self.names)):
                lower, upper = predicted[target.interval_names].to_numpy(float).T
                own["coverage"] = _mean(((lower <= true) & (true <= upper))[known])
        return scores

    def baseline_scores(self, truth: np.ndarray) -> Scores:
        """Those of always guessing the mean of the training rows."""
        guesses = self.true_values(np.broadcast_to(self._means, truth.shape))
        return self.scores(truth, pd.DataFrame(guesses))


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) and np.isfinite(values).all() else None
