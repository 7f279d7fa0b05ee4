"""The losses and the running measures. All skip the cells of the targets that are empty (NaN)."""

from collections.abc import Callable

import numpy as np

from tfcgnn.keras2 import tf
from tfcgnn.settings.fields import TrainingSettings

CellMeasure = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def absolute_errors(targets: tf.Tensor, outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The errors' sizes, with 0 for an empty cell, and 1 for each cell that is filled."""
    empty = tf.math.is_nan(targets)
    return tf.abs(tf.where(empty, 0.0, outputs - targets)), tf.cast(~empty, tf.float32)


def _shares(losses: tf.Tensor, filled: tf.Tensor) -> tf.Tensor:
    """Each graph's part of the mean over the filled cells."""
    return tf.reduce_sum(losses, axis=1) / tf.maximum(tf.reduce_sum(filled), 1.0)


class RegressionLoss(tf.keras.losses.Loss):
    """The mean over the filled cells, of errors measured in units of each target's `scales`."""

    def __init__(self, settings: TrainingSettings, scales: np.ndarray) -> None:
        super().__init__(reduction=tf.keras.losses.Reduction.SUM, name=settings.loss)
        self._settings = settings
        self._scales = scales.astype(np.float32)

    def call(self, targets: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        errors, filled = absolute_errors(targets, outputs)
        losses = errors / self._scales
        if self._settings.loss == "mse":
            losses = tf.square(losses)
        elif self._settings.loss == "huber":
            quadratic = tf.minimum(losses, self._settings.huber_delta)
            losses = quadratic * (losses - quadratic / 2)
        return _shares(losses, filled)


def _per_target(
    targets: tf.Tensor, logits: tf.Tensor, sizes: list[int], measure: CellMeasure
) -> tuple[tf.Tensor, tf.Tensor]:
    empty = tf.math.is_nan(targets)
    classes = tf.unstack(tf.cast(tf.where(empty, 0.0, targets), tf.int64), len(sizes), axis=1)
    cells = tf.stack([*map(measure, classes, tf.split(logits, sizes, axis=1))], axis=1)
    return tf.where(empty, 0.0, tf.cast(cells, tf.float32)), tf.cast(~empty, tf.float32)


def hits(targets: tf.Tensor, logits: tf.Tensor, sizes: list[int]) -> tuple[tf.Tensor, tf.Tensor]:
    return _per_target(targets, logits, sizes, lambda true, some: tf.argmax(some, axis=1) == true)


class ClassLoss(tf.keras.losses.Loss):
    """Cross-entropy, as the mean over the filled cells. Target i has the next `sizes[i]` logits."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__(reduction=tf.keras.losses.Reduction.SUM, name="cross_entropy")
        self._sizes = sizes

    def call(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        entropy = tf.nn.sparse_softmax_cross_entropy_with_logits
        return _shares(*_per_target(targets, logits, self._sizes, entropy))


class TargetMeans(tf.keras.metrics.Metric):
    """The running mean of a measure for each target, logged as `target_0`, `target_1` and so on."""

    def __init__(
        self, count: int, measure: Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]
    ) -> None:
        super().__init__(name="target_means")
        self._measure = measure
        self.totals = self.add_weight("totals", (count,), initializer="zeros")
        self.counts = self.add_weight("counts", (count,), initializer="zeros")

    def update_state(
        self, targets: tf.Tensor, outputs: tf.Tensor, sample_weight: None = None
    ) -> None:
        cells, filled = self._measure(targets, outputs)
        self.totals.assign_add(tf.reduce_sum(cells, axis=0))
        self.counts.assign_add(tf.reduce_sum(filled, axis=0))

    def result(self) -> dict[str, tf.Tensor]:
        return {f"target_{i}": mean for i, mean in enumerate(tf.unstack(self.totals / self.counts))}

    def reset_state(self) -> None:
        for variable in self.variables:
            variable.assign(tf.zeros_like(variable))
