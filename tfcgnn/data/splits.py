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


def _held_out(
    rows: np.ndarray, count: int, seed: int, strata: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    # RandomState, unlike Generator, promises the same numbers in every NumPy release.
    shuffled = np.random.RandomState(seed).permutation(rows)
    chosen = shuffled[:count]
    if strata is not None and len(rows):  # evenly spaced among the rows sorted by class
        by_class = shuffled[np.argsort(strata[shuffled], kind="stable")]
        chosen = by_class[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]
    return np.setdiff1d(rows, chosen), np.sort(chosen)


def _tenth(rows: np.ndarray) -> int:
    return max(1, round(HELD_OUT_SHARE * len(rows)))


def random_split(usable: np.ndarray, seed: int, strata: np.ndarray | None = None) -> Split:
    """80/10/10 of the rows for which `usable` is true, and of each class in `strata`."""
    rows = np.flatnonzero(usable)
    rest, test = _held_out(rows, _tenth(rows), seed, strata)
    return Split(*_held_out(rest, _tenth(rows), seed, strata), test)


def fold_splits(
    row_count: int, folds: int, seed: int, strata: np.ndarray | None = None
) -> list[Split]:
    """Matbench's test folds, whatever the seed, which only picks the validation rows."""
    from sklearn.model_selection import KFold, StratifiedKFold  # slow to load

    most = row_count if strata is None else np.unique(strata, return_counts=True)[1].max()
    if folds > most:
        raise InputError(f"--folds {folds} needs more rows than there are. Use at most {most}.")
    splitter = KFold if strata is None else StratifiedKFold
    pairs = splitter(folds, shuffle=True, random_state=MATBENCH_SEED).split(
        range(row_count), strata
    )
    return [Split(*_held_out(rest, _tenth(rest), seed, strata), test) for rest, test in pairs]


def validation_split(rows: np.ndarray, seed: int, strata: np.ndarray | None = None) -> Split:
    """90/10, for a caller who tests on rows of its own. The validation rows stand in for those."""
    train, val = _held_out(rows, _tenth(rows), seed, strata)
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
