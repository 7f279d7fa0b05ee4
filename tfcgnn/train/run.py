"""One run: fit, test, and write the run folder."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from tfcgnn.data.sources import GraphSource
from tfcgnn.data.splits import Split
from tfcgnn.data.survey import survey
from tfcgnn.errors import InputError
from tfcgnn.runs import folder as run_folder
from tfcgnn.runs.checkpoints import Checkpoint, last_checkpoint
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.predictor import Predictor
from tfcgnn.runs.stored import StoredModel, read_metrics
from tfcgnn.runs.weights import named_weights, weights_file
from tfcgnn.storage import csv_text, remove, write_bytes, write_json, write_text
from tfcgnn.train.loop.devices import Devices
from tfcgnn.train.loop.epochs import feed_of, run_epochs, seeded
from tfcgnn.train.loop.history import History, Task
from tfcgnn.train.loop.recorder import write_progress
from tfcgnn.train.messages import Listener
from tfcgnn.train.plan import Plan
from tfcgnn.train.tasks.classification import Classification
from tfcgnn.train.tasks.regression import Regression

_NAN_REMEDY = "Lower --learning-rate, set --clip-norm 1, or check the targets for wild values."


@dataclasses.dataclass(frozen=True)
class Outcome:
    metrics: dict[str, Any] | None  # only the chief has them
    failure: str | None  # why training stopped early, though it left a model


class Runner:
    """Carries out a plan on the splits it is given. Every worker does, and the chief writes."""

    def __init__(self, plan: Plan, devices: Devices, listener: Listener, is_kept: bool) -> None:
        self.plan, self.devices, self.listener, self.is_kept = plan, devices, listener, is_kept
        self.source = GraphSource(plan.graphs.by_row, plan.recipe)

    def run(self, folder: Path, split: Split, resume: bool) -> Outcome:
        plan, is_chief = self.plan, self.devices.is_chief
        checkpoint = self._shared_start(folder, resume)
        found = survey(self.source.chunks(split.train), plan.recipe.family)
        config = plan.config(split, found.vocabulary, found.atom_counts)
        kind = Classification if any(plan.labels.classes) else Regression
        task = kind(config, plan.labels.values[split.train])
        history = History(config.settings.training, task, checkpoint.history if checkpoint else [])
        if history.has_ended and (metrics := _metrics_if_whole(folder)):
            self.listener.say("It had finished already.")
            return Outcome(metrics if is_chief else None, None)

        ops = self._own_ops(config, checkpoint)
        if is_chief:
            _record_start(folder, config, plan, split, checkpoint, ops)
        if not history.has_ended:
            feed = feed_of(plan, self.source, found, self.devices)
            written, shown = folder if is_chief else None, self.listener.shows_progress
            run_epochs(written, config, history, feed, split, checkpoint, plan, shown)
        diverged = f"the loss became NaN or infinite in epoch {len(history.rows)}"
        if history.best is None:
            raise InputError(f"{diverged}, before there was a model to keep. {_NAN_REMEDY}")
        best = int(history.best["epoch"])
        metrics = self._finish(folder, history, best, split) if is_chief else None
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
        self.listener.say(f"Resuming after epoch {done}.")
        return checkpoint

    def _own_ops(self, config: RunConfig, checkpoint: Checkpoint | None) -> bytes | None:
        if self.plan.own_model is None:
            return None
        with seeded(config.settings.training.seed):
            member, ops = self.plan.own_model.ops(config)
        prefix = "member_0/" * (config.settings.training.ensemble > 1)
        if checkpoint:  # before the other model's ops take the place of the run's
            weights = named_weights(member)
            checkpoint.check({prefix + name: weights[name] for name in weights})
        return ops

    def _finish(
        self, folder: Path, history: History, best_epoch: int, split: Split
    ) -> dict[str, Any]:
        """With the best weights in a model of their own: on one device, and in float32."""
        predictor, task = Predictor([StoredModel.read(folder)]), history.task
        metrics = self._test(folder, predictor, task, split) | {"best_epoch": best_epoch}
        if self.is_kept:
            from tfcgnn.train.tasks import plots  # not before the first step, as it loads slowly

            curves = folder / run_folder.LEARNING_CURVES
            plots.learning_curves(curves, pd.DataFrame(history.rows), task.measure, best_epoch)
            predictor.export(folder / run_folder.SERVING, is_the_runs=True)
        write_json(folder / run_folder.METRICS, metrics)  # last, as it marks the run as complete
        return metrics

    def _test(self, folder: Path, predictor: Predictor, task: Task, split: Split) -> dict[str, Any]:
        values, config = self.plan.labels.values, predictor.config
        val, test = (predictor.over(self.source.chunks(rows)) for rows in (split.val, split.test))
        if config.has_intervals:
            coverage = config.settings.training.coverage
            predictor.model.intervals.calibrate(val, values[split.val], coverage)
            write_bytes(folder / run_folder.WEIGHTS, weights_file(predictor.model))

        predicted, truth = predictor.columns(test), values[split.test]
        ids = pd.DataFrame({"id": [self.plan.data.ids[row] for row in split.test]})
        true = pd.DataFrame(task.true_values(truth)).add_suffix("_true")
        table = pd.concat([ids, predicted, true], axis=1)
        write_text(folder / run_folder.TEST_PREDICTIONS, csv_text(table))
        if self.is_kept:
            task.plot(folder, truth, predicted)
        metrics: dict[str, Any] = {
            "test": task.scores(truth, predicted),
            "val": task.scores(values[split.val], predictor.columns(val)),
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


def _metrics_if_whole(folder: Path) -> dict[str, Any] | None:
    """Of a finished run. One whose files are damaged is finished again, from its checkpoint."""
    try:
        StoredModel.read(folder)
        return read_metrics(folder)
    except InputError:
        return None


def _record_start(
    folder: Path,
    config: RunConfig,
    plan: Plan,
    split: Split,
    checkpoint: Checkpoint | None,
    ops: bytes | None,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    remove(folder / run_folder.METRICS)
    config.write(folder)
    if ops:
        write_bytes(folder / run_folder.OPS, ops)
    parts = {name: rows.tolist() for name, rows in split.parts().items()}
    write_json(folder / run_folder.SPLIT, parts, indent=None)
    if plan.labels.skipped:
        rows = [(row, plan.data.ids[row], problem) for row, problem in plan.labels.skipped.items()]
        table = pd.DataFrame(rows, columns=["row", "id", "problem"])
        write_text(folder / run_folder.SKIPPED, csv_text(table))
    if checkpoint:  # the run may have been stopped between the checkpoint and these files
        write_progress(folder, checkpoint.history, checkpoint.best_weights)
