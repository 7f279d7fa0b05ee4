"""From whatever a user gives to a data set, for every command and for Python."""

import collections
import dataclasses
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pymatgen.core import IMolecule, IStructure

from tfcgnn.data.dataset import DataSet, warn_of_passed_over
from tfcgnn.data.prepared import is_prepared, read_prepared
from tfcgnn.errors import WARNING_FILTERS, InputError
from tfcgnn.readers import files
from tfcgnn.readers.collection import Entry
from tfcgnn.readers.example import load_example
from tfcgnn.readers.layouts.data_sets import is_data_set, read_collection, tables_in
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.readers.molecules.sources import is_smiles
from tfcgnn.readers.networks import from_network, is_network
from tfcgnn.readers.node_kind import MOLECULES, NodeKind, kind_of
from tfcgnn.readers.structures.folders import passed_over, stem, structure_files
from tfcgnn.readers.structures.formats import XYZ, format_of
from tfcgnn.readers.tables.table import Table
from tfcgnn.readers.tables.targets import column_named

_FILE_NAME = re.compile(r"\.[a-z]{3,}$|\.(gz|xz|bz2)$")


def read_data(
    source: Any,
    *,
    id_column: str | None = None,
    structure_column: str | None = None,
    encoding: str = files.DEFAULT_ENCODING,
) -> DataSet:
    """Reads a data set once, to look at it or to train on it several times.

    Args:
        source: The path of anything that `tfcgnn-train` takes, or a DataFrame with a column of
            structures, of their files' paths, or of SMILES.
        id_column: The table's column of ids, if it is not found.
        structure_column: Its column of structures, files or SMILES, if there is a doubt.
        encoding: That of a table in text.
    """
    return data_in(source, TableOptions(encoding, id_column, structure_column))


def data_in(source: Any, options: TableOptions) -> DataSet:
    source = _as_source(source)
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


def given_or_example(source: Any, example: bool, options: TableOptions) -> DataSet:
    if example == (source is not None):
        raise InputError("give either DATA or --example. DATA goes before the flags.")
    data = data_in(load_example() if example else source, options)
    return dataclasses.replace(data, name="example") if example else data


def read_inputs(
    inputs: Any,
    options: TableOptions | None = None,
    node_kind: NodeKind | None = None,
    features: Sequence[str] = (),
) -> DataSet:
    """Structure files, folders of them, objects and data sets, as one data set to predict.

    All must have nodes of `node_kind` or, if that is None, of the same kind as the first. An input
    that cannot be used becomes a faulty row. With `features`, each needs a table with those.
    """
    entries: list[Entry] = []
    found_rows: set[int] = set()
    columns: dict[str, list[Any]] = {name: [] for name in features}
    separator, is_given = None, node_kind is not None
    options = options or TableOptions()
    for position, item in enumerate(as_list(inputs)):
        source = item if is_typed_smiles(item, node_kind) else _as_source(item)
        try:
            if features:
                data = _with_features(source, position, options, features)
                own, kind, cells = list(data.entries), data.node_kind, data.cells.columns
                separator = data.cells.separator
            else:
                own, kind = _entries_of(source, position, options, node_kind)
            node_kind = node_kind or kind
            if kind == node_kind and not (node_kind.has_edge_labels or node_kind.edge_attributes):
                node_kind = node_kind if is_given else kind  # the first may have had no edge at all
            if kind != node_kind:
                origin = source if isinstance(source, Path) else f"input {position}"
                raise InputError(f"{origin}: expected {node_kind}, not {kind}.")
        except InputError as error:
            own, cells = [Entry("", "", error)], {name: [""] for name in features}
        for name in features:
            columns[name] += cells[name]
        if isinstance(source, Path) and source.is_dir() and len(own) > 1 and not features:
            found_rows.update(range(len(entries), len(entries) + len(own)))
        entries += own
    entries = entries if features else _with_distinct_ids(entries)
    return DataSet(
        "the inputs",
        [entry.id for entry in entries],
        Table("the inputs", columns, [entry.origin for entry in entries], separator),
        entries,
        node_kind or NodeKind(),
        found_rows=frozenset(found_rows),
    )


def has_table(source: Any) -> bool:
    """Whether it is a data set in itself, rather than structures that may lie beside a table."""
    is_stored = isinstance(source, Path) and is_prepared(source)
    return is_stored or isinstance(source, DataSet) or is_data_set(source)


def is_typed_smiles(item: Any, wanted: NodeKind | None = None) -> bool:
    """A file of that name comes first. Where molecules are wanted, a faulty SMILES counts too."""
    if not isinstance(item, str) or "\n" in item.strip() or wanted not in (None, MOLECULES):
        return False
    if os.path.exists(item):  # noqa: PTH110 (it never raises, however long the text)
        return False
    return is_smiles(item.strip()) or (wanted is not None and not _FILE_NAME.search(item))


def as_list(inputs: Any) -> list[Any]:
    """A structure is itself iterable, so one input is told from many by its type."""
    is_one = isinstance(inputs, str | Path | dict | pd.DataFrame | IStructure | IMolecule)
    is_one = is_one or not isinstance(inputs, Iterable) or hasattr(inputs, "get_chemical_symbols")
    return [inputs] if is_one or is_network(inputs) else list(inputs)


def _as_source(item: Any) -> Any:
    is_path = isinstance(item, str) and "\n" not in item and not item.startswith("{")
    return Path(item) if is_path or isinstance(item, os.PathLike) else item


def _with_features(
    source: Any, position: int, options: TableOptions, features: Sequence[str]
) -> DataSet:
    """A data set with just those columns, under the names that are given."""
    is_path = isinstance(source, Path)
    if not (has_table(source) or (is_path and (source.is_dir() or format_of(source) is XYZ))):
        raise InputError(
            f"{source if is_path else f'input {position}'}: the model needs "
            f"{', '.join(features)} beside each structure. Give a table with a column of "
            "structures or of their files, and a column for each of those."
        )
    data = data_in(source, options)
    cells = data.cells
    own = {name: cells.columns[column_named(cells, name, "a feature")] for name in features}
    return dataclasses.replace(data, cells=dataclasses.replace(cells, columns=own))


def _entries_of(
    source: Any, position: int, options: TableOptions, wanted: NodeKind | None
) -> tuple[list[Entry], NodeKind]:
    def kind(sources: list[Any]) -> NodeKind:
        """The reader of the kind that is wanted says best what is wrong with another."""
        return wanted if wanted and wanted.has_elements else kind_of(sources)

    if is_typed_smiles(source, wanted):
        return [Entry(source.strip(), f"input {position}", source.strip())], MOLECULES
    if isinstance(source, Path) and not os.path.exists(source):  # noqa: PTH110
        if is_smiles(str(source)):
            raise InputError(
                f"{source}: there is no such file, and a SMILES is for molecules only."
            )
        cause = "" if wanted or _FILE_NAME.search(source.name) else ", nor is it a SMILES"
        raise InputError(f"{source}: there is no such file or folder{cause}. Check the path.")
    if has_table(source):
        data = data_in(source, options)
        return data.checked_entries(), data.node_kind
    if is_network(source):
        with files.located(f"input {position}"):
            graph = from_network(source)
        return [Entry(str(position), f"input {position}", graph)], NodeKind.of(graph)
    if not isinstance(source, Path):
        return [Entry(str(position), f"input {position}", source)], kind([source])
    paths = [source]
    if source.is_dir():
        paths, tables = structure_files(source), tables_in(source)
        others = [path for path in passed_over(source) if path not in tables]
        warn_of_passed_over(others, "whose name shows no structure format")
    if not paths:
        raise InputError(f"{source}: there are no structure files in this folder.")
    return [Entry(stem(path.name), str(path), path) for path in paths], kind(paths)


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
