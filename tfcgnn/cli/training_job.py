"""The steps of tfcgnn-train. Every check comes before TensorFlow is loaded."""

import argparse
import dataclasses
from typing import Any

import numpy as np

from tfcgnn.cli.console import say
from tfcgnn.cli.setting_flags import given_settings
from tfcgnn.data import splits
from tfcgnn.errors import InputError
from tfcgnn.graphs.recipe import GraphRecipe
from tfcgnn.readers import files
from tfcgnn.readers.config_file import read_config_file
from tfcgnn.readers.dataset import Dataset, build_dataset
from tfcgnn.readers.example import load_example
from tfcgnn.readers.layouts import TableOptions, read_collection
from tfcgnn.readers.targets import choose_targets
from tfcgnn.readers.tu_layout import is_tu_folder
from tfcgnn.settings.presets import CGNN_PRESETS, DEFAULT_PRESET_FOR_GRAPHS
from tfcgnn.settings.resolve import Settings, resolve
from tfcgnn.train import plan
from tfcgnn.train.folds import summarise_folds
from tfcgnn.train.run_folder import SKIPPED, SPLIT, Destination

_MAX_FOLDS = 10_000
_MEASURES = {"mae": "MAE", "rmse": "RMSE", "accuracy": "accuracy", "roc_auc": "ROC AUC"}


def run_training(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    destination = _destination(arguments)
    destination.check()
    dataset, chosen = _read(arguments, settings, destination)

    digests = [plan.graph_digest(graph) for graph in dataset.graphs]
    plan.warn_of_shared_graphs(dataset, digests, chosen[0])
    data = {
        "source": "example" if arguments.example else str(arguments.data),
        "rows": len(dataset.ids),
        "folds": arguments.folds,
        "fingerprint": plan.fingerprint(dataset, digests),
    }
    configs = [plan.configure(dataset, split, settings, data) for split in chosen]
    destination.check_other_folds(configs[0].settings.as_dict(), data)

    from tfcgnn.train.fit import train

    destination.prepare()
    for folder, config, split in zip(destination.folders, configs, chosen, strict=True):
        say(
            f"Training {settings.preset} in {folder}: {len(split.train):,} training, "
            f"{len(split.val):,} validation and {len(split.test):,} test rows."
        )
        outcome = train(folder, config, dataset, split)
        _report(f"Test results, with epoch {outcome.metrics['best_epoch']}:", outcome.metrics)
        summary = summarise_folds(destination.out) if arguments.folds else None
        if outcome.failure:
            raise InputError(outcome.failure)
    if summary:
        _report(f"Mean over the folds {', '.join(map(str, summary['folds']))}:", summary)
    say(f"Next: tfcgnn-predict {destination.folders[0]} INPUT ...")
    return 0


def _settings(arguments: argparse.Namespace) -> Settings[Any]:
    flags = given_settings(arguments)
    is_tu = arguments.data and is_tu_folder(arguments.data)
    changes: dict[str, Any] = {"preset": DEFAULT_PRESET_FOR_GRAPHS} if is_tu else {}
    if arguments.config is not None:
        changes |= read_config_file(arguments.config)
        with files.located(arguments.config):  # so that a fault of the file is reported as one
            resolve(changes | {name: flags[name] for name in flags.keys() & {"preset"}})
    return resolve(changes | flags)


def _destination(arguments: argparse.Namespace) -> Destination:
    folds, fold = arguments.folds, arguments.fold
    if arguments.example == (arguments.data is not None):
        raise InputError("give either DATA or --example. DATA goes before --target.")
    destination = Destination(arguments.out, overwrite=arguments.overwrite)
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


def _read(
    arguments: argparse.Namespace, settings: Settings[Any], destination: Destination
) -> tuple[Dataset, list[splits.Split]]:
    collection = read_collection(
        load_example() if arguments.example else arguments.data,
        TableOptions(arguments.encoding, arguments.id_column),
    )
    if settings.preset in CGNN_PRESETS and not collection.node_kind.is_crystal:
        raise InputError(
            f"{arguments.data}: {settings.preset} is for crystals. "
            f"Use a k-GNN, such as --preset {DEFAULT_PRESET_FOR_GRAPHS}."
        )
    labels = [collection.class_column] if collection.class_column else []
    targets = choose_targets(collection.table, arguments.target or labels)
    task = settings.training.task
    classify = targets == labels if task == "auto" else task == "classification"
    rows, seed = len(collection.entries), settings.training.seed
    given = splits.read_split(arguments.split, rows) if arguments.split else None
    dataset = build_dataset(
        collection,
        targets,
        GraphRecipe(settings),
        classify=classify,
        skip_invalid=arguments.skip_invalid,
    )
    usable = dataset.usable
    strata = np.nan_to_num(dataset.values[:, 0], nan=-1) if classify else None
    say(f"Read {rows:,} rows, to learn {', '.join(targets)}.")
    if dataset.skipped:
        say(f"Left out {len(dataset.skipped):,} faulty rows, which {SKIPPED} lists.")
    if unlabelled := rows - usable.sum() - len(dataset.skipped):
        say(f"Left out {unlabelled:,} rows without a value.")

    if destination.folds is not None:
        folds = splits.fold_splits(rows, arguments.folds, seed, strata)
        chosen = [folds[index] for index in destination.folds]
    else:
        chosen = [given or splits.random_split(usable, seed, strata)]
        if not given and arguments.data and (arguments.data / SPLIT).is_file():
            say(f"The split is random. To use the data's own, add --split {arguments.data / SPLIT}")
    return dataset, [split.only(usable) for split in chosen]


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
