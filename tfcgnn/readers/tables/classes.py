"""A column of class names."""

import collections
import warnings

import numpy as np

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.readers.tables import number_text
from tfcgnn.readers.tables.table import Table

# Fewer than for numbers: "None", "-" and "Na" can all be classes.
_MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?"])
_FEW_CLASSES = 20


def classes_in(table: Table, name: str) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the classes, or NaN; and the classes as the user wrote them."""
    column = [str(cell) for cell in table.columns[name]]
    counts = collections.Counter(cell for cell in column if cell not in _MISSING)
    if len(counts) < 2:
        raise InputError(f"{table.origin}: '{name}' has fewer than two classes. Check the column.")
    if len(counts) > max(_FEW_CLASSES, counts.total() / 2):
        raise InputError(
            f"{table.origin}: '{name}' has {len(counts):,} classes in {counts.total():,} rows. "
            "If it is a quantity, use --task regression."
        )
    numeric = all(map(number_text.is_number, counts))
    spellings: dict[object, str] = {}
    for cell in counts:
        first = spellings.setdefault(number_text.number(cell) if numeric else cell.casefold(), cell)
        if first != cell:
            warnings.warn(
                f"{table.places[column.index(cell)]}: '{cell}' and '{first}' count as two classes "
                f"of '{name}'. If they are one, spell them alike.",
                InputWarning,
                stacklevel=2,
            )
    classes = sorted(counts, key=number_text.number) if numeric else sorted(counts)
    position = {cell: float(index) for index, cell in enumerate(classes)}
    return np.array([position.get(cell, np.nan) for cell in column]), classes
