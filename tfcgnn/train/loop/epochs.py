"""Keras `fit` on the devices of a run, from its start or from a checkpoint."""

import contextlib
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.data.feed import Feed
from tfcgnn.data.padding import Padding
from tfcgnn.data.splits import Split
from tfcgnn.data.survey import Survey
from tfcgnn.keras2 import tf
from tfcgnn.models.ensemble import members_of
from tfcgnn.models.extended import network_in
from tfcgnn.runs.checkpoints import Checkpoint
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.predictor import family_member, loaded, network_of
from tfcgnn.runs.weights import named_weights
from tfcgnn.train.loop.devices import Devices
from tfcgnn.train.loop.history import History
from tfcgnn.train.loop.monitor import Monitor
from tfcgnn.train.loop.optimizers import Schedule, make_optimizer
from tfcgnn.train.loop.recorder import Recorder
from tfcgnn.train.loop.trainer import Trainer
from tfcgnn.train.plan import Plan
from tfcgnn.train.transfer import freeze_body, transfer

_STEPS_PER_CALL = 32  # each return to Python costs about a millisecond


def feed_of(plan: Plan, found: Survey, devices: Devices) -> Feed:
    runtime, batch_size = plan.settings.runtime, plan.settings.training.batch_size
    largest_share = math.ceil(min(batch_size, len(plan.data)) / devices.replicas)
    padding = Padding(found.sizes, largest_share) if runtime.xla or runtime.pad_batches else None
    return Feed(plan.source, plan.labels, batch_size, devices.strategy, padding)


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Keras seeds NumPy and Python too, whose sequences a calling program must get back."""
    states = random.getstate(), np.random.get_state()
    tf.keras.utils.set_random_seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _state(network: tf.keras.Model, optimizer: Any) -> dict[str, tf.Variable]:
    """By name, and in the order that the checkpoints of format 1 go by."""
    weights = named_weights(network)
    names = {weight.ref(): name for name, weight in weights.items()}
    names[optimizer.iterations.ref()] = "optimizer/iterations"
    for slot in optimizer.get_slot_names():
        for weight in network.trainable_weights:
            names[optimizer.get_slot(weight, slot).ref()] = (
                f"optimizer/{slot}/{names[weight.ref()]}"
            )
    variables = [*network.weights, *optimizer.variables()]
    return {names[variable.ref()]: variable for variable in variables if variable.ref() in names}


@contextlib.contextmanager
def _precision(mixed: bool) -> Iterator[None]:
    policies = tf.keras.mixed_precision
    before = policies.global_policy()
    policies.set_global_policy("mixed_bfloat16" if mixed else "float32")
    try:
        yield
    finally:
        policies.set_global_policy(before)


def run_epochs(
    folder: Path | None,
    config: RunConfig,
    history: History,
    feed: Feed,
    split: Split,
    checkpoint: Checkpoint | None,
    plan: Plan,
    shows_progress: bool,
) -> None:
    """Completes `history`. `folder` is None on a worker that does not write."""
    settings, runtime = config.settings.training, config.settings.runtime
    steps = feed.steps(split.train)
    schedule = Schedule(settings, steps)
    base = plan.base
    trained = loaded(base.stored) if base else None
    with seeded(settings.seed), feed.strategy.scope():
        with _precision(runtime.mixed_precision):
            network = network_of(config, plan.own_model.member if plan.own_model else family_member)
        keeps_outputs = bool(base and base.has_outputs_for(config.targets, config.settings))
        if base:
            transfer(trained, network, keeps_outputs)
        is_new = not (checkpoint or keeps_outputs or plan.own_model)
        if is_new and config.targets and not any(plan.labels.classes):
            for member in map(network_in, members_of(network)):
                member.start_from(plan.source.chunks(split.train), plan.labels.counted(split.train))
        if settings.freeze_body:
            freeze_body(network)
        trainer = Trainer(
            network, [task.objective for task in history.tasks], len(history.targets), runtime.xla
        )
        optimizer = make_optimizer(settings, schedule, network.trainable_weights)
        trainer.compile(optimizer, steps_per_execution=_STEPS_PER_CALL)
        variables = _state(network, optimizer)
        if checkpoint:
            checkpoint.restore(variables)

    best = checkpoint.best_weights if checkpoint else b""
    recorder = Recorder(folder, network, variables, best, runtime.tensorboard) if folder else None
    monitor = Monitor(schedule, history, recorder, shows_progress)
    with monitor.bar:
        trainer.fit(
            feed.training(split.train, settings.seed, len(history.rows)),
            steps_per_epoch=steps,
            initial_epoch=len(history.rows),
            epochs=settings.epochs,
            validation_data=feed.validation(split.val),
            validation_steps=feed.steps(split.val),
            callbacks=[monitor],
            verbose=0,
        )
