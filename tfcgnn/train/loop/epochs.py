"""Keras `fit` on the devices of a run, from its start or from a checkpoint."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

from tfcgnn.data.dataset import Dataset
from tfcgnn.data.feed import Feed
from tfcgnn.data.padding import Padding
from tfcgnn.data.sources import GraphSource
from tfcgnn.data.splits import Split
from tfcgnn.data.survey import Survey
from tfcgnn.keras2 import tf
from tfcgnn.runs.checkpoints import Checkpoint
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.predictor import load_predictor, network_of
from tfcgnn.train.base_model import Origin
from tfcgnn.train.loop.devices import Devices
from tfcgnn.train.loop.history import History
from tfcgnn.train.loop.monitor import Monitor
from tfcgnn.train.loop.optimizers import Schedule, make_optimizer
from tfcgnn.train.loop.recorder import Recorder
from tfcgnn.train.loop.trainer import Trainer
from tfcgnn.train.transfer import freeze_body, transfer

_STEPS_PER_CALL = 32  # each return to Python costs about a millisecond


def feed_of(
    dataset: Dataset, source: GraphSource, config: RunConfig, found: Survey, devices: Devices
) -> Feed:
    runtime, batch_size = config.settings.runtime, config.settings.training.batch_size
    largest_share = math.ceil(min(batch_size, len(dataset.ids)) / devices.replicas)
    padding = Padding(found.sizes, largest_share) if runtime.xla or runtime.pad_batches else None
    return Feed(source, dataset.values, batch_size, devices.strategy, padding)


@contextlib.contextmanager
def _precision(mixed: bool) -> Iterator[None]:
    policies = tf.keras.mixed_precision
    before = policies.global_policy()
    policies.set_global_policy("mixed_bfloat16" if mixed else "float32")
    try:
        yield
    finally:
        policies.set_global_policy(before)


def fit(
    folder: Path | None,
    config: RunConfig,
    history: History,
    feed: Feed,
    split: Split,
    checkpoint: Checkpoint | None,
    origin: Origin | None,
) -> None:
    """Completes `history`. `folder` is None on a worker that does not write."""
    settings, runtime = config.settings.training, config.settings.runtime
    steps = feed.steps(split.train)
    schedule = Schedule(settings, steps)
    trained = load_predictor(origin.folder, origin.config).model if origin else None
    tf.keras.utils.set_random_seed(settings.seed)
    with feed.strategy.scope():
        with _precision(runtime.mixed_precision):
            network = network_of(config)
        if origin:
            transfer(trained, network, origin.has_outputs_for(config.targets, config.settings))
        if settings.freeze_body:
            freeze_body(network)
        trainer = Trainer(network, history.task.objective, len(config.targets), runtime.xla)
        optimizer = make_optimizer(settings, schedule, network.trainable_weights)
        trainer.compile(optimizer, steps_per_execution=_STEPS_PER_CALL)
        variables = [*network.weights, *optimizer.variables()]
        if checkpoint:
            checkpoint.restore(variables)

    best = checkpoint.best_weights if checkpoint else b""
    recorder = Recorder(folder, network, variables, best, runtime.tensorboard) if folder else None
    monitor = Monitor(schedule, history, recorder)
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
