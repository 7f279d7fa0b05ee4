"""Which rows train, which choose the best epoch, and which give the test error."""

import dataclasses
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.readers.files import read_json

MATBENCH_SEED = 18012019
HELD_OUT_SHARE = 0.1
PARTS = ("train", "val", "test")


@dataclasses.dataclass(frozen=True)
class Split:
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    def parts(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in PARTS}

    def only(self, usable: np.ndarray) -> Self:
        """Without the rows for which `usable` is false."""
        kept = {name: rows[usable[rows]] for name, rows in self.parts().items()}
        for name, rows in kept.items():
            if not len(rows):
                raise InputError(
                    f"the split leaves no row with a target value in '{name}'. "
                    "Give more rows, or another split."
                )
        return type(self)(**kept)


@dataclasses.dataclass(frozen=True)
class Rule:
    """What a split goes by. Each array has an entry for every row, and groups come first."""

    seed: int
    strata: np.ndarray | None = None
    groups: np.ndarray | None = None

    def held_out(self, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The rest, and about `count` of the rows."""
        # RandomState, unlike Generator, promises the same numbers in every NumPy release.
        shuffled = np.random.RandomState(self.seed).permutation(rows)
        chosen = shuffled[:count]
        if self.groups is not None:
            chosen = rows[_in_whole_groups(self.groups[rows], count, self.seed)]
        elif self.strata is not None and len(rows):  # evenly spaced among the rows sorted by class
            by_class = shuffled[np.argsort(self.strata[shuffled], kind="stable")]
            chosen = by_class[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]
        return np.setdiff1d(rows, chosen), np.sort(chosen)


def _in_whole_groups(groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Groups at random, each taken if it brings their rows nearer to `count`; at least one."""
    names, sizes = np.unique(groups, return_counts=True)
    if len(names) < 2:
        raise InputError("there are too few groups to keep each on one side. Group more finely.")
    chosen, total = [], 0
    for group in np.random.RandomState(seed).permutation(len(names)).tolist():
        if 2 * total + sizes[group] < 2 * count:
            chosen.append(group)
            total += sizes[group]
    return np.isin(groups, names[chosen or [sizes.argmin()]])


def _group_folds(groups: np.ndarray, folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """From the largest, each group joins the fold that has the fewest rows."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if folds > len(sizes):
        raise InputError(f"--folds {folds} needs more groups than the {len(sizes)} that there are.")
    order = np.random.RandomState(MATBENCH_SEED).permutation(len(sizes))
    fold_of, totals = np.zeros(len(sizes), int), np.zeros(folds, int)
    for group in order[np.argsort(-sizes[order], kind="stable")].tolist():
        fold_of[group] = fold = totals.argmin()
        totals[fold] += sizes[group]
    tests = (fold_of[group_of] == fold for fold in range(folds))
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]


def _tenth(rows: np.ndarray) -> int:
    return max(1, round(HELD_OUT_SHARE * len(rows)))


def random_split(usable: np.ndarray, rule: Rule) -> Split:
    """80/10/10 of the rows for which `usable` is true, and of each stratum."""
    rows = np.flatnonzero(usable)
    rest, test = rule.held_out(rows, _tenth(rows))
    return Split(*rule.held_out(rest, _tenth(rows)), test)


def fold_splits(row_count: int, folds: int, rule: Rule) -> list[Split]:
    """Without groups, Matbench's test folds. The seed only picks the validation rows."""
    pairs = (
        _row_folds(row_count, folds, rule.strata)
        if rule.groups is None
        else _group_folds(rule.groups, folds)
    )
    return [Split(*rule.held_out(rest, _tenth(rest)), test) for rest, test in pairs]


def _row_folds(row_count: int, folds: int, strata: np.ndarray | None) -> Any:
    from sklearn.model_selection import KFold, StratifiedKFold  # slow to load

    most = row_count if strata is None else np.unique(strata, return_counts=True)[1].max()
    if folds > most:
        raise InputError(f"--folds {folds} needs more rows than there are. Use at most {most}.")
    splitter = KFold if strata is None else StratifiedKFold
    return splitter(folds, shuffle=True, random_state=MATBENCH_SEED).split(range(row_count), strata)


def validation_split(usable: np.ndarray, rule: Rule) -> Split:
    """90/10, for a caller who tests on rows of its own. The validation rows stand in for those."""
    rows = np.flatnonzero(usable)
    train, val = rule.held_out(rows, _tenth(rows))
    return Split(train, val, val)


def read_split(source: Path | Mapping[str, Any], row_count: int) -> Split:
    """From a JSON file, or from lists of rows by the part's name."""
    path = source if isinstance(source, Path) else "the split"
    content = (
        read_json(source)
        if isinstance(source, Path)
        else {name: np.asarray(rows).tolist() for name, rows in source.items()}
    )
    pairs = content.items() if isinstance(content, dict) else []
    lists = {name.strip().lower(): rows for name, rows in pairs}
    part_of: dict[int, str] = {}
    for name in PARTS:
        if not isinstance(lists.get(name), list) or not lists[name]:
            raise InputError(
                f"{path}: '{name}' is missing or empty. A split file is JSON with three lists of "
                'row numbers: {"train": [0, 1], "val": [2], "test": [3]}.'
            )
        for row in lists[name]:
            if type(row) is not int or not 0 <= row < row_count:
                raise InputError(
                    f"{path}: '{name}' holds {reprlib.repr(row)}, which is not a row number. "
                    f"Rows count from 0 to {row_count - 1}."
                )
            if row in part_of:
                raise InputError(
                    f"{path}: row {row} is in '{part_of[row]}' and again in '{name}'. "
                    "The parts must not overlap: list each row once."
                )
            part_of[row] = name
    return Split(*(np.array(lists[name]) for name in PARTS))
