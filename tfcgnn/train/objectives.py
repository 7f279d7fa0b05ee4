"""The loss and the running error. Both skip the cells of the targets that are empty (NaN)."""

import numpy as np

from tfcgnn.keras2 import tf
from tfcgnn.settings.fields import TrainingSettings


def _errors(targets: tf.Tensor, outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The errors, with 0 for an empty cell, and 1 for each cell that is filled."""
    empty = tf.math.is_nan(targets)
    return tf.where(empty, 0.0, outputs - targets), tf.cast(~empty, tf.float32)


class RegressionLoss(tf.keras.losses.Loss):
    """The mean over the filled cells, of errors measured in units of each target's `scales`."""

    def __init__(self, settings: TrainingSettings, scales: np.ndarray) -> None:
        super().__init__(reduction=tf.keras.losses.Reduction.SUM, name=settings.loss)
        self._settings = settings
        self._scales = scales.astype(np.float32)

    def call(self, targets: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        errors, filled = _errors(targets, outputs)
        losses = tf.abs(errors) / self._scales
        if self._settings.loss == "mse":
            losses = tf.square(losses)
        elif self._settings.loss == "huber":
            quadratic = tf.minimum(losses, self._settings.huber_delta)
            losses = quadratic * (losses - quadratic / 2)
        return tf.reduce_sum(losses, axis=1) / tf.maximum(tf.reduce_sum(filled), 1.0)


class TargetErrors(tf.keras.metrics.Metric):
    """The MAE of each target so far, under the given names."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(name="target_errors")
        self._names = names
        self.totals = self.add_weight("totals", (len(names),), initializer="zeros")
        self.counts = self.add_weight("counts", (len(names),), initializer="zeros")

    def update_state(
        self, targets: tf.Tensor, outputs: tf.Tensor, sample_weight: None = None
    ) -> None:
        errors, filled = _errors(targets, outputs)
        self.totals.assign_add(tf.reduce_sum(tf.abs(errors), axis=0))
        self.counts.assign_add(tf.reduce_sum(filled, axis=0))

    def result(self) -> dict[str, tf.Tensor]:
        return dict(zip(self._names, tf.unstack(self.totals / self.counts), strict=True))

    def reset_state(self) -> None:
        for variable in self.variables:
            variable.assign(tf.zeros_like(variable))
