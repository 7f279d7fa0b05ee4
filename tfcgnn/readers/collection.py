"""What every layout of a data set is read into, before any graph is built."""

import dataclasses
from typing import Any

from tfcgnn.errors import InputError
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.tables.table import Table


@dataclasses.dataclass(frozen=True)
class Entry:
    """One row of a data set, or one input to predict."""

    id: str
    origin: str  # for messages
    source: Any  # a path, text or an object; or the InputError that says why there is none
    index: int | None = None  # which of the source's structures, if it has several


@dataclasses.dataclass(frozen=True)
class Collection:
    entries: list[Entry]
    table: Table  # the columns that may be targets, with a row per entry
    node_kind: NodeKind = dataclasses.field(default_factory=NodeKind)
    class_column: str | None = None  # the default target, if the layout says that it has classes


def without_duplicates(entries: list[Entry]) -> list[Entry]:
    """Marks the rows whose id is empty, or was seen before."""
    first: dict[str, Entry] = {}
    checked = []
    for entry in entries:
        problem = None
        if not entry.id:
            problem = "the id is empty. Fill it in, or remove the row."
        elif isinstance(entry.source, str) and entry.source == entry.id:
            pass  # a SMILES that stands in for an id, and may well be measured twice
        elif (earlier := first.setdefault(entry.id, entry)) is not entry:
            problem = (
                f"the id '{entry.id}' is a duplicate of {earlier.origin}. Keep one of the two, "
                "or name the columns that tell them apart with --features."
            )
        checked.append(dataclasses.replace(entry, source=InputError(problem)) if problem else entry)
    return checked
