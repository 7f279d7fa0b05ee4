"""Which rows train, which choose the best epoch, and which give the test error."""

import dataclasses
import reprlib
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.model_selection import KFold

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


def _held_out(rows: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    # RandomState, unlike Generator, promises the same numbers in every NumPy release.
    shuffled = np.random.RandomState(seed).permutation(rows)
    return np.sort(shuffled[count:]), np.sort(shuffled[:count])


def _tenth(rows: np.ndarray) -> int:
    return max(1, round(HELD_OUT_SHARE * len(rows)))


def random_split(usable: np.ndarray, seed: int) -> Split:
    """80/10/10 of the rows for which `usable` is true."""
    rows = np.flatnonzero(usable)
    rest, test = _held_out(rows, _tenth(rows), seed)
    return Split(*_held_out(rest, _tenth(rows), seed), test)


def fold_splits(row_count: int, folds: int, seed: int) -> list[Split]:
    """Matbench's test folds, whatever the seed, which only picks the validation rows."""
    if not 2 <= folds <= row_count:
        raise InputError(f"--folds {folds} is not possible. Use 2 to {row_count} folds.")
    splitter = KFold(folds, shuffle=True, random_state=MATBENCH_SEED)
    return [
        Split(*_held_out(rest, _tenth(rest), seed), test)
        for rest, test in splitter.split(np.arange(row_count))
    ]


def read_split(path: Path, row_count: int) -> Split:
    content = read_json(path)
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
