"""The ways in which a data set can be laid out, each read into a Collection."""

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from tfcgnn.errors import InputError
from tfcgnn.readers import files
from tfcgnn.readers.collection import Collection, Entry
from tfcgnn.readers.layouts import original as original_layout
from tfcgnn.readers.layouts import tu as tu_layout
from tfcgnn.readers.structures import formats
from tfcgnn.readers.structures.folders import FileIndex, stem, visible_in
from tfcgnn.readers.tables import table as tables
from tfcgnn.readers.tables.number_text import is_missing
from tfcgnn.readers.tables.table import Table, key
from tfcgnn.readers.tables.targets import column_named

_PREFERRED_TABLES = ("targets", "id_prop")


@dataclasses.dataclass(frozen=True)
class TableOptions:
    encoding: str = files.DEFAULT_ENCODING
    id_column: str | None = None


@dataclasses.dataclass(frozen=True)
class _Layout:
    fits: Callable[[Path], bool]
    read: Callable[[Path, TableOptions], Collection]
    # Whether a path that fits is only structures, unless someone asks for their values.
    is_structures: Callable[[Path], bool] = lambda _: False


def read_collection(data: Path | pd.DataFrame, options: TableOptions) -> Collection:
    if isinstance(data, pd.DataFrame):
        return _from_table(tables.table_of(data, "the DataFrame"), Path(), options)
    if not data.exists():
        raise InputError(f"{data}: there is no such file or folder. Check the path.")
    if (layout := _layout_of(data)) is None:
        raise InputError(
            f"{data}: it is not a data set. Give a folder with a table, a table (.csv, .tsv, "
            ".xlsx), Matbench JSON, extended XYZ or an ASE database."
        )
    return layout.read(data, options)


def is_data_set(source: Any) -> bool:
    """Whether it is a data set in itself, rather than a structure file or a folder of them."""
    if not isinstance(source, Path):
        return isinstance(source, pd.DataFrame)
    layout = _layout_of(source)
    return layout is not None and not layout.is_structures(source)


def _layout_of(path: Path) -> _Layout | None:
    return next((layout for layout in _LAYOUTS if layout.fits(path)), None)


def tables_in(folder: Path) -> list[Path]:
    # Spreadsheets leave lock files that start with ~ or a dot.
    names = [name for name in visible_in(folder)[1] if not name.startswith("~")]
    return [folder / name for name in names if tables.is_table(name)]


def _table_in(folder: Path) -> Path:
    found = tables_in(folder)
    preferred = [path for path in found if path.name.lower().split(".")[0] in _PREFERRED_TABLES]
    if len(candidates := preferred or found) == 1:
        return candidates[0]
    if candidates:
        raise InputError(
            f"{folder}: there are several tables ({', '.join(p.name for p in candidates[:5])}). "
            "Give the path of the right one instead of the folder."
        )
    raise InputError(
        f"{folder}: there is no table in this folder. "
        "Add a targets.csv with a column of file names or ids and a column of values."
    )


def _named(*endings: str) -> Callable[[Path], bool]:
    return lambda path: files.plain_name(path).endswith(endings)


def _read_table(path: Path, options: TableOptions) -> Collection:
    return _from_table(tables.read_table(path, options.encoding), path.parent, options)


def _reader_of(
    frame_at: Callable[[Path], pd.DataFrame],
) -> Callable[[Path, TableOptions], Collection]:
    def read(path: Path, options: TableOptions) -> Collection:
        with files.located(path):
            frame = frame_at(path)
        return _from_table(tables.table_of(frame, str(path)), path.parent, options)

    return read


def _is_json_structure(path: Path) -> bool:
    with files.located(path):
        start = files.read_bytes(path)[:200].lstrip(b"\xef\xbb\xbf{ \t\r\n")
    return not re.match(rb'"(index|columns)"|"data"\s*:\s*\[', start)


def _json_frame(path: Path) -> pd.DataFrame:
    content = files.parse_json(files.decoded(files.read_bytes(path)))
    if not isinstance(content, dict) or not {"columns", "data"} <= set(content):
        raise InputError("it is not a table in JSON. Write it with to_json(orient='split').")
    with files.library_errors("a table in JSON"):
        return pd.DataFrame(content["data"], content.get("index"), content["columns"], dtype=object)


def _xyz_frame(path: Path) -> pd.DataFrame:
    text = formats.unix_lines(formats.structure_text(path, formats.XYZ))
    with files.library_errors(formats.XYZ.name):
        frames = formats.read_frames(text)
    results = [getattr(atoms.calc, "results", {}) for atoms in frames]
    values = [atoms.info | result for atoms, result in zip(frames, results, strict=True)]
    return _atoms_frame(frames, values, [f"{stem(path.name)}#{i}" for i in range(len(frames))])


def _database_frame(path: Path) -> pd.DataFrame:
    import ase.db  # it takes a while to load, and most data sets never need it

    with files.library_errors("an ASE database"):
        if not path.stat().st_size:  # ASE would write a new database into it
            raise InputError("it is empty. Give a database with structures.")
        database = ase.db.connect(path.absolute(), type="db", use_lock_file=False)
        rows = list(database.select(include_data=False))
        values = [
            row.key_value_pairs | ({"energy": row.energy} if "energy" in row else {})
            for row in rows
        ]
        return _atoms_frame([row.toatoms() for row in rows], values, [row.id for row in rows])


def _atoms_frame(frames: list[Any], values: list[dict[str, Any]], ids: list[Any]) -> pd.DataFrame:
    scalars = [
        {name: value for name, value in row.items() if pd.api.types.is_scalar(value)}
        for row in values
    ]
    frame = pd.DataFrame(scalars, pd.Index(ids, dtype=object), dtype=object)
    frame["structure"] = pd.Series(frames, frame.index, dtype=object)
    return frame


def _is_structure(cell: Any) -> bool:
    if tables.is_list(cell):
        return False
    if isinstance(cell, str):
        return cell.count("\n") >= 7 or (cell.startswith("{") and "sites" in cell)
    return (
        "sites" in cell
        if isinstance(cell, dict)
        else any(hasattr(cell, name) for name in ("sites", "positions"))
    )


def _from_table(table: Table, folder: Path, options: TableOptions) -> Collection:
    by_key = {key(name): name for name in table.columns}
    id_columns = [by_key[name] for name in tables.ID_NAMES if name in by_key]
    if options.id_column is not None:
        id_columns = [column_named(table, options.id_column, "the ids")]
    holders = [name for name, cells in table.columns.items() if any(map(_is_structure, cells[:20]))]
    if holders:
        holder = _one_holder(table, holders)
        used = [*id_columns[:1], holder]
        entries = _entries_with_structures(table, next(iter(id_columns), None), holder)
    else:
        index = FileIndex(folder)
        if options.id_column is None:
            id_columns += [by_key[name] for name in tables.STRUCTURE_NAMES if name in by_key]
            id_columns += list(table.columns)[: 0 if id_columns else 1]
        used = [max(id_columns, key=lambda name: _files_found(table.columns[name], index))]
        entries = [
            Entry(str(name), place, *index.find(str(name)))
            for name, place in zip(table.columns[used[0]], table.places, strict=True)
        ]
    used += [name for name in table.columns if key(name) == "id"]
    columns = {name: cells for name, cells in table.columns.items() if name not in used}
    return Collection(entries, dataclasses.replace(table, columns=columns))


def _files_found(column: list[Any], index: FileIndex) -> tuple[int, bool]:
    """Between columns that fit as well, file names win: a row counter can fit 0.cif, 1.cif too."""
    found = [cell for cell in map(str, column) if index.matches(cell)]
    return len(found), any(stem(cell) != cell for cell in found)


def _one_holder(table: Table, holders: list[str]) -> str:
    usual = [name for name in holders if key(name) in tables.STRUCTURE_NAMES]
    if len(candidates := usual or holders) > 1:
        raise InputError(
            f"{table.origin}: the columns {', '.join(candidates)} all hold structures. "
            "Name only the one to use 'structure'."
        )
    return candidates[0]


def _entries_with_structures(table: Table, id_column: str | None, holder: str) -> list[Entry]:
    ids = range(len(table.places)) if id_column is None else table.columns[id_column]
    empty = InputError(f"the cell in column '{holder}' is empty. Fill it in, or remove the row.")
    return [
        Entry(str(name), place, empty if is_missing(cell) else cell)
        for name, place, cell in zip(ids, table.places, table.columns[holder], strict=True)
    ]


# The first that fits is taken.
_LAYOUTS = (
    _Layout(
        lambda path: (path / original_layout.GRAPHS).exists(),
        lambda path, options: original_layout.read_original_layout(path, options.encoding),
    ),
    _Layout(
        tu_layout.is_tu_folder,
        lambda path, options: tu_layout.read_tu_layout(path, options.encoding),
    ),
    _Layout(
        Path.is_dir, lambda path, options: _read_table(_table_in(path), options), lambda _: True
    ),
    _Layout(tables.is_table, _read_table),
    _Layout(_named(".txt", ".dat"), _read_table, lambda path: bool(formats.format_of(path))),
    _Layout(_named(".json"), _reader_of(_json_frame), _is_json_structure),
    _Layout(_named(".db"), _reader_of(_database_frame)),
    _Layout(_named(".xyz", ".extxyz"), _reader_of(_xyz_frame), lambda _: True),
)
