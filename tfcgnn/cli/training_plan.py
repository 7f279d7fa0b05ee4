"""From the arguments of tfcgnn-train to what is to be trained, without TensorFlow."""

import argparse
import dataclasses
from typing import Any

import numpy as np

from tfcgnn.cli import data_source
from tfcgnn.cli.console import say
from tfcgnn.data import splits
from tfcgnn.data.dataset import build_dataset
from tfcgnn.data.prepared import Prepared
from tfcgnn.errors import InputError
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.tables.targets import choose_targets
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.folder import SKIPPED, SPLIT, Destination, runs_in
from tfcgnn.settings.resolve import Settings
from tfcgnn.train.base_model import Origin
from tfcgnn.train.plan import Plan

_MAX_FOLDS = 10_000


def adopt_earlier_run(arguments: argparse.Namespace) -> dict[str, Any]:
    """With --resume, fills in the arguments that were left out, and gives the run's settings."""
    if arguments.resume and arguments.overwrite:
        raise InputError("give either --resume or --overwrite.")
    if not (arguments.resume and (runs := runs_in(arguments.out))):
        return {}
    config = RunConfig.read(runs[0])
    arguments.target = arguments.target or config.target_names
    arguments.fine_tune = arguments.fine_tune or config.data.get("fine_tune")
    arguments.skip_invalid |= (runs[0] / SKIPPED).exists()
    if not (arguments.folds or arguments.split):
        arguments.folds = config.data.get("folds") if runs[0] != arguments.out else None
        if not arguments.folds and (runs[0] / SPLIT).exists():
            arguments.earlier_split = runs[0] / SPLIT
    return config.settings.as_dict()


def origin_of(arguments: argparse.Namespace) -> Origin | None:
    if not arguments.fine_tune:
        return None
    origin = Origin.read(arguments.fine_tune)
    if origin.folder.resolve() in [run.resolve() for run in runs_in(arguments.out)]:
        raise InputError(f"{origin.folder} is the model to fine-tune. Choose another --out.")
    return origin


def destination_of(arguments: argparse.Namespace) -> Destination:
    folds, fold = arguments.folds, arguments.fold
    destination = Destination(arguments.out, overwrite=arguments.overwrite, resume=arguments.resume)
    if folds is None:
        if fold is not None:
            raise InputError("--fold needs --folds, the number of folds.")
        return destination
    if arguments.split:
        raise InputError("give either --split or --folds.")
    if not 2 <= folds <= _MAX_FOLDS:
        raise InputError(f"--folds must be from 2 to {_MAX_FOLDS:,}.")
    if fold is None:
        return dataclasses.replace(destination, folds=list(range(folds)))
    if not 0 <= fold < folds:
        raise InputError(f"--fold counts from 0, so it must be from 0 to {folds - 1}.")
    return dataclasses.replace(destination, folds=[fold], keeps_other_folds=True)


def plan_of(
    arguments: argparse.Namespace,
    settings: Settings[Any],
    prepared: Prepared | None,
    origin: Origin | None,
) -> tuple[Plan, splits.Split | None]:
    """Reads the data. The split is that of --split, which is checked before the long part."""
    if origin:
        origin.check_settings(settings)
    elif settings.training.freeze_body:
        raise InputError("--freeze-body needs --fine-tune, the model whose body to keep.")
    stored = prepared or (origin.config if origin else None)
    recipe = GraphRecipe(settings, stored.radii) if stored else GraphRecipe(settings)
    if prepared:
        _check_graph_settings(arguments, prepared.settings, settings)
    data = prepared or data_source.collection_of(arguments, settings)
    labels = [data.class_column] if data.class_column else []
    targets = choose_targets(data.table, arguments.target or labels)
    task, rows = settings.training.task, len(data.table.places)
    given = splits.read_split(arguments.split, rows) if arguments.split else None
    dataset = build_dataset(
        data,
        targets,
        data_source.builder_for(recipe),
        classify=targets == labels if task == "auto" else task == "classification",
        skip_invalid=arguments.skip_invalid,
    )
    say(f"Read {rows:,} rows, to learn {', '.join(targets)}.")
    if dataset.skipped:
        say(f"Left out {len(dataset.skipped):,} faulty rows, which {SKIPPED} lists.")
    if unlabelled := rows - dataset.usable.sum() - len(dataset.skipped):
        say(f"Left out {unlabelled:,} rows without a value.")
    source = "example" if arguments.example else str(arguments.data)
    return Plan(dataset, settings, recipe.radii, source, arguments.folds, origin), given


def _check_graph_settings(
    arguments: argparse.Namespace, prepared: Settings[Any], wanted: Settings[Any]
) -> None:
    theirs, ours = prepared.of_graphs(), wanted.of_graphs()
    if theirs == ours:
        return
    difference = f"for {prepared.preset}, not {wanted.preset}"
    if theirs.keys() == ours.keys():
        name = next(name for name in ours if theirs[name] != ours[name])
        difference = f"with {name} = {theirs[name]}, not {ours[name]}"
    raise InputError(
        f"{arguments.data} was prepared {difference}. Use the same, or run tfcgnn-prepare again."
    )


def splits_of(
    arguments: argparse.Namespace, plan: Plan, given: splits.Split | None, folds: list[int] | None
) -> list[splits.Split]:
    dataset, seed = plan.dataset, plan.settings.training.seed
    strata = np.nan_to_num(dataset.values[:, 0], nan=-1) if any(dataset.classes) else None
    if folds is not None:
        every_fold = splits.fold_splits(len(dataset.ids), arguments.folds, seed, strata)
        chosen = [every_fold[index] for index in folds]
    elif given:
        chosen = [given]
    elif earlier := getattr(arguments, "earlier_split", None):
        chosen = [splits.read_split(earlier, len(dataset.ids))]
    else:
        chosen = [splits.random_split(dataset.usable, seed, strata)]
        if arguments.data and (arguments.data / SPLIT).is_file():
            say(f"The split is random. To use the data's own, add --split {arguments.data / SPLIT}")
    return [split.only(dataset.usable) for split in chosen]
