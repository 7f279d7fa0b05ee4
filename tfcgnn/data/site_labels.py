"""Targets that have a value for each site."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcgnn.data.dataset import DataSet
from tfcgnn.errors import InputError, listed
from tfcgnn.graphs.indexing import ranges, row_starts
from tfcgnn.readers.site_values import numbers_per_site, site_properties
from tfcgnn.readers.tables.table import key


@dataclasses.dataclass(frozen=True)
class SiteLabels:
    """All rows' sites, one after the other and each row's in the order of its file."""

    names: list[str]
    counts: np.ndarray  # of each row
    node_of_site: np.ndarray  # within its own graph
    values: np.ndarray  # [sites, targets], with NaN for a missing one

    @functools.cached_property
    def row_of_site(self) -> np.ndarray:
        return np.arange(len(self.counts)).repeat(self.counts)

    @property
    def has_any(self) -> np.ndarray:
        filled = ~np.isnan(self.values).all(axis=1)
        return np.bincount(self.row_of_site, filled, len(self.counts)) > 0

    def sites_of(self, rows: np.ndarray) -> np.ndarray:
        return ranges(row_starts(self.counts)[rows], self.counts[rows])

    def without(self, rows: Sequence[int]) -> "SiteLabels":
        is_dropped = np.isin(self.row_of_site, rows)[:, None]
        return dataclasses.replace(self, values=np.where(is_dropped, np.nan, self.values))


def site_columns(data: DataSet) -> dict[str, list[Any]]:
    """The structures' own values for their sites, as columns."""
    rows = [] if data.prepared else list(site_properties(data.entries))
    names = dict.fromkeys(name for row in rows for name in sorted(row))
    return {name: [row.get(name) for row in rows] for name in names}


def as_text(column: Sequence[Any]) -> list[str] | None:
    """A column of lists as prepared data stores it. None, if it does not hold numbers for sites."""
    with contextlib.suppress(InputError):
        lists = map(numbers_per_site, column)
        return ["" if values is None else json.dumps(values.tolist()) for values in lists]
    return None


def chosen_columns(data: DataSet, names: Sequence[str]) -> dict[str, list[Any]]:
    """A column of the table comes before a property of the structures."""
    columns = dict(data.cells.columns)
    if not {*map(key, names)} <= {*map(key, columns)}:
        columns = site_columns(data) | columns
    by_key = {key(name): name for name in columns}
    if missing := [name for name in names if key(name) not in by_key]:
        raise InputError(
            f"{data.name}: no column, array or site property is named '{missing[0]}'. "
            f"There are: {listed(list(columns), 20) or 'none'}."
        )
    return {by_key[key(name)]: columns[by_key[key(name)]] for name in names}


def site_labels(
    columns: dict[str, list[Any]], node_of_site: Sequence[np.ndarray], places: Sequence[str]
) -> tuple[SiteLabels, dict[int, str]]:
    """Also what is wrong with which rows. A row without a graph has no sites."""
    counts = np.array([*map(len, node_of_site)])
    values, faults = np.full((counts.sum(), len(columns)), np.nan), {}
    for index, (name, cells) in enumerate(columns.items()):
        for row, (cell, start, count) in enumerate(
            zip(cells, row_starts(counts), counts, strict=True)
        ):
            try:
                if count and (own := numbers_per_site(cell)) is not None:
                    if len(own) != count:
                        raise InputError(
                            f"it has {len(own)} values, but the structure has {count} sites. Give "
                            "one for each site that tfcgnn-inspect lists, and NaN where unknown."
                        )
                    values[start : start + count, index] = own
            except InputError as error:
                faults[row] = f"{places[row]}, '{name}': {error}"
    return SiteLabels(list(columns), counts, np.concatenate(node_of_site), values), faults
