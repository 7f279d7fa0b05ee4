"""The losses and the running measures. All skip the cells of the targets that are empty (NaN)."""

from collections.abc import Callable

import numpy as np

from tfcgnn.keras2 import tf
from tfcgnn.settings.fields import TrainingSettings

# From targets and outputs to each cell's loss and measure, which are 0 where the cell is empty.
Objective = Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]


def regression_objective(
    settings: TrainingSettings, scales: np.ndarray, has_floor: list[bool]
) -> Objective:
    """The loss takes errors in units of each target's `scales`. The measure is the error's size."""

    def objective(targets: tf.Tensor, outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if any(has_floor):  # only where 0 is right, or an output below it could never come back
            outputs = tf.where((targets == 0) & has_floor, tf.nn.relu(outputs), outputs)
        errors = tf.abs(tf.where(tf.math.is_nan(targets), 0.0, outputs - targets))
        losses = errors / scales.astype(np.float32)
        if settings.loss == "mse":
            losses = tf.square(losses)
        elif settings.loss == "huber":
            quadratic = tf.minimum(losses, settings.huber_delta)
            losses = quadratic * (losses - quadratic / 2)
        return losses, errors

    return objective


def class_objective(sizes: list[int]) -> Objective:
    """Cross-entropy, and 1 for a right class. Target i has the next `sizes[i]` logits."""

    def objective(targets: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        empty = tf.math.is_nan(targets)
        columns = tf.unstack(tf.where(empty, 0.0, targets), len(sizes), axis=1)
        classes = [tf.cast(column, tf.int64) for column in columns]
        parts = tf.split(logits, sizes, axis=1)
        losses = tf.stack([*map(tf.nn.sparse_softmax_cross_entropy_with_logits, classes, parts)], 1)
        guesses = tf.stack([tf.argmax(part, axis=1) for part in parts], axis=1)
        hits = tf.cast(guesses, tf.float32) == targets
        return tf.where(empty, 0.0, losses), tf.cast(hits, tf.float32)

    return objective


class RunningMeans(tf.keras.metrics.Metric):
    """By the cells' weights: the mean `loss`, and each target's measure as `target_0` and so on."""

    def __init__(self, targets: int) -> None:
        super().__init__(name="running_means", dtype=tf.float64)
        self.sums = self.add_weight("sums", (3, targets), initializer="zeros")

    def update_state(self, *groups: tuple[tf.Tensor, tf.Tensor, tf.Tensor]) -> None:
        """Each group of targets has its cells' weights, losses and measures."""
        cells = [tf.stack([w, w * losses, w * measures]) for w, losses, measures in groups]
        sums = [tf.reduce_sum(tf.cast(group, self.dtype), axis=1) for group in cells]
        self.sums.assign_add(tf.concat(sums, axis=1))

    def result(self) -> dict[str, tf.Tensor]:
        counts, losses, measures = tf.unstack(tf.convert_to_tensor(self.sums))
        means = {f"target_{i}": mean for i, mean in enumerate(tf.unstack(measures / counts))}
        return {"loss": tf.reduce_sum(losses) / tf.reduce_sum(counts), **means}

    def reset_state(self) -> None:
        self.sums.assign(tf.zeros(self.sums.shape, self.dtype))
