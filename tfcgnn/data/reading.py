"""From whatever a user gives to a data set, for every command and for Python."""

import collections
import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from pymatgen.core import IMolecule, IStructure

from tfcgnn.data.dataset import DataSet, warn_of_passed_over
from tfcgnn.data.prepared import is_prepared, read_prepared
from tfcgnn.errors import WARNING_FILTERS, InputError
from tfcgnn.readers import files
from tfcgnn.readers.collection import Entry, without_duplicates
from tfcgnn.readers.example import load_example
from tfcgnn.readers.layouts.data_sets import TableOptions, is_data_set, read_collection, tables_in
from tfcgnn.readers.networks import from_network, is_network
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.structures.folders import passed_over, stem, structure_files
from tfcgnn.readers.tables.table import Table


def read_data(
    source: Any, *, id_column: str | None = None, encoding: str = files.DEFAULT_ENCODING
) -> DataSet:
    """Reads a data set once, to look at it or to train on it several times.

    Args:
        source: The path of anything that `tfcgnn-train` takes, or a DataFrame with a column of
            structures or of their files' paths.
        id_column: The table's column of ids, if it is not found.
        encoding: That of a table in text.
    """
    source, options = _as_source(source), TableOptions(encoding, id_column)
    if isinstance(source, DataSet):
        return source
    if not isinstance(source, Path | pd.DataFrame):
        return read_inputs(source, options)
    name = str(source) if isinstance(source, Path) else "DataFrame"
    if isinstance(source, Path) and is_prepared(source):
        stored = read_prepared(source)
        return DataSet(
            name, stored.ids, stored.table, stored, stored.node_kind, stored.class_column
        )
    with WARNING_FILTERS:
        read = read_collection(source, options)
    ids = [entry.id for entry in read.entries]
    return DataSet(name, ids, read.table, read.entries, read.node_kind, read.class_column)


def given_or_example(source: Any, example: bool, id_column: str | None, encoding: str) -> DataSet:
    if example == (source is not None):
        raise InputError("give either DATA or --example. DATA goes before the flags.")
    data = read_data(load_example() if example else source, id_column=id_column, encoding=encoding)
    return dataclasses.replace(data, name="example") if example else data


def read_inputs(
    inputs: Any, options: TableOptions | None = None, node_kind: NodeKind | None = None
) -> DataSet:
    """Structure files, folders of them, objects and data sets, as one data set to predict.

    All must have nodes of `node_kind` or, if that is None, of the same kind as the first. An input
    that cannot be used becomes a faulty row.
    """
    entries: list[Entry] = []
    found_rows: set[int] = set()
    for position, source in enumerate(map(_as_source, as_list(inputs))):
        try:
            own, kind = _entries_of(source, position, options or TableOptions())
            node_kind = node_kind or kind
            if kind != node_kind:
                origin = source if isinstance(source, Path) else f"input {position}"
                raise InputError(f"{origin}: expected {node_kind}, not {kind}.")
        except InputError as error:
            own = [Entry("", "", error)]
        if isinstance(source, Path) and source.is_dir() and len(own) > 1:
            found_rows.update(range(len(entries), len(entries) + len(own)))
        entries += own
    entries = _with_distinct_ids(entries)
    return DataSet(
        "the inputs",
        [entry.id for entry in entries],
        Table("the inputs", {}, [entry.origin for entry in entries]),
        entries,
        node_kind or NodeKind(),
        found_rows=frozenset(found_rows),
    )


def has_table(source: Any) -> bool:
    """Whether it is a data set in itself, rather than structures that may lie beside a table."""
    is_stored = isinstance(source, Path) and is_prepared(source)
    return is_stored or isinstance(source, DataSet) or is_data_set(source)


def as_list(inputs: Any) -> list[Any]:
    """A structure is itself iterable, so one input is told from many by its type."""
    is_one = isinstance(inputs, str | Path | dict | pd.DataFrame | IStructure | IMolecule)
    is_one = is_one or not isinstance(inputs, Iterable) or hasattr(inputs, "get_chemical_symbols")
    return [inputs] if is_one or is_network(inputs) else list(inputs)


def _as_source(item: Any) -> Any:
    is_path = isinstance(item, str) and "\n" not in item and not item.startswith("{")
    return Path(item) if is_path or isinstance(item, os.PathLike) else item


def _entries_of(source: Any, position: int, options: TableOptions) -> tuple[list[Entry], NodeKind]:
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"{source}: there is no such file or folder. Check the path.")
    if has_table(source):
        data = read_data(source, id_column=options.id_column, encoding=options.encoding)
        return without_duplicates(list(data.entries)), data.node_kind
    if is_network(source):
        with files.located(f"input {position}"):
            graph = from_network(source)
        return [Entry(str(position), f"input {position}", graph)], NodeKind.of(graph)
    if not isinstance(source, Path):
        return [Entry(str(position), f"input {position}", source)], NodeKind()
    paths = [source]
    if source.is_dir():
        paths, tables = structure_files(source), tables_in(source)
        others = [path for path in passed_over(source) if path not in tables]
        warn_of_passed_over(others, "whose name shows no structure format")
    if not paths:
        raise InputError(f"{source}: there are no structure files in this folder.")
    return [Entry(stem(path.name), str(path), path) for path in paths], NodeKind()


def _with_distinct_ids(entries: list[Entry]) -> list[Entry]:
    """Different files of one name, such as a/POSCAR and b/POSCAR, go by their paths."""
    origins = collections.defaultdict(set)
    for entry in entries:
        origins[entry.id].add(entry.origin)
    return [
        dataclasses.replace(entry, id=str(entry.source))
        if len(origins[entry.id]) > 1 and isinstance(entry.source, Path)
        else entry
        for entry in entries
    ]
