"""The steps of tfcgnn-train. Except in a cluster, every check comes before TensorFlow is loaded."""

import argparse
import shlex
from typing import TYPE_CHECKING, Any

from tfcgnn.cli import console, data_source, training_plan
from tfcgnn.cli.console import say
from tfcgnn.data.prepared import is_prepared, read_prepared
from tfcgnn.data.splits import Split
from tfcgnn.errors import InputError
from tfcgnn.runs.folder import Destination
from tfcgnn.settings.resolve import Settings
from tfcgnn.train import same_experiment as continuity
from tfcgnn.train.folds import summarise_folds
from tfcgnn.train.plan import Plan

if TYPE_CHECKING:
    from tfcgnn.train.loop.devices import Devices

_MEASURES = {
    "mae": "MAE",
    "rmse": "RMSE",
    "accuracy": "accuracy",
    "roc_auc": "ROC AUC",
    "coverage": "share within the intervals",
}


def run_training(arguments: argparse.Namespace) -> int:
    data_source.check_one_source(arguments)
    earlier = training_plan.adopt_earlier_run(arguments)
    is_ready = arguments.data and is_prepared(arguments.data)
    prepared = read_prepared(arguments.data) if is_ready else None
    origin = training_plan.origin_of(arguments)
    stored = earlier or (origin.settings if origin else {})
    stored = stored or (prepared.settings.of_preset_and_graphs() if prepared else {})
    settings = data_source.settings_of(arguments, stored)
    destination = training_plan.destination_of(arguments)

    # Workers meet first: only then is the chief known, and a worker's failure seen by the others.
    devices = _connect(settings) if settings.runtime.joins_cluster() else None
    is_chief = devices is None or devices.is_chief
    if is_chief:
        destination.check()
    plan, given = training_plan.plan_of(arguments, settings, prepared, origin)
    del prepared  # its table can be large
    if is_chief:
        continuity.check_experiment(destination, plan)
    splits = training_plan.splits_of(arguments, plan, given, destination.folds)
    plan.check(splits)
    if is_chief:
        continuity.check_splits(destination, plan, splits)

    devices = devices or _connect(settings)
    try:
        with console.resource_errors(), devices.watched():
            _train(plan, splits, destination, devices, arguments.resume)
    except (KeyboardInterrupt, OSError) as stop:
        command = [word for word in arguments.typed if word not in ("--overwrite", "--resume")]
        stop.add_note(f"To go on after the last finished epoch:\n  {shlex.join(command)} --resume")
        raise
    return 0


def _connect(settings: Settings[Any]) -> "Devices":
    from tfcgnn.train.loop.devices import connect

    devices = connect(settings.runtime)
    say(f"Devices: {devices.description}.")
    chosen = settings.as_dict()
    has_batch_norm = any(chosen[name] for name in chosen if name.endswith("batch_norm"))
    if settings.runtime.xla and has_batch_norm and devices.replicas > 1:
        raise InputError("XLA cannot share batch statistics among replicas. Leave --xla out.")
    return devices


def _train(
    plan: Plan, splits: list[Split], destination: Destination, devices: "Devices", resume: bool
) -> None:
    from tfcgnn.data.sources import GraphSource
    from tfcgnn.train.run import Runner

    runner = Runner(plan, GraphSource(plan.dataset, plan.settings), devices, say)
    summary = None
    for folder, split in zip(destination.folders, splits, strict=True):
        runner.agree_on(split)
        if devices.is_chief and folder == destination.folders[0]:
            destination.prepare()
        say(
            f"Training {plan.settings.preset} in {folder}: {len(split.train):,} training, "
            f"{len(split.val):,} validation and {len(split.test):,} test rows."
        )
        outcome = runner.run(folder, split, resume)
        if outcome.metrics:
            _report(f"Test results, with epoch {outcome.metrics['best_epoch']}:", outcome.metrics)
            summary = summarise_folds(destination.out) if plan.folds else None
        devices.from_chief(b"")  # a worker that left now would take the chief down with it
        if outcome.failure:
            raise InputError(outcome.failure)
    if summary:
        _report(f"Mean over the folds {', '.join(map(str, summary['folds']))}:", summary)
    if devices.is_chief:
        say(f"Next: tfcgnn-predict {shlex.quote(str(destination.folders[0]))} INPUT ...")


def _report(title: str, metrics: dict[str, Any]) -> None:
    def listed(scores: dict[str, float | None]) -> str:
        known = [
            f"{_MEASURES[name]} {value:.4g}" for name, value in scores.items() if value is not None
        ]
        return ", ".join(known) or "no test row has a value"

    print(title)
    for target, scores in metrics["test"].items():
        guess = "mean" if "mae" in scores else "commonest class"
        baseline = f"always guessing the {guess}: {listed(metrics['baseline'][target])}"
        print(f"  {target}: {listed(scores)}  ({baseline})", flush=True)
