"""From entries to graphs, on all cores."""

import functools
import io
import itertools
import pickle
import sys
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from tqdm import tqdm

from tfcgnn.cpu_tuning import cores
from tfcgnn.errors import WARNING_FILTERS, InputError, InputWarning, warn
from tfcgnn.graphs.crystals.crystal import BondedSites
from tfcgnn.graphs.error_lists import attempt, of_the_sound
from tfcgnn.graphs.ksets.plain import PlainGraph
from tfcgnn.readers.collection import Entry
from tfcgnn.readers.molecules.sources import molecules_in
from tfcgnn.readers.node_kind import MOLECULES, NodeKind
from tfcgnn.readers.structures.formats import crystals_in

_CHUNK = 100
_WORTH_WORKERS = 2000  # sources; a worker takes a second or two to start
# For each worker, and in all: enough to keep them busy while TensorFlow loads, in bounded memory.
_CHUNKS_AHEAD, _FEWEST_AHEAD = 5, 30
_SHOWN_WARNINGS = 20

MakeGraphs = Callable[[list[Any]], list[Any]]  # a graph or an InputError for each item
Outcomes = list[Any]  # for each structure of a source: its graph, or an InputError


class Built(NamedTuple):
    outcomes: Outcomes
    notes: list[str]  # the warnings about the source


Builder = Callable[[Sequence[Any]], Iterator[Built]]


class _Chunk(list[Built]):
    """As joblib pickles them, a graph's small arrays cost more to send than to build."""

    def __reduce__(self) -> tuple[Any, ...]:
        pickler = pickle.Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = {np.ndarray: _as_bytes}
        pickler.dump(list(self))
        return pickle.loads, (stream.getvalue(),)


def _as_bytes(array: np.ndarray) -> Any:
    if array.dtype.hasobject:
        return array.__reduce__()
    return np.ndarray, (array.shape, array.dtype, bytearray(array.tobytes()))


def progress_bar(iterable: Any = None, **options: Any) -> tqdm:
    """A bar on standard error that does not flood a log file."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(iterable, mininterval=interval, maxinterval=60, dynamic_ncols=True, **options)


def _read(source: Any, kind: NodeKind) -> Built:
    with warnings.catch_warnings(record=True, action="always") as caught:
        ready = isinstance(source, InputError | BondedSites | PlainGraph)
        items = (
            [source]
            if ready
            else attempt(molecules_in if kind == MOLECULES else crystals_in, source)
        )
    notes = [str(warning.message) for warning in caught if warning.category is InputWarning]
    return Built(items if isinstance(items, list) else [items], notes)


def _build(sources: Sequence[Any], make_graphs: MakeGraphs, kind: NodeKind) -> list[Built]:
    # The warnings are NumPy's, about cells that are then refused.
    with WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
        read = [_read(source, kind) for source in sources]
        items = [item for one in read for item in one.outcomes]
        graphs = (
            graph
            for start in range(0, len(items), _CHUNK)  # as one file can hold a whole data set
            for graph in of_the_sound(make_graphs, items[start : start + _CHUNK])
        )
        return _Chunk(Built([next(graphs) for _ in own], notes) for own, notes in read)


def _build_all(sources: Sequence[Any], make_graphs: MakeGraphs, kind: NodeKind) -> Iterator[Built]:
    # Sending a pymatgen object to a worker costs about as much as building its graph here.
    costly = sum(isinstance(source, Path | str | PlainGraph) for source in sources)
    worth_it = costly >= _WORTH_WORKERS or len(sources) >= 5 * _WORTH_WORKERS
    workers = cores() if worth_it else 1
    tasks = [
        joblib.delayed(_build)(sources[start : start + _CHUNK], make_graphs, kind)
        for start in range(0, len(sources), _CHUNK)
    ]
    size = max(_CHUNKS_AHEAD * workers, _FEWEST_AHEAD * (workers > 1))
    windows = (
        joblib.Parallel(workers, return_as="generator", pre_dispatch="all")(tasks[i : i + size])
        for i in range(0, len(tasks), size)
    )
    with progress_bar(total=len(sources), desc="Building graphs", unit="", delay=1) as bar:
        # Each window is started before the one in front of it is used up.
        for window, _ in itertools.pairwise(itertools.chain(windows, [()])):
            for chunk in window:
                bar.update(len(chunk))
                yield from chunk


def builder_of(make_graphs: MakeGraphs, kind: NodeKind) -> Builder:
    return functools.partial(_build_all, make_graphs=make_graphs, kind=kind)


def _identity(source: Any) -> Hashable:
    return source if isinstance(source, Path) else id(source)


def build(entries: Sequence[Entry], builder: Builder) -> Iterator[Outcomes]:
    """Each entry's graphs, or errors that name their place.

    A file is read only once, and its graphs are held only until its last entry.
    """
    sources = {_identity(entry.source): entry.source for entry in entries}
    last_use = {_identity(entry.source): entry for entry in entries}
    upcoming = builder(list(sources.values()))
    held: dict[Hashable, Built] = {}
    notes: dict[str, None] = {}
    for entry in entries:
        key = _identity(entry.source)
        built = held.pop(key, None) or next(upcoming)
        if last_use[key] is not entry:
            held[key] = built
        notes |= {f"{_place(entry)}: {note}": None for note in built.notes}
        yield _placed(entry, built.outcomes)
    next(upcoming, None)  # lets the builder finish
    shown = list(notes)[:_SHOWN_WARNINGS]
    if len(notes) > len(shown):
        shown.append(f"and {len(notes) - len(shown)} more warnings about structures.")
    for note in shown:
        warn(note)


def _place(entry: Entry) -> str:
    return str(entry.source) if isinstance(entry.source, Path) else entry.origin


def _placed(entry: Entry, outcomes: Outcomes) -> Outcomes:
    count = len(outcomes)
    if not entry.origin:  # an error that names its place already
        return outcomes
    if entry.index is not None and entry.index >= count and not isinstance(outcomes[0], InputError):
        cause = f"{entry.source} has no structure #{entry.index}. They count from 0."
        return [InputError(f"{entry.origin}: {cause}")]
    chosen = range(count) if entry.index is None else [min(entry.index, count - 1)]
    return [
        type(outcome)(f"{_place(entry)}{f', structure #{index}' * (count > 1)}: {outcome}")
        if isinstance(outcome := outcomes[index], InputError)
        else outcome
        for index in chosen
    ]


def build_one_each(entries: Sequence[Entry], builder: Builder) -> Iterator[Any]:
    """Like `build`, for rows that must stand for exactly one structure."""
    return (
        outcomes[0]
        if len(outcomes) == 1
        else InputError(
            f"{entry.origin}: {_place(entry)} holds {len(outcomes)} structures. "
            f"Say which one is meant with an id such as '{entry.id}#0'."
        )
        for entry, outcomes in zip(entries, build(entries, builder), strict=True)
    )
