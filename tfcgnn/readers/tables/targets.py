"""Which columns of a table are the targets, and their values."""

import warnings
from collections.abc import Sequence

import numpy as np

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.readers.tables import number_text
from tfcgnn.readers.tables.table import Table, is_list, key
from tfcgnn.settings.resolve import suggestion

_WILD = 10  # times the width of the middle 90% of the values


def column_named(table: Table, name: str, role: str) -> str:
    found = [column for column in table.columns if key(column) == key(name)]
    within = [column for column in table.columns if key(column).endswith(f".{key(name)}")]
    if not found and len(within) == 1:  # a field of a record within a record
        return within[0]
    if not found:
        shown = _listed(within or table.columns)
        raise InputError(
            f"{table.origin}: there is no column '{name}' to use as {role}."
            f"{suggestion(name, table.columns)} The columns are: {shown}."
        )
    return found[0]


def _listed(names: Sequence[str] | dict[str, list[str]]) -> str:
    shown = [name for name in names if name]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "") or "none"


def numeric_columns(table: Table) -> list[str]:
    """The columns that are mostly numbers. A blank name marks a row index, which is no target."""
    return [
        name
        for name, column in table.columns.items()
        if name
        and 2 * sum(map(number_text.is_number, column)) >= max(_filled(column), 1)
        and not any(map(is_list, column))
    ]


def _filled(column: list[str]) -> int:
    return sum(not number_text.is_missing(cell) for cell in column)


def choose_targets(table: Table, wanted: Sequence[str]) -> list[str]:
    if wanted:
        chosen = list(dict.fromkeys(column_named(table, name, "a target") for name in wanted))
    else:
        chosen = numeric_columns(table) or [
            name for name, cells in table.columns.items() if name and not any(map(is_list, cells))
        ]
        if not chosen:
            raise InputError(
                f"{table.origin}: there are no values to learn. "
                "Give a table with a column of ids or structures, and a column of values."
            )
        if len(chosen) != 1:
            raise InputError(
                f"{table.origin}: say which column to learn with --target. "
                f"The candidates are: {_listed(chosen)}."
            )
    if "id" in chosen:
        raise InputError(f"{table.origin}: a target cannot be named 'id'. Rename the column.")
    return chosen


def numbers_in(
    table: Table, name: str, warns_of_outliers: bool = True
) -> tuple[np.ndarray, dict[int, str]]:
    """The column's values, with NaN for empty cells, and what is wrong with which rows."""
    column = table.columns[name]
    if _filled(column) and not any(map(number_text.is_number, column)):
        row = next(row for row, cell in enumerate(column) if not number_text.is_missing(cell))
        raise InputError(
            f"{table.places[row]}: '{str(column[row])[:40]}' in column '{name}' is not a number, "
            "and no other cell is. If the column holds classes, add --task classification."
        )
    _check_decimal_mark(table, name)
    values, problems = np.full(len(column), np.nan), {}
    for row, cell in enumerate(column):
        if (
            number_text.is_number(cell)
            and abs(value := number_text.number(cell)) < number_text.LARGEST
        ):
            values[row] = value
        elif not number_text.is_missing(cell):
            problems[row] = (
                f"{table.places[row]}: '{str(cell)[:40]}' in column '{name}' is not a usable "
                "number. Write a plain number, or leave the cell empty."
            )
    if warns_of_outliers:
        _warn_of_outliers(table, name, values)
    return values, problems


def _check_decimal_mark(table: Table, name: str) -> None:
    marked = {
        mark: [
            (row, cell)
            for row, cell in enumerate(table.columns[name])
            if number_text.is_number(cell) and mark in cell
        ]
        for mark in ".,"
    }
    usual, unusual = (",", ".") if table.separator == ";" else (".", ",")
    doubtful = marked[unusual]
    if marked[usual] and doubtful:
        row, cell = min(marked.values(), key=len)[0]
        cause = "the column has both decimal points and commas"
    elif doubtful and all(number_text.could_be_thousands(cell) for _, cell in doubtful):
        row, cell = doubtful[0]
        cause = f"'{unusual}' could mark decimals or thousands"
    else:
        return
    raise InputError(
        f"{table.places[row]}: '{cell}' in column '{name}' is ambiguous: {cause}. "
        "Save the table with commas between columns, decimal points and no thousands separators."
    )


def _warn_of_outliers(table: Table, name: str, values: np.ndarray) -> None:
    present = values[~np.isnan(values)]
    if len(present) < 20:
        return
    low, high = np.quantile(present, [0.05, 0.95], method="nearest")
    excess = np.nan_to_num(np.maximum(low - values, values - high))
    wild = np.flatnonzero(excess > _WILD * (high - low))
    if high > low and len(wild):
        worst = excess.argmax()
        warnings.warn(
            f"{table.places[worst]}: '{name}' is {values[worst]:g}, while 90% of its values lie "
            f"between {low:g} and {high:g}. Rows as far out: {len(wild)}. Check them.",
            InputWarning,
            stacklevel=2,
        )
