"""A table as a data set: which column has the ids, and where each row's structure is."""

import dataclasses
import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tfcgnn.errors import InputError
from tfcgnn.readers.collection import Collection, Entry
from tfcgnn.readers.files import DEFAULT_ENCODING
from tfcgnn.readers.molecules.sources import is_smiles
from tfcgnn.readers.node_kind import MOLECULES, kind_of
from tfcgnn.readers.structures.folders import FileIndex, stem
from tfcgnn.readers.structures.formats import is_structure
from tfcgnn.readers.tables.number_text import is_missing, is_number
from tfcgnn.readers.tables.table import ID_NAMES, SMILES_NAMES, STRUCTURE_NAMES, Table, is_list, key
from tfcgnn.readers.tables.targets import column_named, numeric_columns

_SAMPLE_CELLS = 20
_SHARE_OF_SMILES = 0.75


@dataclasses.dataclass(frozen=True)
class TableOptions:
    encoding: str = DEFAULT_ENCODING
    id_column: str | None = None
    structure_column: str | None = None


def from_table(table: Table, index: Callable[[], FileIndex], options: TableOptions) -> Collection:
    """`index` is only called for a table that holds no structures, as a folder can be large."""
    id_columns, chosen = _called(table, ID_NAMES), None
    if options.id_column is not None:
        id_columns = [column_named(table, options.id_column, "the ids")]
    if options.structure_column is not None:
        chosen = column_named(table, options.structure_column, "the structures")
    candidates = [chosen] if chosen is not None else list(table.columns)
    holder, kind = _column_of_structures(table, candidates), None
    if holder is None:
        named = id_columns + _called(table, STRUCTURE_NAMES) * (options.id_column is None)
        named = [chosen] if chosen is not None else named or [_unnamed_ids(table, index())]
        fits = {name: _files_found(table.columns[name], index()) for name in named}
        best = max(named, key=fits.__getitem__)
        if not _names_files(table.columns[best], fits[best][0], index()):  # MOFs have SMILES too
            holder, kind = _column_of_smiles(table, candidates, index()), MOLECULES
        if holder is not None and options.id_column is None:  # names are optional there
            id_columns = [name for name in id_columns if tells_rows_apart(table.columns[name])]
    if holder is not None:
        id_columns = [name for name in id_columns if name != holder]
        used = [*id_columns[:1], holder]
        entries = _entries_with_structures(table, used[0] if kind or id_columns else None, holder)
    else:
        used, kind = [best], None
        entries = [
            Entry(str(name), place, *index().find(str(name)))
            for name, place in zip(table.columns[best], table.places, strict=True)
        ]
    used += [name for name in table.columns if key(name) == "id"]
    columns = {name: cells for name, cells in table.columns.items() if name not in used}
    kind = kind or kind_of(entry.source for entry in entries)
    return Collection(entries, dataclasses.replace(table, columns=columns), kind)


def tells_rows_apart(cells: list[Any]) -> bool:
    return len({*map(str, cells)} - {""}) == len(cells)


def _names_files(cells: list[Any], found: int, index: FileIndex) -> bool:
    """A SMILES or a name can fit a stray file by chance."""
    if 1 < found < len(cells) / 2:
        return kind_of(index.find(str(cell))[0] for cell in cells) != MOLECULES
    return 2 * found >= len(cells)


def _called(table: Table, names: tuple[str, ...]) -> list[str]:
    by_key = {key(name): name for name in table.columns}
    return [by_key[name] for name in names if name in by_key]


def _files_found(column: list[Any], index: FileIndex) -> tuple[int, bool]:
    """Between columns that fit as well, file names win: a row counter can fit 0.cif, 1.cif too."""

    def leads_elsewhere(cell: str) -> bool:
        path = index.find(cell)[0] if stem(cell) != cell else None
        return isinstance(path, Path) and os.path.isfile(path)  # noqa: PTH113 (it never raises)

    names = (
        re.sub(r"#\d+$", "", cell) if not index.matches(cell) else cell for cell in map(str, column)
    )
    found = [name for name in names if index.matches(name) or leads_elsewhere(name)]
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


def _holds_smiles(cells: list[Any], is_named: bool) -> bool:
    """Classes such as B and C, and a formula such as CO, are SMILES too."""
    sample = [*itertools.islice(itertools.filterfalse(is_missing, cells), _SAMPLE_CELLS)]
    if all(map(is_number, sample)):
        return False
    if is_named:
        return any(map(is_smiles, sample))
    found = [*filter(is_smiles, sample)]
    return len(found) >= _SHARE_OF_SMILES * len(sample) and max(map(len, found)) > 2


def _column_of_structures(table: Table, names: list[str]) -> str | None:
    holders = [name for name in names if _holds_structures(table.columns[name])]
    return _only(table, holders, STRUCTURE_NAMES, "structures")


def _column_of_smiles(table: Table, names: list[str], index: FileIndex) -> str | None:
    """A usual name settles it. Otherwise a solute competes with its solvent, and with files."""
    usual = [name for name in _called(table, SMILES_NAMES) if name in names]
    holders = [name for name in usual if _holds_smiles(table.columns[name], True)][:1] or [
        name
        for name in names
        if _holds_smiles(table.columns[name], "smiles" in key(name) or len(names) == 1)
    ]
    samples = {name: table.columns[name][:_SAMPLE_CELLS] for name in names if name not in holders}
    of_files = [
        name
        for name, cells in samples.items()
        if holders
        and not any(map(is_number, cells))
        and 2 * _files_found(cells, index)[0] > len(cells)
    ]
    return _only(table, holders + of_files, (), "SMILES or name files")


def _only(table: Table, holders: list[str], usual: tuple[str, ...], what: str) -> str | None:
    preferred = [name for name in _called(table, usual) if name in holders]
    if len(candidates := preferred[:1] or holders) > 1:
        raise InputError(
            f"{table.origin}: the columns {', '.join(candidates[:5])} all hold {what}. "
            "Choose one with --structure-column."
        )
    return next(iter(candidates), None)


def _entries_with_structures(table: Table, id_column: str | None, holder: str) -> list[Entry]:
    ids = range(len(table.places)) if id_column is None else table.columns[id_column]
    empty = InputError(f"the cell in column '{holder}' is empty. Fill it in, or remove the row.")
    return [
        Entry(str(name), place, empty if is_missing(cell) else cell)
        for name, place, cell in zip(ids, table.places, table.columns[holder], strict=True)
    ]
