"""The inputs of a prediction: structure files, folders of them, and data sets."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from pymatgen.core import IMolecule, IStructure

from tfcgnn.errors import InputError
from tfcgnn.readers import files, original_layout
from tfcgnn.readers.building import MakeGraph, build
from tfcgnn.readers.collection import Entry
from tfcgnn.readers.folders import stem, structure_files
from tfcgnn.readers.layouts import TableOptions, read_collection
from tfcgnn.readers.structures.formats import NotAStructureError
from tfcgnn.readers.tables import is_table


@dataclasses.dataclass
class Inputs:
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
    return [inputs] if is_one else list(inputs)


def read_inputs(
    inputs: Any, make_graph: MakeGraph, options: TableOptions, *, elements_known: bool = True
) -> Inputs:
    """The graphs of all that can be read, in order, and what is wrong with the rest."""
    entries: list[Entry] = []
    in_folders: set[int] = set()
    for position, item in enumerate(as_list(inputs)):
        is_path = isinstance(item, str) and "\n" not in item and not item.startswith("{")
        source = Path(item) if is_path else item
        found = list(_entries_of(source, position, options, elements_known))
        if len(found) > 1:
            in_folders.update(range(len(entries), len(entries) + len(found)))
        entries += found

    entries = _with_distinct_ids(entries)
    result = Inputs()
    for row, (entry, outcomes) in enumerate(zip(entries, build(entries, make_graph), strict=True)):
        for index, outcome in enumerate(outcomes):
            if not (row in in_folders and isinstance(outcome, NotAStructureError)):
                result.add(entry.id if len(outcomes) == 1 else f"{entry.id}#{index}", outcome)
    return result


def is_data_set(source: Any) -> bool:
    if not isinstance(source, Path):
        return isinstance(source, pd.DataFrame)
    if source.is_dir():
        return (source / original_layout.GRAPHS).exists()
    if files.plain_name(source).endswith(".json"):
        with files.located(source):
            start = files.read_bytes(source)[:200].lstrip(b"\xef\xbb\xbf{ \t\r\n")
        return start.startswith((b'"index"', b'"columns"', b'"data"'))
    return is_table(source) or source.suffix.lower() == ".db"


def _entries_of(
    source: Any, position: int, options: TableOptions, elements_known: bool
) -> Iterator[Entry]:
    origin = str(source) if isinstance(source, Path) else f"input {position}"
    try:
        if isinstance(source, Path) and not source.exists():
            raise InputError(f"{source}: there is no such file or folder. Check the path.")
        collection = read_collection(source, options) if is_data_set(source) else None
        if (collection is None or collection.elements_known) != elements_known:
            raise InputError(
                f"{origin}: {'this data' if elements_known else 'the training data'} has "
                "no atomic_numbers in its config.json, so its nodes cannot be matched to elements. "
                "Add them there."
            )
        if collection is not None:
            yield from collection.entries
        elif not isinstance(source, Path):
            yield Entry(str(position), origin, source)
        elif paths := structure_files(source) if source.is_dir() else [source]:
            yield from (Entry(stem(path.name), str(path), path) for path in paths)
        else:
            raise InputError(f"{source}: there are no structure files in this folder.")
    except InputError as error:
        yield Entry("", "", error)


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
