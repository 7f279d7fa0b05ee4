"""One run: fit, test, and write the run folder."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.data.batches import batches
from tfcgnn.data.splits import Split
from tfcgnn.errors import InputError
from tfcgnn.keras2 import tf
from tfcgnn.readers.dataset import Dataset
from tfcgnn.serving.predictor import Predictor
from tfcgnn.serving.run_config import WEIGHTS_FILE, RunConfig
from tfcgnn.serving.weights import load_weights
from tfcgnn.storage import csv_text, write_json, write_text
from tfcgnn.train import plots, run_folder
from tfcgnn.train.classification import Classification
from tfcgnn.train.monitor import Monitor, Task
from tfcgnn.train.optimizers import Schedule, make_optimizer
from tfcgnn.train.regression import Regression

_STEPS_PER_CALL = 32  # each return to Python costs about a millisecond
_NAN_REMEDY = "Lower --learning-rate, set --clip-norm 1, or check the targets for wild values."


@dataclasses.dataclass(frozen=True)
class Outcome:
    metrics: dict[str, Any]
    failure: str | None  # why training stopped early, though it left a model


def train(folder: Path, config: RunConfig, dataset: Dataset, split: Split) -> Outcome:
    _record_inputs(folder, config, dataset, split)
    tf.keras.utils.set_random_seed(config.settings.training.seed)
    predictor = Predictor(config)
    task = (Classification if any(dataset.classes) else Regression)(
        config, dataset.values[split.train]
    )
    monitor = _fit(folder, predictor, task, dataset, split)
    diverged = f"the loss became NaN or infinite in epoch {len(monitor.rows)}"
    if monitor.best is None:
        raise InputError(f"{diverged}, before there was a model to keep. {_NAN_REMEDY}")
    best_epoch = int(monitor.best["epoch"])

    load_weights(predictor.model, folder / WEIGHTS_FILE)
    metrics = _test(folder, predictor, task, dataset, split) | {"best_epoch": best_epoch}
    history = pd.DataFrame(monitor.rows)
    plots.learning_curves(folder / run_folder.LEARNING_CURVES, history, task.measure, best_epoch)
    predictor.export(folder / run_folder.SERVING / "1")
    write_json(folder / run_folder.METRICS, metrics)  # last, as it marks the run as complete
    failure = f"{diverged}. {folder} keeps the best weights, of epoch {best_epoch}. {_NAN_REMEDY}"
    return Outcome(metrics, failure if monitor.diverged else None)


def _record_inputs(folder: Path, config: RunConfig, dataset: Dataset, split: Split) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    config.write(folder)
    parts = {name: rows.tolist() for name, rows in split.parts().items()}
    write_json(folder / run_folder.SPLIT, parts, indent=None)
    if dataset.skipped:
        rows = [(row, dataset.ids[row], problem) for row, problem in dataset.skipped.items()]
        table = pd.DataFrame(rows, columns=["row", "id", "problem"])
        write_text(folder / run_folder.SKIPPED, csv_text(table))


def _fit(folder: Path, predictor: Predictor, task: Task, dataset: Dataset, split: Split) -> Monitor:
    settings, model = predictor.config.settings.training, predictor.model

    def batches_of(rows: np.ndarray, **options: Any) -> tf.data.Dataset:
        graphs = predictor.tensor([dataset.graphs[row] for row in rows])
        return batches(graphs, dataset.values[rows], batch_size=settings.batch_size, **options)

    steps = math.ceil(len(split.train) / settings.batch_size)
    schedule = Schedule(settings, steps)
    model.compile(
        make_optimizer(settings, schedule),
        task.loss,
        [task.metric],
        steps_per_execution=min(steps, _STEPS_PER_CALL),
    )
    monitor = Monitor(folder, schedule, task, dataset.target_names)
    model.fit(
        # One endless pipeline, which Keras would otherwise set up anew for each epoch.
        batches_of(split.train, shuffle=True, seed=settings.seed).repeat(),
        steps_per_epoch=steps,
        epochs=settings.epochs,
        validation_data=batches_of(split.val).cache(),
        callbacks=[monitor],
        verbose=0,
    )
    return monitor


def _test(
    folder: Path, predictor: Predictor, task: Task, dataset: Dataset, split: Split
) -> dict[str, Any]:
    def predictions(rows: np.ndarray) -> pd.DataFrame:
        return predictor.table([dataset.ids[i] for i in rows], [dataset.graphs[i] for i in rows])

    predicted, truth = predictions(split.test), dataset.values[split.test]
    true = pd.DataFrame(task.true_values(truth)).add_suffix("_true")
    write_text(folder / run_folder.TEST_PREDICTIONS, csv_text(pd.concat([predicted, true], axis=1)))
    task.plot(folder, truth, predicted)
    return {
        "test": task.scores(truth, predicted),
        "val": task.scores(dataset.values[split.val], predictions(split.val)),
        "baseline": task.baseline_scores(truth),
    }
