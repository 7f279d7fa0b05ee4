"""Tables as people save them: any usual separator, a title above the header, empty rows."""

import collections
import contextlib
import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.readers import files
from tfcgnn.readers.tables.header import SAMPLE_ROWS, find_header
from tfcgnn.readers.tables.table import Table, as_cell, check_size, checked_table

SPREADSHEETS = (".csv", ".tsv", ".xlsx")
PLAIN_TEXT = (".txt", ".dat", ".smi")
_SEPARATORS = "\t;|,"  # a tie goes to the earlier one, as commas also appear within numbers
_SAMPLE_CHARACTERS = 100_000
_SHEET_ROWS = 2**20  # as many as Excel has
_END = "\0"  # no table holds it

Rows = dict[int, list[str]]  # those that are not empty, by their number in a spreadsheet


def read_table(
    path: Path, encoding: str, is_id: Callable[[str], bool], id_column: str | None = None
) -> Table:
    """`is_id` says whether a cell names a structure, which shows that its row is no header."""
    name = files.plain_name(path)
    with files.located(path):
        content = files.read_bytes(path)
        if name.endswith(".xlsx"):
            separator, rows = None, _sheet(content, path)
        else:
            separator, rows = _delimited(files.decoded(content, encoding), name)
        if not rows:
            raise InputError("the table is empty. Give a header, and a row for each crystal.")
        check_size(0, max(map(len, rows.values())))
        places = [f"{path}, line {number}" for number in rows]
        names, start = find_header([*rows.values()][:SAMPLE_ROWS], places, is_id, id_column)
        body = [*rows.values()][start:]
        check_size(len(body), width := max(map(len, [names, *body])))
    columns = [
        (name, [row[position] if position < len(row) else "" for row in body])
        for position, name in enumerate(names + [""] * (width - len(names)))
    ]
    return checked_table(str(path), columns, places[start:], separator)


def _filled(rows: Iterable[Iterable[Any]]) -> Rows:
    filled, width = {}, 0
    for number, values in enumerate(rows, start=1):
        cells = [as_cell(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            filled[number], width = cells, width + len(cells)
            check_size(width, 1)
    return filled


def _sheet(content: bytes, path: Path) -> Rows:
    import openpyxl  # it takes a while to load, and most data sets never need it

    def rows_of(sheet: Any) -> Iterator[list[Any]]:
        sheet.reset_dimensions()  # other programs than Excel get them wrong
        for row in itertools.islice(sheet.rows, _SHEET_ROWS):
            yield [_sheet_value(cell) for cell in row]

    with files.library_errors("an Excel workbook"), warnings.catch_warnings(action="ignore"):
        files.check_archive(zipfile.ZipFile(io.BytesIO(content)))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: _filled(rows_of(sheet)) for sheet in book.worksheets}
    used = [title for title, rows in sheets.items() if rows]
    if not used:
        return {}
    title = next((title for title in used if not _is_prose(sheets[title])), used[0])
    if len(used) > 1:
        message = f"{path} has several sheets, and only '{title}' is read."
        warnings.warn(message, InputWarning, stacklevel=2)
    return sheets[title]


def _is_prose(rows: Rows) -> bool:
    """As on a first sheet of notes: sentences, with nothing beside them."""
    texts = [[cell for cell in row if cell] for row in rows.values()]
    return all(len(row) == 1 for row in texts) and 2 * sum(" " in row[0] for row in texts) >= len(
        texts
    )


def _sheet_value(cell: Any) -> Any:
    if cell.value is None or cell.data_type == "e":  # an error, such as #N/A
        return ""
    is_whole = isinstance(cell.value, float) and cell.value.is_integer()
    return int(cell.value) if is_whole else cell.value


@contextlib.contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(files.MAX_DATA_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _delimited(text: str, name: str) -> tuple[str, Rows]:
    if _END in text:
        raise InputError("it is not text in this encoding. Try --encoding utf-16.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")

    def rows(text: str, separator: str) -> Iterator[list[str]]:
        spaces = separator != "\t"
        return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=spaces)

    def rows_that_agree(separator: str) -> int:
        widths = [len(row) for row in rows(text[:_SAMPLE_CHARACTERS], separator) if row]
        check_size(0, max(widths[:SAMPLE_ROWS], default=0))
        counts = collections.Counter(width for width in widths[:SAMPLE_ROWS] if width > 1)
        return max(counts.values(), default=0)

    with files.library_errors("a table"), _long_cells():
        separator = max(_SEPARATORS, key=rows_that_agree)
        if name.endswith(PLAIN_TEXT) and rows_that_agree(" ") > rows_that_agree(separator):
            separator = " "  # as np.savetxt writes
        filled = _filled(rows(f"{text}\n{_END}", separator))
    number, last = filled.popitem()
    if last != [_END]:
        raise InputError(f"line {number} opens a quotation mark that is never closed. Close it.")
    return separator, filled
