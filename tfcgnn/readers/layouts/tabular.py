"""A table as a data set: which column has the ids, and where each row's structure is."""

import dataclasses
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tfcgnn.errors import InputError
from tfcgnn.readers.collection import Collection, Entry
from tfcgnn.readers.structures.folders import FileIndex, stem
from tfcgnn.readers.structures.formats import is_structure
from tfcgnn.readers.tables.number_text import is_missing
from tfcgnn.readers.tables.table import ID_NAMES, STRUCTURE_NAMES, Table, is_list, key
from tfcgnn.readers.tables.targets import column_named, numeric_columns

_SAMPLE_CELLS = 20


def from_table(table: Table, index: Callable[[], FileIndex], id_column: str | None) -> Collection:
    """`index` is only called for a table that holds no structures, as a folder can be large."""
    id_columns = _called(table, ID_NAMES)
    if id_column is not None:
        id_columns = [column_named(table, id_column, "the ids")]
    if (holder := _column_of_structures(table)) is not None:
        id_columns = [name for name in id_columns if name != holder]
        used = [*id_columns[:1], holder]
        entries = _entries_with_structures(table, next(iter(id_columns), None), holder)
    else:
        if id_column is None:
            id_columns += _called(table, STRUCTURE_NAMES)
        id_columns = id_columns or [_unnamed_ids(table, index())]
        used = [max(id_columns, key=lambda name: _files_found(table.columns[name], index()))]
        entries = [
            Entry(str(name), place, *index().find(str(name)))
            for name, place in zip(table.columns[used[0]], table.places, strict=True)
        ]
    used += [name for name in table.columns if key(name) == "id"]
    columns = {name: cells for name, cells in table.columns.items() if name not in used}
    return Collection(entries, dataclasses.replace(table, columns=columns))


def _called(table: Table, names: tuple[str, ...]) -> list[str]:
    by_key = {key(name): name for name in table.columns}
    return [by_key[name] for name in names if name in by_key]


def _files_found(column: list[Any], index: FileIndex) -> tuple[int, bool]:
    """Between columns that fit as well, file names win: a row counter can fit 0.cif, 1.cif too."""

    def leads_elsewhere(cell: str) -> bool:
        path = index.find(cell)[0] if stem(cell) != cell else None
        return isinstance(path, Path) and os.path.isfile(path)  # noqa: PTH113 (it never raises)

    found = [cell for cell in map(str, column) if index.matches(cell) or leads_elsewhere(cell)]
    return len(found), any(stem(cell) != cell for cell in found)


def _unnamed_ids(table: Table, index: FileIndex) -> str:
    """The first column, unless it is pandas' row counter or names no file while another does."""
    first, *others = table.columns

    def fit(name: str) -> tuple[int, bool]:
        return _files_found([*{*map(str, table.columns[name])}], index)

    if not others:
        return first
    if not fit(first)[0]:
        # Any whole number would fit files that are numbered, so values are never taken for ids.
        numeric = numeric_columns(table)
        texts = [
            name for name in others if name not in numeric or (not first and name == others[0])
        ]
        best = max(texts, key=fit, default=first)
        return best if 2 * fit(best)[0] > len(table.places) else first
    if first or not all(str(cell).isdecimal() for cell in table.columns[first]):
        return first
    if fit(first) == fit(others[0]) and table.columns[first] != table.columns[others[0]]:
        raise InputError(
            f"{table.origin}: both its first column and '{others[0]}' name structure files. "
            "Call the right one 'id'."
        )
    return max(first, others[0], key=fit)


def _holds_structures(cells: list[Any]) -> bool:
    sample = itertools.islice(itertools.filterfalse(is_missing, cells), _SAMPLE_CELLS)
    return any(not is_list(cell) and is_structure(cell) for cell in sample)


def _column_of_structures(table: Table) -> str | None:
    holders = [name for name, cells in table.columns.items() if _holds_structures(cells)]
    usual = [name for name in _called(table, STRUCTURE_NAMES) if name in holders]
    if len(candidates := usual[:1] or holders) > 1:
        raise InputError(
            f"{table.origin}: the columns {', '.join(candidates[:5])} all hold structures. "
            "Name the one to use 'structure'."
        )
    return next(iter(candidates), None)


def _entries_with_structures(table: Table, id_column: str | None, holder: str) -> list[Entry]:
    ids = range(len(table.places)) if id_column is None else table.columns[id_column]
    empty = InputError(f"the cell in column '{holder}' is empty. Fill it in, or remove the row.")
    return [
        Entry(str(name), place, empty if is_missing(cell) else cell)
        for name, place, cell in zip(ids, table.places, table.columns[holder], strict=True)
    ]
