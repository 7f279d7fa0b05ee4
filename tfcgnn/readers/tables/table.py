"""Tables as people save them: any usual separator, a title above the header, empty rows."""

import collections
import csv
import dataclasses
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.readers import files
from tfcgnn.readers.tables.number_text import is_missing, is_number

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
# In order of preference.
ID_NAMES = (
    *("id", "material_id", "structure_id", "cif_id", "mp_id", "mpid", "mbid", "jid"),
    *("file", "filename", "file_name", "cif_file", "path", "name"),
)
STRUCTURE_NAMES = ("structure", "cif", "poscar", "atoms")
_SEPARATORS = "\t;|,"  # a tie goes to the earlier one, as commas also appear within numbers
_SAMPLE_ROWS = 50
_SAMPLE_CHARACTERS = 100_000
_MAX_COLUMNS = 16_384


@dataclasses.dataclass(frozen=True)
class Table:
    """Cells are text, but for structures and lists that came as objects."""

    origin: str
    columns: dict[str, list[Any]]
    places: list[str]  # where each row is, for messages
    separator: str | None = None


def key(name: str) -> str:
    """What a column's name is matched by."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def is_table(path: Path | str) -> bool:
    return files.plain_name(path).endswith(TABLE_SUFFIXES)


def read_table(path: Path, encoding: str = files.DEFAULT_ENCODING) -> Table:
    with files.located(path):
        content = files.read_bytes(path)
        if files.plain_name(path).endswith(".xlsx"):
            separator, grid = None, _sheet(content, path)
        else:
            separator, grid = _delimited(files.decoded(content, encoding))
        grid = grid.map(as_cell)
        filled = grid != ""
        grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
        names, body = _header_and_body(grid)
    places = [f"{path}, line {index + 1}" for index in body.index]
    return Table(str(path), _named_columns(names, body, places, str(path)), places, separator)


def table_of(frame: pd.DataFrame, origin: str) -> Table:
    if not isinstance(frame.index, pd.RangeIndex) and not {*map(key, map(str, frame))} & {
        *ID_NAMES
    }:
        frame = frame.rename_axis("id").reset_index()
    places = [f"{origin}, row {index}" for index in range(len(frame))]
    names = [str(name).strip() for name in frame.columns]
    return Table(origin, _named_columns(names, frame.map(as_cell), places, origin), places)


def as_cell(value: Any) -> Any:
    if isinstance(value, str):
        return value if "\n" in value.strip() else value.strip()  # a POSCAR may start blank
    if not pd.api.types.is_scalar(value):
        return value
    return "" if pd.isna(value) else str(value)


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell


def is_list(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.startswith("[") and cell.endswith("]")
    return isinstance(cell, list | tuple | np.ndarray)


def _sheet(content: bytes, path: Path) -> pd.DataFrame:
    with files.library_errors("an Excel workbook"), warnings.catch_warnings(action="ignore"):
        files.check_archive(zipfile.ZipFile(io.BytesIO(content)))
        sheets = pd.read_excel(
            io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False
        )
    used = [name for name, sheet in sheets.items() if not sheet.empty]
    if len(used) > 1:
        message = f"{path} has several sheets, and only the first, '{used[0]}', is read."
        warnings.warn(message, InputWarning, stacklevel=2)
    return sheets[used[0]] if used else pd.DataFrame()


def _delimited(text: str) -> tuple[str, pd.DataFrame]:
    if "\0" in text:
        raise InputError("it is not text in this encoding. Try --encoding utf-16.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")

    def widths(separator: str) -> list[int]:
        rows = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS]), delimiter=separator)
        return [len(row) for row in rows if row][:_SAMPLE_ROWS]

    def rows_that_agree(separator: str) -> int:
        counts = collections.Counter(width for width in widths(separator) if width > 1)
        return max(counts.values(), default=0)

    with files.library_errors("a table"):
        separator = max(_SEPARATORS, key=rows_that_agree)
        width = max(widths(separator), default=0) + 1
        if width > _MAX_COLUMNS:
            raise InputError(f"it has more than {_MAX_COLUMNS:,} columns. Keep those you need.")
        # The line of separators stops pandas from taking the first line's width for the table's.
        grid = pd.read_csv(
            io.StringIO(separator * width + "\n" + text),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator != "\t",
        )
    return separator, grid.iloc[1:].reset_index(drop=True)


def _header_and_body(grid: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    top = grid.head(_SAMPLE_ROWS).to_numpy().tolist()
    sizes = [sum(cell != "" for cell in row) for row in top]
    if max(sizes, default=0) == 0:
        raise InputError("the table is empty. Give a header, and a row for each crystal.")
    for index, row in enumerate(top):
        if sizes[index] < min(2, max(sizes)):
            continue
        if {*map(key, row)} & {*ID_NAMES, *STRUCTURE_NAMES}:
            return row, grid.iloc[index + 1 :]
    first = next(index for index, size in enumerate(sizes) if size >= min(2, max(sizes)))
    values = top[first][1:]
    if any(map(is_number, values)) and all(is_number(cell) or is_missing(cell) for cell in values):
        # No header, as in id_prop.csv. A line above is a title if it has words, else an id alone.
        titles = [index for index in range(first) if " " in "".join(top[index])]
        names = ["target"] if len(values) == 1 else [f"target_{i + 1}" for i in range(len(values))]
        return ["id", *names], grid.drop(grid.index[titles])
    # pandas leaves the header of its index column blank.
    named = [size + (row[0] == "" and size > 0) for size, row in zip(sizes, top, strict=True)]
    usual = collections.Counter(sizes[first:]).most_common(1)[0][0]
    index = next(index for index in range(len(top)) if named[index] >= usual)
    return top[index], grid.iloc[index + 1 :]


def _named_columns(
    names: list[str], body: pd.DataFrame, places: list[str], origin: str
) -> dict[str, list[Any]]:
    if body.empty:
        raise InputError(f"{origin}: the table has no rows. Give one for each crystal.")
    columns: dict[str, list[Any]] = {}
    seen: set[str] = set()
    for position, name in enumerate(names):
        cells = body.iloc[:, position].tolist()
        if not name and position > 0:
            row = next(row for row, cell in enumerate(cells) if not is_blank(cell))
            raise InputError(
                f"{places[row]}: '{str(cells[row])[:40]}' is in a column without a name. "
                "Name the column, or quote the cell before it if that holds the separator."
            )
        if key(name) in seen:
            raise InputError(f"{origin}: two columns are named '{name}'. Rename one.")
        seen.add(key(name))
        columns[name] = cells
    return columns
