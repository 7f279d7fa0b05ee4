"""Regression as a task: its loss, what picks the best epoch, and its test report."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.folder import PARITY
from tfcgnn.train.plan import spreads
from tfcgnn.train.tasks.objectives import regression_objective


class Regression:
    measure = "mae"

    def __init__(self, config: RunConfig, training_values: np.ndarray) -> None:
        self.names = config.target_names
        self._with_intervals = config.targets if config.has_intervals else []
        self._means = np.nanmean(training_values, axis=0)
        self.units = spreads(training_values)
        settings = config.settings.training
        scales = self.units if settings.scale_targets else np.ones_like(self.units)
        self.objective = regression_objective(settings, scales)

    def badness(self, row: dict[str, float]) -> tuple[float, ...]:
        return (row["val_mae"],)

    def scores(self, truth: np.ndarray, predicted: pd.DataFrame) -> dict[str, dict[str, Any]]:
        scores = _errors(self.names, truth, predicted[self.names].to_numpy(float))
        for target, true in zip(self._with_intervals, truth.T, strict=False):
            if target.interval_names[0] in predicted:
                lower, upper = predicted[target.interval_names].to_numpy(float).T
                held = ((lower <= true) & (true <= upper))[~np.isnan(true)]
                scores[target.name]["coverage"] = float(held.mean()) if len(held) else None
        return scores

    def baseline_scores(self, truth: np.ndarray) -> dict[str, dict[str, Any]]:
        """Those of always guessing the mean of the training rows."""
        return _errors(self.names, truth, np.broadcast_to(self._means, truth.shape))

    def true_values(self, truth: np.ndarray) -> dict[str, Any]:
        return dict(zip(self.names, truth.T, strict=True))

    def plot(self, folder: Path, truth: np.ndarray, predicted: pd.DataFrame) -> None:
        from tfcgnn.train.tasks import plots

        plots.parity(folder / PARITY, self.names, truth, predicted[self.names].to_numpy(float))


def _errors(names: list[str], truth: np.ndarray, guesses: np.ndarray) -> dict[str, dict[str, Any]]:
    from sklearn.metrics import mean_absolute_error, root_mean_squared_error

    scores = {}
    for name, true, guess in zip(names, truth.T, guesses.T, strict=True):
        known = ~np.isnan(true)
        measurable = known.any() and np.isfinite(guess[known]).all()
        scores[name] = {
            key: float(metric(true[known], guess[known])) if measurable else None
            for key, metric in (("mae", mean_absolute_error), ("rmse", root_mean_squared_error))
        }
    return scores
