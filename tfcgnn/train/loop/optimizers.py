"""The optimiser and its learning-rate schedule."""

import math
from typing import Any

from tfcgnn.keras2 import tf
from tfcgnn.settings.fields import TrainingSettings

ADAM_EPSILON = 1e-8
SGD_MOMENTUM = 0.9
MUON_MOMENTUM = 0.95
_MUON_NARROWEST = 8
# The "legacy" optimisers update a variable in one fused op where the others take a dozen.
fused = tf.keras.optimizers.legacy


class Schedule(tf.keras.optimizers.schedules.LearningRateSchedule):
    """A linear warm-up, then a cosine to zero, drops after given epochs, or a constant."""

    def __init__(self, settings: TrainingSettings, steps_per_epoch: int) -> None:
        self.settings = settings
        self.steps_per_epoch = steps_per_epoch

    def __call__(self, step: tf.Tensor | int) -> tf.Tensor:
        settings = self.settings
        step = tf.cast(step, tf.float64)
        total = settings.epochs * self.steps_per_epoch
        warmup = int(settings.warmup * total)
        factor = tf.minimum((step + 1) / (warmup + 1), 1)
        if settings.schedule == "cosine":
            factor *= (1 + tf.cos(math.pi * tf.maximum(step - warmup, 0) / (total - warmup))) / 2
        elif settings.schedule == "step":
            for epoch in settings.milestones:
                passed = tf.cast(step >= epoch * self.steps_per_epoch, tf.float64)
                factor *= settings.step_factor**passed
        return tf.cast(settings.learning_rate * factor, tf.float32)


class AdamW(fused.Adam):  # type: ignore[name-defined]
    """Adam with decoupled weight decay, on matrices but not on biases or batch-norm scales."""

    def __init__(self, weight_decay: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight_decay = weight_decay

    def _resource_apply_dense(
        self, grad: tf.Tensor, var: tf.Variable, apply_state: Any = None
    ) -> Any:
        if var.shape.rank > 1:
            rate = apply_state[var.device, var.dtype.base_dtype]["lr_t"]
            var.assign_sub(rate * self._weight_decay * var)
        return self._step(grad, var, apply_state)

    def _step(self, grad: tf.Tensor, var: tf.Variable, apply_state: Any) -> Any:
        return super()._resource_apply_dense(grad, var, apply_state)


class Muon(AdamW):
    """Muon (Jordan et al. 2024) on the hidden matrices, and AdamW on the other weights.

    A step is the Nesterov momentum with its singular values brought near 1. It is scaled to the
    size of Adam's (Liu et al. 2025), so that one learning rate serves both.
    """

    def _step(self, grad: tf.Tensor, var: tf.Variable, apply_state: Any) -> Any:
        is_lookup = any(part in var.name for part in ("embedding/", "labels/", "types/"))
        if var.shape.rank != 2 or min(var.shape) < _MUON_NARROWEST or is_lookup:
            return super()._step(grad, var, apply_state)
        slot = self.get_slot(var, "m")
        momentum = slot.assign(MUON_MOMENTUM * slot + grad)
        rate = apply_state[var.device, var.dtype.base_dtype]["lr_t"]
        size = 0.2 * math.sqrt(max(var.shape))
        return var.assign_sub(rate * size * orthogonalised(grad + MUON_MOMENTUM * momentum))


def orthogonalised(matrix: tf.Tensor) -> tf.Tensor:
    """Newton-Schulz steps, which keep the singular vectors and move the values to about 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return tf.transpose(orthogonalised(tf.transpose(matrix)))
    matrix /= tf.norm(matrix) + 1e-12
    for _ in range(5):
        gram = tf.matmul(matrix, matrix, transpose_b=True)
        matrix = 3.4445 * matrix + (2.0315 * (gram @ gram) - 4.7750 * gram) @ matrix
    return matrix


def make_optimizer(
    settings: TrainingSettings, schedule: Schedule, variables: list[tf.Variable]
) -> Any:
    optimizer = _optimizer(settings, schedule)
    optimizer._create_all_weights(variables)  # as Keras's own loading does, to have them restored
    return optimizer


def _optimizer(settings: TrainingSettings, schedule: Schedule) -> Any:
    coupled = 0.0 if settings.optimizer in ("adamw", "muon") else settings.weight_decay

    def adjusted(pairs: list[tuple[Any, tf.Variable]]) -> list[tuple[tf.Tensor, tf.Variable]]:
        gradients = [tf.convert_to_tensor(gradient) for gradient, _ in pairs]
        if settings.clip_value is not None:
            limit = settings.clip_value
            gradients = [tf.clip_by_value(gradient, -limit, limit) for gradient in gradients]
        if settings.clip_norm is not None:
            of_all_members = settings.clip_norm * math.sqrt(settings.ensemble)
            gradients, _ = tf.clip_by_global_norm(gradients, of_all_members)
        # As in the original, the L2 term joins the gradient after the clipping.
        return [
            (gradient + coupled * variable if coupled else gradient, variable)
            for gradient, (_, variable) in zip(gradients, pairs, strict=True)
        ]

    common = {"learning_rate": schedule, "gradient_transformers": [adjusted]}
    if settings.optimizer == "sgd":
        return fused.SGD(momentum=SGD_MOMENTUM, nesterov=True, **common)
    if settings.optimizer == "adam":
        return fused.Adam(epsilon=ADAM_EPSILON, **common)
    kind = Muon if settings.optimizer == "muon" else AdamW
    return kind(settings.weight_decay, epsilon=ADAM_EPSILON, **common)
