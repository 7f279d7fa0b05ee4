"""One run: fit, test, and write the run folder."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from tfcgnn.data.dataset import Dataset
from tfcgnn.data.sources import GraphSource
from tfcgnn.data.splits import Split
from tfcgnn.data.survey import survey
from tfcgnn.errors import InputError
from tfcgnn.readers.files import read_json
from tfcgnn.runs import folder as run_folder
from tfcgnn.runs.checkpoints import Checkpoint, last_checkpoint
from tfcgnn.runs.config import WEIGHTS_FILE, RunConfig
from tfcgnn.runs.predictor import Predictor, load_predictor
from tfcgnn.runs.weights import weights_file
from tfcgnn.storage import csv_text, remove, write_bytes, write_json, write_text
from tfcgnn.train.loop.devices import Devices
from tfcgnn.train.loop.epochs import feed_of, fit
from tfcgnn.train.loop.history import History, Task
from tfcgnn.train.loop.recorder import write_progress
from tfcgnn.train.plan import Plan
from tfcgnn.train.tasks.classification import Classification
from tfcgnn.train.tasks.regression import Regression

_NAN_REMEDY = "Lower --learning-rate, set --clip-norm 1, or check the targets for wild values."


@dataclasses.dataclass(frozen=True)
class Outcome:
    metrics: dict[str, Any] | None  # only the chief has them
    failure: str | None  # why training stopped early, though it left a model


@dataclasses.dataclass(frozen=True)
class Runner:
    """Carries out a plan on the splits it is given. Every worker does, and the chief writes."""

    plan: Plan
    source: GraphSource
    devices: Devices
    say: Callable[[str], None]

    def run(self, folder: Path, split: Split, resume: bool) -> Outcome:
        dataset, is_chief = self.plan.dataset, self.devices.is_chief
        checkpoint = self._shared_start(folder, resume)
        found = survey(self.source.chunks(split.train))
        config = self.plan.config(split, found.vocabulary, found.atom_counts)
        kind = Classification if any(dataset.classes) else Regression
        task = kind(config, dataset.values[split.train])
        history = History(config.settings.training, task, checkpoint.history if checkpoint else [])
        if history.has_ended and (folder / run_folder.METRICS).exists():
            self.say("It had finished already.")
            return Outcome(read_json(folder / run_folder.METRICS) if is_chief else None, None)

        if is_chief:
            _record_start(folder, config, dataset, split, checkpoint)
        if not history.has_ended:
            feed = feed_of(dataset, self.source, config, found, self.devices)
            written = folder if is_chief else None
            fit(written, config, history, feed, split, checkpoint, self.plan.origin)
        diverged = f"the loss became NaN or infinite in epoch {len(history.rows)}"
        if history.best is None:
            raise InputError(f"{diverged}, before there was a model to keep. {_NAN_REMEDY}")
        best = int(history.best["epoch"])
        metrics = self._finish(folder, config, history, best, split) if is_chief else None
        failure = f"{diverged}. {folder} keeps the best weights, of epoch {best}. {_NAN_REMEDY}"
        return Outcome(metrics, failure if history.diverged else None)

    def agree_on(self, split: Split) -> None:
        ours = self.plan.identity(split)
        if self.devices.from_chief(ours) != ours:
            raise InputError(
                "this worker's data, split or settings differ from the chief's. "
                "Start every worker with the same command, on the same data."
            )

    def _shared_start(self, folder: Path, resume: bool) -> Checkpoint | None:
        """The chief's checkpoint, so that the workers need no file system in common."""
        found = last_checkpoint(folder) if resume and self.devices.is_chief else None
        if not (content := self.devices.from_chief(found.to_bytes() if found else b"")):
            return None
        checkpoint = Checkpoint.from_bytes(content)
        if (done := len(checkpoint.history)) > self.plan.settings.training.epochs:
            raise InputError(f"{folder} has run {done} epochs. Give at least as many --epochs.")
        self.say(f"Resuming after epoch {done}.")
        return checkpoint

    def _finish(
        self, folder: Path, config: RunConfig, history: History, best_epoch: int, split: Split
    ) -> dict[str, Any]:
        """With the best weights in a model of their own: on one device, and in float32."""
        from tfcgnn.train.tasks import plots  # not before the first step, as it is slow to load

        predictor, task = load_predictor(folder, config), history.task
        metrics = self._test(folder, predictor, task, split) | {"best_epoch": best_epoch}
        curves = folder / run_folder.LEARNING_CURVES
        plots.learning_curves(curves, pd.DataFrame(history.rows), task.measure, best_epoch)
        predictor.export(folder / run_folder.SERVING)
        write_json(folder / run_folder.METRICS, metrics)  # last, as it marks the run as complete
        return metrics

    def _test(self, folder: Path, predictor: Predictor, task: Task, split: Split) -> dict[str, Any]:
        dataset, config = self.plan.dataset, predictor.config
        val, test = (
            predictor.over(self.source.chunks(rows))[0] for rows in (split.val, split.test)
        )
        if config.has_intervals:
            coverage = config.settings.training.coverage
            predictor.model.intervals.calibrate(val, dataset.values[split.val], coverage)
            write_bytes(folder / WEIGHTS_FILE, weights_file(predictor.model))

        predicted, truth = predictor.columns(test), dataset.values[split.test]
        ids = pd.DataFrame({"id": [dataset.ids[row] for row in split.test]})
        true = pd.DataFrame(task.true_values(truth)).add_suffix("_true")
        table = pd.concat([ids, predicted, true], axis=1)
        write_text(folder / run_folder.TEST_PREDICTIONS, csv_text(table))
        task.plot(folder, truth, predicted)
        metrics: dict[str, Any] = {
            "test": task.scores(truth, predicted),
            "val": task.scores(dataset.values[split.val], predictor.columns(val)),
            "baseline": task.baseline_scores(truth),
        }
        if len(test) > 1:
            alone = [predictor.columns(member[None]) for member in test]
            bounds = [name for target in config.targets for name in target.interval_names]
            metrics["members"] = [
                task.scores(truth, columns.drop(columns=bounds, errors="ignore"))
                for columns in alone
            ]
        return metrics


def _record_start(
    folder: Path, config: RunConfig, dataset: Dataset, split: Split, checkpoint: Checkpoint | None
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    remove(folder / run_folder.METRICS)
    config.write(folder)
    parts = {name: rows.tolist() for name, rows in split.parts().items()}
    write_json(folder / run_folder.SPLIT, parts, indent=None)
    if dataset.skipped:
        rows = [(row, dataset.ids[row], problem) for row, problem in dataset.skipped.items()]
        table = pd.DataFrame(rows, columns=["row", "id", "problem"])
        write_text(folder / run_folder.SKIPPED, csv_text(table))
    if checkpoint:  # the run may have been stopped between the checkpoint and these files
        write_progress(folder, checkpoint.history, checkpoint.best_weights)
