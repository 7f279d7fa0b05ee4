"""Columns that a model takes beside the structure, such as a temperature or a functional."""

import collections
import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from tfcgnn.errors import InputError, listed, warn
from tfcgnn.readers.tables.table import Table
from tfcgnn.readers.tables.targets import column_named, numbers_in, numeric_columns

MAX_CATEGORIES = 1000
Faults = dict[int, str]


@dataclasses.dataclass(frozen=True)
class Feature:
    name: str
    categories: list[str]  # empty for a number, which has the rest
    mean: float = 0.0
    scale: float = 1.0
    lowest: float = 0.0
    highest: float = 0.0

    @property
    def size(self) -> int:
        return len(self.categories) or 1

    @property
    def input_name(self) -> str:
        """As a SavedModel's signature can spell it."""
        name = re.sub(r"[^a-z0-9]+", "_", self.name.lower()).strip("_")
        return name if name[:1].isalpha() else f"feature_{name}"

    @property
    def example(self) -> np.ndarray:
        return _array(self, [self.categories[0] if self.categories else self.mean])


def features_in(table: Table, names: Sequence[str]) -> list[Feature]:
    """From all rows, so that every fold and every part of a split encodes them alike."""
    columns = dict.fromkeys(column_named(table, name, "a feature") for name in names)
    numeric = numeric_columns(
        dataclasses.replace(table, columns={n: table.columns[n] for n in columns})
    )
    features = [(_number if name in numeric else _category)(table, name) for name in columns]
    taken = ["id", "site", "element", "lattice", "frac_coords", "atomic_numbers", "num_atoms"]
    for feature in features:
        if feature.input_name in taken:
            raise InputError(
                f"{table.origin}: a feature cannot be served as '{feature.input_name}', "
                f"which is taken. Rename the column '{feature.name}'."
            )
        taken.append(feature.input_name)
    return features


def _number(table: Table, name: str) -> Feature:
    values = numbers_in(table, name, warns_of_outliers=False)[0]
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    scale = float(np.nanstd(values)) if high > low else 1.0
    return Feature(name, [], float(np.nanmean(values)), scale, low, high)


def _category(table: Table, name: str) -> Feature:
    spellings: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for cell in filter(None, map(str, table.columns[name])):
        spellings[cell.casefold()][cell] += 1
    if not 0 < len(spellings) <= MAX_CATEGORIES:
        raise InputError(
            f"{table.origin}: the feature '{name}' has {len(spellings):,} different values. "
            f"Give numbers, or 1 to {MAX_CATEGORIES:,} categories."
        )
    if 2 * sum(bool(re.match(r"[+-]?\.?\d", text)) for text in spellings) > len(spellings):
        warn(f"{table.origin}: '{name}' is taken as categories. If it is a number, drop its unit.")
    return Feature(name, sorted(counts.most_common(1)[0][0] for counts in spellings.values()))


def values_of(table: Table, features: Sequence[Feature]) -> tuple[dict[str, np.ndarray], Faults]:
    """Each feature's float32 or bytes for every row. A faulty row has an example in its place."""
    values: dict[str, np.ndarray] = {}
    faults: Faults = {}
    for feature in features:
        cells, own = (_categories if feature.categories else _numbers)(table, feature)
        values[feature.name] = column = _array(feature, cells)
        column[list(own)] = feature.example
        faults |= own
    return values, faults


def _array(feature: Feature, cells: Sequence[object] | np.ndarray) -> np.ndarray:
    if feature.categories:
        return np.array([str(cell).encode() for cell in cells], object)
    return np.array(cells, np.float32)


def _empty(table: Table, row: int, feature: Feature) -> str:
    return f"{table.places[row]}: the feature '{feature.name}' is empty. Fill it in."


def _numbers(table: Table, feature: Feature) -> tuple[np.ndarray, Faults]:
    name = column_named(table, feature.name, "a feature")
    values, faults = numbers_in(table, name, warns_of_outliers=False)
    empty = {row: _empty(table, row, feature) for row in np.flatnonzero(np.isnan(values)).tolist()}
    if len(outside := np.flatnonzero((values < feature.lowest) | (values > feature.highest))):
        warn(
            f"{table.places[outside[0]]}: '{feature.name}' is {values[outside[0]]:g}, and training "
            f"only had {feature.lowest:g} to {feature.highest:g}. Rows outside: {len(outside):,}."
        )
    return values, empty | faults


def _categories(table: Table, feature: Feature) -> tuple[list[str], Faults]:
    known = {category.casefold(): category for category in feature.categories}
    cells = [*map(str, table.columns[column_named(table, feature.name, "a feature")])]
    faults = {
        row: f"{table.places[row]}: '{cell[:40]}' is not a category of '{feature.name}'. "
        f"Use one of {listed(feature.categories, 10)}."
        if cell
        else _empty(table, row, feature)
        for row, cell in enumerate(cells)
        if cell.casefold() not in known
    }
    return [known.get(cell.casefold(), "") for cell in cells], faults
