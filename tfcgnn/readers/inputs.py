"""The inputs of a prediction: structure files, folders of them, and data sets."""

import collections
import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from pymatgen.core import IMolecule, IStructure

from tfcgnn.data.building import MakeGraphs, build, builder_of
from tfcgnn.data.prepared import is_prepared
from tfcgnn.errors import InputError
from tfcgnn.readers import files
from tfcgnn.readers.collection import Entry
from tfcgnn.readers.layouts import original as original_layout
from tfcgnn.readers.layouts.data_sets import TableOptions, read_collection
from tfcgnn.readers.layouts.tu import is_tu_folder
from tfcgnn.readers.networks import from_network, is_network
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.structures.folders import stem, structure_files
from tfcgnn.readers.structures.formats import NotAStructureError
from tfcgnn.readers.tables.table import is_table


@dataclasses.dataclass
class Inputs:
    node_kind: NodeKind | None
    ids: list[str] = dataclasses.field(default_factory=list)
    graphs: list[Any] = dataclasses.field(default_factory=list)
    problems: list[str] = dataclasses.field(default_factory=list)

    def add(self, name: str, outcome: Any) -> None:
        if isinstance(outcome, InputError):
            self.problems.append(str(outcome))
        else:
            self.ids.append(name)
            self.graphs.append(outcome)


def as_list(inputs: Any) -> list[Any]:
    """A structure is itself iterable, so one input is told from many by its type."""
    is_one = isinstance(inputs, str | Path | dict | pd.DataFrame | IStructure | IMolecule)
    is_one = is_one or not isinstance(inputs, Iterable) or hasattr(inputs, "get_chemical_symbols")
    return [inputs] if is_one or is_network(inputs) else list(inputs)


def read_inputs(
    inputs: Any, make_graphs: MakeGraphs, options: TableOptions, node_kind: NodeKind | None
) -> Inputs:
    """The graphs of all that can be read, in order, and what is wrong with the rest.

    All inputs must have nodes of `node_kind` or, if that is None, of the same kind as the first.
    """
    result = Inputs(node_kind)
    entries: list[Entry] = []
    in_folders: set[int] = set()
    for position, item in enumerate(as_list(inputs)):
        is_path = isinstance(item, str) and "\n" not in item and not item.startswith("{")
        source = Path(item) if is_path else item
        try:
            found, kind = _entries_of(source, position, options)
            result.node_kind = result.node_kind or kind
            if kind != result.node_kind:
                origin = source if isinstance(source, Path) else f"input {position}"
                raise InputError(f"{origin}: expected {result.node_kind}, not {kind}.")
        except InputError as error:
            found = [Entry("", "", error)]
        if len(found) > 1:
            in_folders.update(range(len(entries), len(entries) + len(found)))
        entries += found

    entries = _with_distinct_ids(entries)
    built = build(entries, builder_of(make_graphs))
    for row, (entry, outcomes) in enumerate(zip(entries, built, strict=True)):
        for index, outcome in enumerate(outcomes):
            if not (row in in_folders and isinstance(outcome, NotAStructureError)):
                result.add(entry.id if len(outcomes) == 1 else f"{entry.id}#{index}", outcome)
    return result


def is_data_set(source: Any) -> bool:
    if not isinstance(source, Path):
        return isinstance(source, pd.DataFrame)
    if source.is_dir():
        return (
            (source / original_layout.GRAPHS).exists()
            or is_tu_folder(source)
            or is_prepared(source)
        )
    if files.plain_name(source).endswith(".json"):
        with files.located(source):
            start = files.read_bytes(source)[:200].lstrip(b"\xef\xbb\xbf{ \t\r\n")
        return start.startswith((b'"index"', b'"columns"', b'"data"'))
    return is_table(source) or source.suffix.lower() == ".db"


def _entries_of(source: Any, position: int, options: TableOptions) -> tuple[list[Entry], NodeKind]:
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"{source}: there is no such file or folder. Check the path.")
    if is_data_set(source):
        collection = read_collection(source, options)
        return collection.entries, collection.node_kind
    if is_network(source):
        with files.located(f"input {position}"):
            graph = from_network(source)
        return [Entry(str(position), f"input {position}", graph)], NodeKind.of(graph)
    if not isinstance(source, Path):
        return [Entry(str(position), f"input {position}", source)], NodeKind()
    paths = structure_files(source) if source.is_dir() else [source]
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
