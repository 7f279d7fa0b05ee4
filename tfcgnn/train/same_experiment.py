"""A run may only be resumed, or get another fold beside it, as the same experiment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.data.splits import Split, read_split
from tfcgnn.errors import InputError
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.folder import SPLIT, Destination
from tfcgnn.train.plan import FULL_GRAPHS, LOCAL_FACTS, Plan

_OF_LENGTH = ("epochs", "patience")  # which a resumed run may change
_DATA = {
    "graphs": "other structures or graphs",
    FULL_GRAPHS: "other structures or graphs",
    "values": "other target values",
    "other_columns": "other features, weights, groups or site values",
    "first_weights": "another model to fine-tune",
}


def check_experiment(destination: Destination, plan: Plan) -> None:
    for folder in destination.kept_runs:
        stored = RunConfig.read(folder)
        ignored = [*LOCAL_FACTS, *(_OF_LENGTH * destination.resume)]
        # Without it, a run knows its full graphs only in an order of edges that rounding decided.
        ignored += [FULL_GRAPHS] * (FULL_GRAPHS not in stored.data)
        theirs = {**stored.settings.as_dict(), **stored.data, "targets": stored.target_names}
        ours = {**plan.settings.as_dict(), **plan.facts, "targets": plan.labels.names}
        found = _differences(theirs, {name: ours[name] for name in ours if name not in ignored})
        if found:
            raise _refusal(folder, "; ".join(found[:5]), destination)


def check_splits(destination: Destination, plan: Plan, splits: list[Split]) -> None:
    for folder, split in zip(destination.working_folders, splits, strict=True):
        if destination.resume and (folder / SPLIT).exists():
            stored = read_split(folder / SPLIT, len(plan.data)).parts()
            if not all(np.array_equal(rows, stored[name]) for name, rows in split.parts().items()):
                raise _refusal(folder, "another split", destination)


def _refusal(folder: Path, difference: str, destination: Destination) -> InputError:
    result = "it cannot be resumed" if destination.resume else "the folds would not match"
    return InputError(
        f"{folder} was trained with {difference}, so {result}. "
        "Use the same, or choose another --out."
    )


def _differences(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> list[str]:
    names = [name for name in ours if theirs.get(name) != ours[name]]
    if "preset" in names:  # which explains the other settings
        names = ["preset"]
    plain = [
        f"{name} = {theirs.get(name)}, not {ours[name]}" for name in names if name not in _DATA
    ]
    return plain or [_DATA[name] for name in names]
