"""The ways in which a data set can be laid out, each read into a Collection."""

import dataclasses
import functools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.readers import files
from tfcgnn.readers.collection import Collection, Entry
from tfcgnn.readers.layouts import ase_frames, molecule_lists, original, tu
from tfcgnn.readers.layouts.tabular import TableOptions, from_table
from tfcgnn.readers.layouts.zipped import read_zip
from tfcgnn.readers.molecules.sources import resembles_smiles
from tfcgnn.readers.node_kind import MOLECULES, kind_of
from tfcgnn.readers.structures.folders import (
    FileIndex,
    passed_over,
    stem,
    structure_files,
    visible_in,
)
from tfcgnn.readers.structures.formats import format_of
from tfcgnn.readers.tables import records
from tfcgnn.readers.tables.spreadsheets import PLAIN_TEXT, SPREADSHEETS, read_table
from tfcgnn.readers.tables.table import Table, table_of

_PREFERRED_TABLES = ("targets", "id_prop")
_PARQUET = (".parquet", ".pq")
_RECORDS = (*_PARQUET, *records.JSON_LINES)
_XYZ = (".xyz", ".extxyz")
_FEW_FILES = 20  # more JSON files than this are structures, and are not opened to find a table


class _NoTableError(InputError):
    """A folder has at most structures."""


Reader = Callable[[Path, TableOptions], Collection]


@dataclasses.dataclass(frozen=True)
class _Layout:
    fits: Callable[[Path], bool]
    read: Reader
    # False for what is only structures, unless someone asks for their values.
    is_data_set: Callable[[Path], bool] = lambda _: True


def read_collection(data: Path | pd.DataFrame, options: TableOptions) -> Collection:
    if isinstance(data, pd.DataFrame):
        return from_table(table_of(data, "the DataFrame"), _index_of(Path()), options)
    if not data.exists():
        raise InputError(f"{data}: there is no such file or folder. Check the path.")
    if (layout := _layout_of(data)) is None:
        raise InputError(
            f"{data}: it is not a data set. Give a folder or a zip with a table, a table (.csv, "
            ".tsv, .xlsx, .json, .jsonl, .parquet), extended XYZ, SDF or an ASE database."
        )
    return layout.read(data, options)


def is_data_set(source: Any) -> bool:
    """Whether it is a data set in itself, rather than a structure file or a folder of them."""
    if not isinstance(source, Path):
        return isinstance(source, pd.DataFrame)
    layout = _layout_of(source)
    return layout is not None and layout.is_data_set(source)


def tables_in(folder: Path) -> list[Path]:
    """Its spreadsheets or, if it has none, its tables of other kinds."""
    # Spreadsheets leave lock files that start with ~ or a dot.
    names = [name for name in visible_in(folder)[1] if not name.startswith("~")]
    plain = {name: files.plain_name(name) for name in names}
    if found := [folder / name for name in names if plain[name].endswith(SPREADSHEETS)]:
        return found
    in_json = [name for name in names if plain[name].endswith(".json")]
    opened = in_json if len(in_json) <= _FEW_FILES else []
    return [
        folder / name
        for name in names
        if plain[name].endswith(_RECORDS)
        or (_is_preferred(name) and plain[name].endswith((".json", *PLAIN_TEXT)))
        or (name in opened and records.is_json_table(folder / name, surely=True))
    ]


def _layout_of(path: Path) -> _Layout | None:
    return next((layout for layout in _LAYOUTS if layout.fits(path)), None)


def _is_preferred(name: str) -> bool:
    return name.lower().split(".")[0] in _PREFERRED_TABLES


def _content_of(folder: Path) -> Path | None:
    """Where the data set is, if the folder only wraps it, as those of downloads do."""
    folders, names = visible_in(folder)
    if _original_or_tu(folder / "raw"):  # PyTorch Geometric's, beside `processed`
        inner = ["raw"]
    elif any(format_of(Path(name)) for name in names if not _has_frames(Path(name))):
        return None
    else:
        inner = [name for name in names if _has_frames(Path(name))] or folders
    return folder / inner[0] if len(inner) == 1 and not tables_in(folder) else None


def _original_or_tu(folder: Path) -> bool:
    return (folder / original.GRAPHS).exists() or tu.is_tu_folder(folder)


def _read_folder(folder: Path, options: TableOptions) -> Collection:
    found = tables_in(folder)
    candidates = [path for path in found if _is_preferred(path.name)] or found
    if len(candidates) > 1:
        raise InputError(
            f"{folder}: there are several tables ({', '.join(p.name for p in candidates[:5])}). "
            "Give the path of the right one instead, after unpacking any zip."
        )
    if not (content := candidates[0] if candidates else _content_of(folder)):
        raise _NoTableError(
            f"{folder}: there is no table in this folder. "
            "Add a targets.csv with a column of file names or ids and a column of values."
        )
    return read_collection(content, options)


def _wraps_a_data_set(folder: Path) -> bool:
    content = _content_of(folder)
    return content is not None and content.is_dir() and is_data_set(content)


def _read_unpacked(folder: Path, options: TableOptions) -> Collection:
    """Structures without a table can still be predicted, and a zip cannot be given as a folder."""
    try:
        return read_collection(folder, options)
    except _NoTableError:
        while inner := _content_of(folder):
            folder = inner
        if not (paths := structure_files(folder)):
            raise
    if others := passed_over(folder):
        names = ", ".join(path.name for path in others[:5])
        message = (
            f"{folder}: files that are no structures are passed over ({len(others)}): {names}."
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    stems = [stem(path.name) for path in paths]
    ids = stems if len(set(stems)) == len(stems) else [str(p.relative_to(folder)) for p in paths]
    entries = [Entry(name, str(path), path) for name, path in zip(ids, paths, strict=True)]
    table = Table(str(folder), {}, [entry.origin for entry in entries])
    return Collection(entries, table, kind_of(paths))


def _index_of(folder: Path) -> Callable[[], FileIndex]:
    return functools.cache(lambda: FileIndex(folder))


def _read_spreadsheet(path: Path, options: TableOptions) -> Collection:
    index = _index_of(path.parent)

    def is_id(cell: str) -> bool:
        return (stem(cell) != cell and " " not in cell) or len(index().matches(cell)) == 1

    table = read_table(path, options.encoding, is_id, options.id_column)
    found = from_table(table, index, options)
    if found.node_kind == MOLECULES and any(
        map(resembles_smiles, table.columns.keys() - found.table.columns)
    ):
        # What was taken for the name of the column is its first SMILES.
        table = read_table(path, options.encoding, resembles_smiles, options.id_column)
        return from_table(table, index, options)
    return found


def _read_sdf(path: Path, options: TableOptions) -> Collection:
    chosen = dataclasses.replace(
        options,
        id_column=options.id_column or molecule_lists.IDS,
        structure_column=options.structure_column or molecule_lists.BLOCKS,
    )
    return from_table(molecule_lists.sdf_table(path), _index_of(path.parent), chosen)


def _read_smiles(path: Path, options: TableOptions) -> Collection:
    table = molecule_lists.smiles_table(path, options.encoding)
    return (
        from_table(table, _index_of(path.parent), options)
        if table
        else _read_spreadsheet(path, options)
    )


def _reader_of(frame_at: Callable[[Path], pd.DataFrame]) -> Reader:
    def read(path: Path, options: TableOptions) -> Collection:
        with files.located(path):
            frame = frame_at(path)
        return from_table(table_of(frame, str(path)), _index_of(path.parent), options)

    return read


def _refusal(cause_and_remedy: str) -> Reader:
    def read(path: Path, _: TableOptions) -> Collection:
        raise InputError(f"{path}: {cause_and_remedy.format(path=str(path))}")

    return read


def _named(*endings: str) -> Callable[[Path], bool]:
    return lambda path: files.plain_name(path).endswith(endings)


_has_frames = _named(*_XYZ, ".db", ".sdf")

# The first that fits is taken.
_LAYOUTS: tuple[_Layout, ...] = (
    _Layout(
        lambda path: (path / original.GRAPHS).exists(),
        lambda path, options: original.read_original_layout(path, options.encoding),
    ),
    _Layout(tu.is_tu_folder, lambda path, options: tu.read_tu_layout(path, options.encoding)),
    _Layout(Path.is_dir, _read_folder, _wraps_a_data_set),
    _Layout(_named(*SPREADSHEETS), _read_spreadsheet),
    _Layout(_named(".smi"), _read_smiles),
    _Layout(_named(*PLAIN_TEXT), _read_spreadsheet, lambda path: not format_of(path)),
    _Layout(_named(".json"), _reader_of(records.json_frame), records.is_json_table),
    _Layout(_named(*records.JSON_LINES), _reader_of(records.json_frame)),
    _Layout(_named(*_PARQUET), _reader_of(records.parquet_frame)),
    _Layout(_named(".sdf"), _read_sdf),
    _Layout(_named(".db"), _reader_of(ase_frames.database_frame)),
    _Layout(_named(*_XYZ), _reader_of(ase_frames.xyz_frame), lambda _: False),
    _Layout(
        _named(".zip"),
        lambda path, options: read_zip(path, lambda folder: _read_unpacked(folder, options)),
    ),
    _Layout(
        _named(".tar", ".tgz", ".7z", ".rar"),
        _refusal("of archives, only zip files are read. Unpack it, and give the folder."),
    ),
    _Layout(
        _named(".xls", ".ods"), _refusal("this kind of workbook is not read. Save it as .xlsx.")
    ),
    _Layout(
        _named(".pkl", ".pickle", ".pk", ".pckl", ".p", ".joblib"),
        _refusal(
            "a pickle is not loaded, as it can run code. If you trust it, convert it in Python: "
            "pandas.read_pickle({path!r}).to_json('data.json', double_precision=15, "
            "default_handler=lambda structure: structure.as_dict())"
        ),
    ),
)
