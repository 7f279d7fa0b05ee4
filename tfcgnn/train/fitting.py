"""Training, from a job to its run folders. Every check comes before TensorFlow is loaded."""

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfcgnn.cpu_tuning import tune_tensorflow
from tfcgnn.data.groups import BY_STRUCTURE, SCAFFOLD
from tfcgnn.data.labels import Roles
from tfcgnn.data.reading import given_or_example
from tfcgnn.data.splits import Split
from tfcgnn.errors import InputError
from tfcgnn.readers.files import DEFAULT_ENCODING
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.readers.tables.table import key
from tfcgnn.runs.folder import REPORT, Destination
from tfcgnn.settings.resolve import Settings
from tfcgnn.train import same_experiment
from tfcgnn.train.folds import summarise_folds, write_out_of_fold
from tfcgnn.train.job import Job
from tfcgnn.train.messages import SILENT, Listener, caveats, scores_in_words
from tfcgnn.train.plan import Plan

if TYPE_CHECKING:
    from tfcgnn.runs.trained_model import TrainedModel
    from tfcgnn.train.loop.devices import Devices

PathLike = str | os.PathLike[str]


def fit(
    data: Any = None,
    *,
    out: PathLike | None = None,
    target: str | Sequence[str] = (),
    preset: str | None = None,
    model: Any = None,
    log_target: str | Sequence[str] = (),
    site_target: str | Sequence[str] = (),
    features: str | Sequence[str] = (),
    weights: str | None = None,
    group_by: str | None = None,
    example: bool = False,
    config: PathLike | None = None,
    fine_tune: PathLike | None = None,
    split: PathLike | Mapping[str, Any] | None = None,
    folds: int | None = None,
    fold: int | None = None,
    skip_invalid: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    id_column: str | None = None,
    structure_column: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    verbose: bool = True,
    **settings: Any,
) -> "TrainedModel":
    """Trains and tests a model as `tfcgnn-train` does, and returns it as `load` would.

    Every flag of the command is a keyword of the same name, with underscores. In a cluster, the
    workers other than the chief get None.

    Args:
        data: A DataFrame, the path of anything that the command takes, or what `read_data` gave.
        out: The run folder to write. Without one, nothing is kept on disk.
        target: The column or columns to learn. It is not needed if there is only one.
        preset: Where the settings start.
        model: A `tf.keras.Model` of your own, or a function that makes one, to train instead of
            the preset's. It maps a merged graph to a row for each graph, with a column for each
            target, or a logit for each class. It gets full graphs unless `quotient=True`, and
            learns standardised targets. An instance is left with the weights that it had.
        log_target: Targets that are learned as their logarithm.
        site_target: Targets that have a value for each site.
        features: Columns that the model takes beside the structure.
        weights: A column that says how much each row counts in training.
        group_by: `formula`, `system`, `scaffold` or a column, whose groups no split cuts through.
        split: A JSON file, or a dict, with the rows of `train`, `val` and `test`.
        verbose: Show the progress and the scores.
        **settings: Changes to the preset, such as `epochs=50`.
    """
    job = Job(
        data,
        Path(out or ""),
        settings | ({"preset": preset} if preset else {}),
        example=example,
        roles=Roles(
            as_names(target),
            as_names(log_target),
            as_names(site_target),
            as_names(features),
            weights,
            group_by,
        ),
        config=None if config is None else Path(config),
        fine_tune=None if fine_tune is None else os.fspath(fine_tune),
        split=split if split is None or isinstance(split, Mapping) else Path(split),
        folds=folds,
        fold=fold,
        skip_invalid=skip_invalid,
        resume=resume,
        overwrite=overwrite,
        options=TableOptions(encoding, id_column, structure_column),
        is_kept=out is not None,
    )
    return trained(job, model, Listener() if verbose else SILENT)


def as_names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def trained(job: Job, model: Any, listener: Listener) -> Any:
    tune_tensorflow()
    with contextlib.ExitStack() as stack:
        if not job.is_kept:
            if job.resume:
                raise InputError("there is nothing to resume without out=. Give the run's folder.")
            out = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            job = dataclasses.replace(job, out=out)
        if model is not None:
            from tfcgnn.train.own_model import OwnModel

            job = dataclasses.replace(job, model=stack.enter_context(OwnModel(model)))
        is_chief = train(job, listener)

        from tfcgnn.runs.trained_model import load

        return load(job.out.absolute()) if is_chief else None


def train(job: Job, listener: Listener) -> bool:
    """Gives whether this process wrote the run, which in a cluster only the chief does."""
    job = job.as_resumed()
    destination, base = job.destination(), job.base_model()
    data = given_or_example(job.data, job.example, job.options)
    data = data.for_features(job.roles.features)
    if key(job.roles.group_by or "") == SCAFFOLD:
        data = data.with_scaffolds()
    settings = job.settings_for(data, base)

    # Workers meet first: only then is the chief known, and a worker's failure seen by the others.
    devices = _connect(settings, job, listener) if settings.runtime.joins_cluster() else None
    is_chief = devices is None or devices.is_chief
    with destination.claimed() if is_chief else contextlib.nullcontext(destination) as destination:
        plan = job.plan(data, settings, base, listener.say)
        if is_chief:
            same_experiment.check_experiment(destination, plan)
        if plan.labels.roles.group_by in BY_STRUCTURE:  # TensorFlow reads the formulas
            devices = devices or _connect(settings, job, listener)
        splits = job.splits_of(plan, listener.say)
        plan.check_splits(splits)
        if is_chief:
            same_experiment.check_splits(destination, plan, splits)
        devices = devices or _connect(settings, job, listener)

        from tfcgnn.keras2 import resource_errors

        try:
            with resource_errors(), devices.watched():
                _carry_out(plan, splits, destination, devices, listener, job.is_kept)
        except (KeyboardInterrupt, OSError) as stop:
            if job.is_kept:
                stop.add_note(listener.how_to_resume)
            raise
    return is_chief


def _connect(settings: Settings[Any], job: Job, listener: Listener) -> "Devices":
    from tfcgnn.train.loop.devices import connect

    if job.model and job.model.instance is not None and settings.runtime.joins_cluster():
        raise InputError(
            "a cluster must meet before any model is made. Give model= a function that makes it."
        )
    devices = connect(settings.runtime)
    listener.say(f"Devices: {devices.description}.")
    chosen = settings.as_dict()
    has_batch_norm = any(chosen[name] for name in chosen if name.endswith("batch_norm"))
    if settings.runtime.xla and has_batch_norm and devices.replicas > 1:
        raise InputError("XLA cannot share batch statistics among replicas. Leave --xla out.")
    return devices


def _carry_out(
    plan: Plan,
    splits: list[Split],
    destination: Destination,
    devices: "Devices",
    listener: Listener,
    is_kept: bool,
) -> None:
    from tfcgnn.train.run import Runner

    runner = Runner(plan, devices, listener, is_kept)
    places = zip(destination.folders, destination.working_folders, splits, strict=True)
    for number, (folder, working, split) in enumerate(places):
        runner.agree_on(split)
        if devices.is_chief and number == 0:
            destination.prepare()
            if destination.is_staged:
                listener.say(f"The run in {destination.out} stays until this one is complete.")
        listener.say(
            f"Training {plan.model_name}"
            f"{f' in {folder}' * is_kept}: {len(split.train):,} training, "
            f"{len(split.val):,} validation and {len(split.test):,} test rows."
        )
        outcome = runner.run(working, split, destination.resume)
        if outcome.metrics:
            title = f"Test results, with epoch {outcome.metrics['best_epoch']}:"
            listener.report(scores_in_words(title, outcome.metrics))
            last = outcome.metrics
            if plan.folds and not (destination.is_staged and destination.keeps_other_folds):
                summarise_folds(working.parent)
        devices.from_chief(b"")  # a worker that left now would take the chief down with it
        if outcome.failure:
            raise InputError(outcome.failure)
    if devices.is_chief:
        destination.commit()
        if plan.folds:
            last = summary = summarise_folds(destination.out)
            write_out_of_fold(destination.out)
            title = f"Mean over the folds {', '.join(map(str, summary['folds']))}:"
            listener.report(scores_in_words(title, summary))
        if is_kept and (report := destination.folders[0] / REPORT).exists():
            listener.say(f"The report is {report}")
        for caveat in caveats(last, is_grouped=bool(plan.labels.roles.group_by)):
            listener.report(caveat)
