"""Where the rows of a table start, below any titles, and what its columns are called."""

import collections
import statistics
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from tfcgnn.errors import InputWarning
from tfcgnn.readers.structures.formats import is_structure
from tfcgnn.readers.tables.number_text import is_missing, is_number, number
from tfcgnn.readers.tables.table import has_usual_name, is_blank, key

SAMPLE_ROWS = 50

Row = Sequence[Any]


def find_header(
    top: Sequence[Row], places: Sequence[str], is_id: Callable[[str], bool], id_column: str | None
) -> tuple[list[str], int]:
    """The names of the columns, and how many of the top rows, none of them empty, are not data."""
    sizes = [sum(not is_blank(cell) for cell in row) for row in top]
    wide = [index for index, size in enumerate(sizes) if size >= min(2, max(sizes))]

    def is_named(row: Row) -> bool:
        names = {key(cell) for cell in row if isinstance(cell, str) and cell}
        return has_usual_name(names) or (id_column is not None and key(id_column) in names)

    def is_surely_data(row: Row) -> bool:
        first = str(_filled(row)[0])
        return any(map(is_structure, row)) or (is_id(first) and not is_named([first]))

    end = next((index for index in wide if is_surely_data(top[index])), None)
    if named := [index for index in wide if is_named(top[index]) and (end is None or index < end)]:
        if end is not None:  # a title can hold such a name too, as in "Name, J. Doe"
            named.sort(key=lambda index: (any(map(is_number, top[index])), -index))
        return _names(top[named[0]]), named[0] + 1
    if _counts_columns(top):
        return _names(top[0]), 1

    # From a row of data upwards, until one does not fit in with the rest.
    sure = [
        index
        for index, row in enumerate(top)
        if is_surely_data(row)
        or any(_kind(cell) == "text" and is_id(cell) for cell in row if isinstance(cell, str))
    ]
    numeric = (index for index in wide if any(map(is_number, _filled(top[index])[1:])))
    start = sure[0] if sure else next(numeric, wide[0] + 1)
    body = _Body(top[start:] or top[-1:])
    for index in reversed(range(min(start + (not sure), len(top)))):
        row = top[index]
        if body.is_titled_by(row):
            return body.made_up_names(), index + 1
        if body.is_headed_by(row):
            _warn_if_doubtful(top[: index + 1], body, places[index])
            return _names(row), index + 1
    return body.made_up_names(), 0


def made_up_names(rows: Sequence[Row]) -> list[str]:
    """For rows that are known to have no header."""
    return _Body(rows).made_up_names()


def _filled(row: Row) -> list[Any]:
    return [cell for cell in row if not is_blank(cell)]


def _names(row: Row) -> list[str]:
    return [str(cell) for cell in row]


def _kind(cell: Any) -> str | None:
    if is_missing(cell):
        return None
    return "number" if is_number(cell) else "structure" if is_structure(cell) else "text"


def _counts_columns(top: Sequence[Row]) -> bool:
    """Whether it starts with what pandas writes above an index and columns without names."""
    counted = ["", *map(str, range(len(top[0]) - 1))]
    return _names(top[0]) == counted and not is_blank(top[-1][0])


class _Body:
    """Rows of data, against which the rows above them are judged."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.columns: dict[int, list[Any]] = collections.defaultdict(list)
        for row in rows:
            for position, cell in enumerate(row):
                if not is_blank(cell):
                    self.columns[position].append(cell)
        self.first, self.width = min(self.columns), max(self.columns) + 1
        self.usual_width = collections.Counter(map(len, rows)).most_common(1)[0][0]
        self.kinds = {
            position: statistics.mode(kinds)
            for position, cells in self.columns.items()
            if (kinds := [*filter(None, map(_kind, cells))])
        }
        self.holders = sorted(at for at, kind in self.kinds.items() if kind == "structure")
        if self.first not in self.holders and len(self.columns) > 1:
            self.kinds.pop(self.first, None)  # ids can be numbers and text alike

    def _is_lone(self, row: Row) -> bool:
        """Whether it is one cell, and cannot name all the columns that need a name."""
        return len(_filled(row)) == 1 and len(self.columns.keys() - {self.first, len(row) - 1}) > 0

    def is_titled_by(self, row: Row) -> bool:
        """A lone cell is a title if it has words, and else an id without values."""
        text = str(_filled(row)[0])
        if self._is_lone(row):
            return " " in text or text.startswith(("#", "sep=")) or len(row) != self.first + 1
        return text.startswith("#") and " " in text.lstrip("# ") and len(row) > self.width

    def is_at_odds_with(self, row: Row) -> bool:
        return any(
            _kind(row[at]) not in (kind, None) for at, kind in self.kinds.items() if at < len(row)
        )

    def is_headed_by(self, row: Row) -> bool:
        if self._is_lone(row):
            return False
        if self.is_at_odds_with(row):
            return True
        values = [*enumerate(row)][self.first + (len(self.columns) > 1) :]
        names = [cell for at, cell in values if _kind(cell) == "text" and not self._holds(at, cell)]
        whole = [cell for _, cell in values if is_number(cell) and number(cell).is_integer()]
        if names and (
            is_blank(row[self.first]) or any(cell and at not in self.columns for at, cell in values)
        ):
            return True  # it has no id, or names a column that is empty
        return bool(names) and len(names) + len(whole) >= self.usual_width - self.first - 1

    def _holds(self, position: int, cell: Any) -> bool:
        return str(cell) in map(str, self.columns.get(position, []))

    def made_up_names(self) -> list[str]:
        names = dict.fromkeys(range(self.width), "") | {self.first: "id"}
        if self.holders:
            names[self.holders[0]] = "structure"
        targets = [at for at in sorted(self.columns) if not names[at]]
        for count, at in enumerate(targets, start=1):
            names[at] = "target" if len(targets) == 1 else f"target_{count}"
        return list(names.values())


def _warn_if_doubtful(rows: Sequence[Row], body: _Body, place: str) -> None:
    """A first row whose structure is missing can look like a header."""
    *titles, header = rows
    has_rival = bool(titles) and len(_filled(titles[-1])) == len(_filled(header))
    if has_rival or (not body.is_at_odds_with(header) and any(map(is_number, header))):
        warnings.warn(
            f"{place} is taken as the header. If it is not, add one that calls the ids 'id'.",
            InputWarning,
            stacklevel=2,
        )
