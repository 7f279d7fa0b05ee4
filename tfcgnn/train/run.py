"""One run: fit, test, and write the run folder."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from tfcgnn.data.labels import Labels
from tfcgnn.data.splits import Split
from tfcgnn.data.survey import survey
from tfcgnn.errors import InputError
from tfcgnn.runs import folder as run_folder
from tfcgnn.runs.checkpoints import Checkpoint, last_checkpoint
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.predictor import Predictor
from tfcgnn.runs.stored import StoredModel, read_metrics
from tfcgnn.runs.weights import named_weights
from tfcgnn.storage import csv_text, remove, write_bytes, write_json, write_text
from tfcgnn.train.assessment import Assessment
from tfcgnn.train.loop.devices import Devices
from tfcgnn.train.loop.epochs import feed_of, run_epochs, seeded
from tfcgnn.train.loop.history import History, Task
from tfcgnn.train.loop.recorder import write_progress
from tfcgnn.train.messages import Listener
from tfcgnn.train.plan import Plan
from tfcgnn.train.report import write_report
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

    def run(self, folder: Path, split: Split, resume: bool) -> Outcome:
        plan, is_chief = self.plan, self.devices.is_chief
        checkpoint = self._shared_start(folder, resume)
        found = survey(plan.source.chunks(split.train), plan.recipe.family)
        config = plan.config(split, found.vocabulary, found.atom_counts)
        history = _history(config, plan.labels, split, checkpoint)
        if history.has_ended and (metrics := _metrics_if_whole(folder)):
            self.listener.say("It had finished already.")
            return Outcome(metrics if is_chief else None, None)

        ops = self._own_ops(config, checkpoint)
        if is_chief:
            _record_start(folder, config, plan, split, checkpoint, ops)
        if not history.has_ended:
            feed = feed_of(plan, found, self.devices)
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
        predictor = Predictor([StoredModel.read(folder)])
        assessment = Assessment(self.plan, split, predictor, history)
        metrics = assessment.metrics() | {"best_epoch": best_epoch}
        assessment.write_tables(folder)
        if self.is_kept:
            metrics |= assessment.comparisons()
            assessment.write_plots(folder, best_epoch)
            write_report(folder, assessment, metrics)
            predictor.export(folder / run_folder.SERVING, is_the_runs=True)
        write_json(folder / run_folder.METRICS, metrics)  # last, as it marks the run as complete
        return metrics


def _history(
    config: RunConfig, labels: Labels, split: Split, checkpoint: Checkpoint | None
) -> History:
    settings, values = config.settings.training, labels.counted(split.train)
    task: Task = (
        Classification(config.targets, settings, values)
        if any(labels.classes)
        else Regression(config.targets, settings, values)
    )
    site_task = None
    if labels.sites:
        site_task = Regression(config.site_targets, settings, labels.counted_on_sites(split.train))
    return History(settings, task, site_task, checkpoint.history if checkpoint else [])


def _metrics_if_whole(folder: Path) -> dict[str, Any] | None:
    """Of a finished run. One whose files are damaged is finished again, from its checkpoint."""
    try:
        stored = StoredModel.read(folder)
        lacks_calibration = stored.config.settings.training.intervals and not stored.calibration
        return None if lacks_calibration else read_metrics(folder)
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
    remove(folder / run_folder.CALIBRATION)  # which is of other weights than those to come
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
