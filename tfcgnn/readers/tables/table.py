"""The form that every table is read into, and the names that its columns are known by."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.errors import InputError

# In order of preference.
ID_NAMES = (
    *("id", "material_id", "structure_id", "cif_id", "mp_id", "mpid", "mbid", "jid"),
    *("file", "filename", "file_name", "cif_file", "path", "name"),
)
STRUCTURE_NAMES = ("structure", "cif", "poscar", "atoms")
SMILES_NAMES = ("smiles", "isomeric_smiles", "canonical_smiles", "smile", "smi")
MAX_COLUMNS = 16_384
MAX_CELLS = 200_000_000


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


def has_usual_name(names: Iterable[Any]) -> bool:
    """Whether any is what a column of ids or of structures is usually called."""
    usual = ID_NAMES + STRUCTURE_NAMES + SMILES_NAMES
    return any(key(name) in usual for name in names if isinstance(name, str))


def as_cell(value: Any) -> Any:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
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


def check_size(rows: int, columns: int) -> None:
    """Empty cells take no room in most files, but do in memory."""
    if columns > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS:,} columns. Keep those you need.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells. Keep the columns you need.")


def table_of(frame: pd.DataFrame, origin: str) -> Table:
    if not isinstance(frame.index, pd.RangeIndex) and not {*map(key, map(str, frame))} & {
        *ID_NAMES
    }:
        ids = frame.index.to_flat_index().rename("id")
        frame = frame.set_axis(ids).reset_index()
    places = [f"{origin}, row {index}" for index in range(len(frame))]
    columns = [
        (str(name).strip(), [as_cell(value) for value in values.tolist()])
        for name, values in frame.items()
    ]
    return checked_table(origin, columns, places)


def checked_table(
    origin: str,
    columns: Sequence[tuple[str, list[Any]]],
    places: list[str],
    separator: str | None = None,
) -> Table:
    if not places or not columns:
        raise InputError(f"{origin}: the table has no rows. Give one for each crystal.")
    named: dict[str, list[Any]] = {}
    seen: set[str] = set()
    for name, cells in columns:
        if not name:  # as pandas leaves its index, which comes first
            row = next((row for row, cell in enumerate(cells) if not is_blank(cell)), None)
            if row is None:
                continue
            if named:
                raise InputError(
                    f"{places[row]}: '{str(cells[row])[:40]}' is in a column without a name. "
                    "Name the column, or quote the cell before it if that holds the separator."
                )
        if key(name) in seen:
            raise InputError(f"{origin}: two columns are named '{name[:40]}'. Rename one.")
        seen.add(key(name))
        named[name] = cells
    if not named:
        raise InputError(f"{origin}: the table is empty. Give a row for each crystal.")
    return Table(origin, named, places, separator)
