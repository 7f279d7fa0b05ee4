import numpy as np
import pytest

from tfcgnn.keras2 import tf
from tfcgnn.settings.resolve import resolve
from tfcgnn.train.loop.optimizers import Schedule, make_optimizer
from tfcgnn.train.tasks.objectives import RunningMeans, regression_objective

TARGETS = np.array([[1, np.nan], [0, 10], [np.nan, -6]], np.float32)
OUTPUTS = np.array([[1.5, 7], [-3, 10], [4, 2]], np.float32)


def training(**changes):
    return resolve(changes).training


@pytest.mark.parametrize(
    ("loss", "cells"),
    [("mae", [0.5, 3, 0, 4]), ("mse", [0.25, 9, 0, 16]), ("huber", [0.125, 2.5, 0, 3.5])],
)
def test_the_loss_and_the_errors_are_means_over_filled_cells(loss, cells):
    outputs = tf.Variable(OUTPUTS)
    with tf.GradientTape() as tape:
        losses, errors = regression_objective(training(loss=loss), np.array([1, 2]), [False] * 2)(
            TARGETS, outputs
        )
    means = RunningMeans(2)
    for rows in (slice(0, 1), slice(1, 3)):
        means.update_state((np.float32(~np.isnan(TARGETS[rows])), losses[rows], errors[rows]))
    result = {name: float(value) for name, value in means.result().items()}
    assert result == pytest.approx({"loss": np.mean(cells), "target_0": 1.75, "target_1": 4})
    assert tape.gradient(losses, outputs).numpy()[np.isnan(TARGETS)].tolist() == [0, 0]


def test_the_originals_rate_drops_tenfold_after_250_epochs():
    schedule = Schedule(training(preset="cgnn-benchmark"), 16)
    rates = [float(schedule(step)) for step in (0, 250 * 16 - 1, 250 * 16, 300 * 16 - 1)]
    assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-4])


def test_warm_up_then_cosine():
    schedule = Schedule(training(epochs=11, warmup=1 / 11, learning_rate=1), 10)
    rates = [float(schedule(step)) for step in (0, 10, 60, 110)]
    assert rates == pytest.approx([1 / 11, 1, 0.5, 0], abs=1e-6)


@pytest.mark.parametrize("clip", [{}, {"clip_value": 0.5}, {"clip_norm": 0.5}])
@pytest.mark.parametrize("kind", ["adam", "adamw", "sgd"])
def test_the_optimisers_follow_their_equations(kind, clip):
    rate, decay = 0.1, 0.3
    settings = training(
        optimizer=kind,
        learning_rate=rate,
        weight_decay=decay,
        schedule="constant",
        warmup=0,
        **({"clip_norm": None} | clip),
    )
    w, first, second = np.array([[1.0, -2.0]]), 0, 0
    variable = tf.Variable(w, dtype=tf.float32)
    optimizer = make_optimizer(settings, Schedule(settings, 1), [variable])
    for t, g in enumerate(np.array([[[3, 0.2]], [[-1, 0.1]], [[0.3, -0.1]]]), start=1):
        optimizer.apply_gradients([(tf.constant(g, tf.float32), variable)])
        gradient = np.clip(g, -0.5, 0.5) if "clip_value" in clip else g
        gradient = gradient * (min(1, 0.5 / np.linalg.norm(g)) if "clip_norm" in clip else 1)
        if kind == "adamw":
            w = w * (1 - rate * decay)
        else:
            gradient = gradient + decay * w
        if kind == "sgd":
            first = 0.9 * first + gradient
            w = w - rate * (gradient + 0.9 * first)
        else:
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            w = w - rate * first / (1 - 0.9**t) / np.sqrt(second / (1 - 0.999**t))
    np.testing.assert_allclose(variable, w, atol=2e-5)


@pytest.mark.parametrize("shape", [(10, 40), (40, 10)])
def test_a_muon_step_keeps_the_gradients_directions_and_evens_out_their_sizes(shape):
    settings = training(optimizer="muon", learning_rate=1, schedule="constant", warmup=0)
    gradient = np.random.default_rng(0).normal(size=shape) * np.linspace(1, 9, shape[1])
    variable = tf.Variable(np.zeros(shape, np.float32))
    optimizer = make_optimizer(settings, Schedule(settings, 1), [variable])
    optimizer.apply_gradients([(tf.constant(gradient, tf.float32), variable)])
    left, _, right = np.linalg.svd(gradient, full_matrices=False)
    sizes = -left.T @ variable.numpy() @ right.T / (0.2 * 40**0.5)
    np.testing.assert_allclose(sizes, np.diag(np.diag(sizes)), atol=1e-3)
    np.testing.assert_allclose(np.diag(sizes), 1, atol=0.35)
