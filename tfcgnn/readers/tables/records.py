"""Tables as programs write them: JSON in any of pandas' orients, replies of APIs, and Parquet."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tfcgnn.errors import InputError
from tfcgnn.readers import files
from tfcgnn.readers.structures.formats import is_structure
from tfcgnn.readers.tables.header import SAMPLE_ROWS, made_up_names
from tfcgnn.readers.tables.table import (
    STRUCTURE_NAMES,
    as_cell,
    check_size,
    has_usual_name,
    is_blank,
)

JSON_LINES = (".jsonl", ".ndjson")
_WRAPPERS = ("data", "response", "results", "result", "entries", "records")
# Of a record that is a structure itself: where its values are, and which numbers are not values.
_VALUE_FIELDS = ("attributes", "properties", "key_value_pairs", "info")
_OWN_FIELDS = ("lattice", "cell", "charge", "ctime", "mtime")
_PARQUET_BATCH = 64


def json_frame(path: Path) -> pd.DataFrame:
    content = _json_at(path)
    with files.library_errors("a table in JSON"):
        return _frame(content)


def is_json_table(path: Path, *, surely: bool = False) -> bool:
    """False for a file of structures alone, and for JSON of any other kind.

    Settings and scores can look like a table too. It is surely one if it has structures or ids.
    """
    if path.is_file() and path.stat().st_size > files.MAX_STRUCTURE_BYTES:
        return True
    try:
        content = _json_at(path)
        if _holds_structures_alone(content):
            return False
        with files.library_errors("a table in JSON"):
            frame = _frame(content)
    except _NotOneTableError:
        return not surely
    except InputError:  # whoever reads it will say why
        return False
    cells = frame.head(SAMPLE_ROWS).to_numpy().flat
    return not surely or has_usual_name(frame) or any(map(is_structure, cells))


def parquet_frame(path: Path) -> pd.DataFrame:
    import pyarrow as pa  # it takes a while to load, and most data sets never need it
    import pyarrow.parquet

    with files.library_errors("Parquet"):
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(files.read_bytes(path)))
        check_size(file.metadata.num_rows, len(file.schema_arrow))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        files.check_unpacked_size(sum(group.total_byte_size for group in groups))
        batches, size = [], 0
        for batch in file.iter_batches(_PARQUET_BATCH, use_threads=False):
            files.check_unpacked_size(size := size + batch.nbytes)  # a value is stored only once
            batches.append(batch)
        frame = _from_records([record for batch in batches for record in batch.to_pylist()])
        stored = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        return _with_index(frame, [name for name in stored if isinstance(name, str)])


class _NotOneTableError(InputError):
    """JSON that is meant as a data set, but whose lists do not make one table."""


def _json_at(path: Path) -> Any:
    values = files.parse_json_values(files.decoded(files.read_bytes(path)))
    is_one = len(values) == 1 and not files.plain_name(path).endswith(JSON_LINES)
    return values[0] if is_one else values


def _holds_structures_alone(content: Any) -> bool:
    if isinstance(content, dict):
        inner = (content, content.get("data"), content.get("structure"))
        return "nextid" in content or any(map(is_structure, inner))
    return isinstance(content, list) and all(map(_is_own_structure, content))


def _is_own_structure(record: Any) -> bool:
    """Whether it is a structure itself, and not a record with a field named `sites`, say."""
    if not isinstance(record, dict):
        return is_structure(record)
    return is_structure(record) and not any(is_structure(record.get(n)) for n in STRUCTURE_NAMES)


def _frame(content: Any) -> pd.DataFrame:
    if isinstance(content, dict):
        return _from_mapping(content)
    if isinstance(content, list) and all(isinstance(item, list) for item in content):
        return _from_lists(content)
    if _is_records(content):
        return _from_records(content)
    raise _no_table()


def _no_table() -> InputError:
    return InputError(
        "it is not a table in JSON. Give a list with a record for each crystal, "
        'as in [{"id": "a", "structure": {...}, "gap": 1.5}].'
    )


def _is_records(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, dict) or is_structure(item) for item in value)
    )


def _from_mapping(content: dict[str, Any]) -> pd.DataFrame:
    values = list(content.values())
    if {"columns", "data"} <= content.keys():  # pandas' split, which Matbench uses
        check_size(len(content["data"]), len(content["columns"]))
        return pd.DataFrame(content["data"], content.get("index"), content["columns"], dtype=object)
    if {"schema", "data"} <= content.keys() and _is_records(content["data"]):  # pandas' table
        return _with_index(_from_records(content["data"]), content["schema"].get("primaryKey", []))
    if "nextid" in content:  # ASE's database
        names = [name for name in content if name.isdecimal()]
        return _from_records([content[name] for name in names], names)
    if _is_lists_by_column(content):
        return _from_records(
            dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)
        )
    if is_structure(content) or any(is_structure(content.get(name)) for name in STRUCTURE_NAMES):
        return _from_records([content])
    if (inner := _unwrapped(content)) is not None:
        return _frame(inner)
    if values and all(map(is_structure, values)):
        return _from_records(values, list(content))
    if values and all(isinstance(value, dict) for value in values):
        by_row = _transposed(content) if _is_by_column(content) else content
        return _from_records(by_row.values(), list(by_row))
    if values and all(isinstance(value, int | float | None) for value in values):
        return _from_records(({"target": value} for value in values), list(content))
    raise _no_table()


def _is_lists_by_column(content: dict[str, Any]) -> bool:
    if not all(isinstance(value, list) for value in content.values()):
        return False
    is_known = has_usual_name(content) or (
        len(content) > 1 and sum(any(map(is_structure, cells)) for cells in content.values()) == 1
    )
    if is_known and len({len(cells) for cells in content.values()}) > 1:
        if content.keys() & _WRAPPERS:
            return False
        raise _NotOneTableError("its lists differ in length. Give each a value for every crystal.")
    return is_known


def _unwrapped(content: dict[str, Any]) -> Any:
    """The table within a reply, which has notes about the request beside it. Else None."""
    for name in _WRAPPERS:
        inner = content.get(name)
        if isinstance(inner, dict):
            others = [value for value in content.values() if value is not inner]
            if not any(
                isinstance(other, dict) and other.keys() == inner.keys() for other in others
            ):
                return inner  # rather than a column of that name
        elif isinstance(inner, list):
            return inner
    names = [name for name, value in content.items() if _is_records(value)]
    if len(names) > 1:
        raise _NotOneTableError(
            f"it holds several lists of records ({', '.join(names)[:80]}). Join them into one."
        )
    return content[names[0]] if names else None


def _is_by_column(content: dict[str, dict[str, Any]]) -> bool:
    """Tells pandas' {column: {row: value}} from its {row: {column: value}}."""
    cells = [
        (outer, inner, value)
        for outer, some in itertools.islice(content.items(), SAMPLE_ROWS)
        for inner, value in itertools.islice(some.items(), SAMPLE_ROWS)
    ]
    first = next(iter(content.values()))
    if has_usual_name(content) != has_usual_name(first):
        return has_usual_name(content)
    if structures := [cell for cell in cells if _has_structure(cell[2])]:  # they fill a column
        return len({cell[0] for cell in structures}) <= len({cell[1] for cell in structures})
    return len(content) <= len(first)


def _has_structure(value: Any) -> bool:
    return any(map(is_structure, dict(_flattened("", value)).values()))


def _transposed(columns: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for name, cells in columns.items():
        for row, cell in cells.items():
            rows.setdefault(row, {})[name] = cell
    return rows


def _from_lists(rows: list[list[Any]]) -> pd.DataFrame:
    """pandas' values, or rows below a header."""
    rows = [[as_cell(value) for value in row] for row in rows]
    top = rows[:SAMPLE_ROWS]
    if not top or any(all(map(is_blank, row)) for row in top):
        raise _no_table()
    check_size(len(rows), max(map(len, rows)))
    # A program writes no titles, and pandas no header.
    has_header = has_usual_name(top[0]) and not any(map(is_structure, top[0]))
    names = [str(name) for name in top[0]] if has_header else made_up_names(top)
    return pd.DataFrame(rows[has_header:], columns=names, dtype=object)


def _from_records(records: Iterable[Any], ids: Sequence[str] | None = None) -> pd.DataFrame:
    rows = [dict(_fields(record)) for record in records]
    names = dict.fromkeys(itertools.chain.from_iterable(rows))
    check_size(len(rows), len(names))
    columns = {name: [row.get(name) for row in rows] for name in names}
    # A null, where other records have fields within, is no column of its own.
    parents = {name[:at] for name in names for at, mark in enumerate(name) if mark == "."}
    series = {
        name: pd.Series(cells, dtype=object)
        for name, cells in columns.items()
        if name not in parents or any(cell is not None for cell in cells)
    }
    frame = pd.DataFrame(series, pd.RangeIndex(len(rows)))
    return frame if ids is None else frame.set_axis(pd.Index(ids, dtype=object))


def _fields(record: Any) -> Iterator[tuple[str, Any]]:
    is_own_structure = _is_own_structure(record)
    for name, value in record.items() if isinstance(record, dict) else []:
        if is_own_structure and name in _VALUE_FIELDS and isinstance(value, dict):
            yield from (field for item in value.items() for field in _flattened(*item))
        elif not (is_own_structure and name in _OWN_FIELDS):
            yield from _flattened(name, value)
    if is_own_structure:
        yield "structure", record


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and not is_structure(value):
        for inner, item in value.items():
            yield from _flattened(f"{name}.{inner}", item)
    else:
        yield name, value


def _with_index(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Puts pandas' index back, so that it is no target. One with a usual name stays a column."""
    return frame.set_index(names[0]) if len(names) == 1 and not has_usual_name(names) else frame
