"""The text format of the TUDataset collection (Morris et al. 2020). Its numbers count from 1."""

import dataclasses
import io
import warnings
from pathlib import Path

import numpy as np

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.graphs.indexing import row_starts
from tfcgnn.graphs.ksets.plain import PlainGraph
from tfcgnn.graphs.ksets.set_types import stable_hash
from tfcgnn.readers import files
from tfcgnn.readers.collection import Collection, Entry
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.tables.table import Table

LABEL = "label"
_INDICATOR = "graph_indicator.txt"
_TO_SPACES = str.maketrans(',;"', "   ")


def is_tu_folder(folder: Path) -> bool:
    return any(folder.glob(f"[!.]*_{_INDICATOR}"))


def _loaded(text: str, dtype: type) -> np.ndarray:
    try:
        return np.loadtxt(io.StringIO(text), dtype, comments=None, ndmin=2)
    except ValueError:  # np.savetxt writes whole numbers as 1.0e+00
        values = np.loadtxt(io.StringIO(text), comments=None, ndmin=2)
        if (values % 1).any() or (abs(values) >= 2**53).any():
            raise
        return values.astype(dtype)


class _Lines:
    """The lines of a file that are not blank, with their numbers."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        with files.located(path):
            lines = files.decoded(files.read_bytes(path), encoding).splitlines()
        filled = np.array([bool(line.strip(" \t,;")) for line in lines], bool)
        self.texts = [line.strip() for line, kept in zip(lines, filled, strict=True) if kept]
        self._numbers = np.flatnonzero(filled) + 1

    def place(self, row: int) -> str:
        return f"{self.path}, line {self._numbers[row]}"

    def refuse(self, wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(f"{self.place(row)}: '{self.texts[row][:40]}' {cause}")

    def check_length(self, expected: int, what: str) -> None:
        if (count := len(self.texts)) != expected:
            place = self.place(min(expected, count - 1)) if count else self.path
            other = "A.txt" if what == "edges" else _INDICATOR
            raise InputError(
                f"{place}: the file has {count:,} lines, but {other} has {expected:,} {what}. "
                "Give one line for each."
            )

    def numbers(self, dtype: type, columns: int | None = None) -> np.ndarray:
        is_whole = dtype is np.int64

        def parse(texts: list[str]) -> np.ndarray | None:
            text = "\n".join(texts).translate(_TO_SPACES)
            try:
                with warnings.catch_warnings(action="ignore"):
                    values = _loaded(text, dtype)
            except (ValueError, OverflowError):
                return None
            fits = len(values) == len(texts) and columns in (None, values.shape[1])
            return values if fits and np.isfinite(values).all() else None

        if not self.texts:
            return np.zeros((0, columns or 0), dtype)
        if (values := parse(self.texts)) is not None:
            return values
        good, bad = 0, len(self.texts)  # bisects for the first line that fails
        while bad - good > 1:
            middle = (good + bad) // 2
            fails = parse(self.texts[:1] + self.texts[good:middle]) is None
            good, bad = (good, middle) if fails else (middle, bad)
        wanted = {1: "one whole number", 2: "two whole numbers"}.get(
            columns or 0, f"as many {'whole' if is_whole else 'finite'} numbers as the first line"
        )
        raise InputError(f"{self.place(good)}: '{self.texts[good][:40]}' should be {wanted}.")


def read_tu_layout(folder: Path, encoding: str) -> Collection:
    found = sorted(folder.glob(f"[!.]*_{_INDICATOR}"))
    if len(found) > 1:
        raise InputError(f"{folder}: it holds several data sets. Give each a folder of its own.")

    def path_of(part: str) -> Path:
        return folder / f"{found[0].name.removesuffix(_INDICATOR)}{part}.txt"

    def optional(part: str, count: int, what: str) -> _Lines | None:
        if not path_of(part).exists():
            return None
        lines = _Lines(path_of(part), encoding)
        lines.check_length(count, what)
        return lines

    graph_of = _graph_of_each_node(_Lines(found[0], encoding))
    nodes, count = len(graph_of), graph_of.max() + 1
    labels, attributes = (optional(f"node_{p}", nodes, "nodes") for p in ("labels", "attributes"))
    whole = PlainGraph(
        nodes,
        _edges(_Lines(path_of("A"), encoding), graph_of),
        _labels(labels) if labels else None,
        attributes.numbers(np.float32) if attributes else np.zeros((nodes, 0)),
    )
    try:
        labels, attributes = (
            optional(f"edge_{p}", len(whole.edges), "edges") for p in ("labels", "attributes")
        )
        whole = dataclasses.replace(
            whole,
            edge_labels=_labels(labels) if labels and labels.texts else None,
            edge_attributes=attributes.numbers(np.float32) if attributes else None,
        )
    except InputError as error:
        whole = dataclasses.replace(whole, edge_fault=str(error))
    graphs = _graphs(graph_of, whole)

    columns = {}
    classes, values = (optional(f"graph_{p}", count, "graphs") for p in ("labels", "attributes"))
    if classes:
        columns[LABEL] = classes.texts
        parts = [[part.strip() for part in text.split(",")] for text in classes.texts]
        if len(parts[0]) > 1 and len({*map(len, parts)}) == 1:
            for index, column in enumerate(zip(*parts, strict=True), start=1):
                columns[f"{LABEL}_{index}"] = list(column)
    if values:
        for index, numbers in enumerate(values.numbers(np.float64).T, start=1):
            columns[f"attribute_{index}"] = [repr(value) for value in numbers.tolist()]
    places = [f"{folder}, graph {index + 1}" for index in range(count)]
    entries = [Entry(str(i + 1), places[i], graph) for i, graph in enumerate(graphs)]
    table = Table(str(folder), columns, places)
    return Collection(entries, table, NodeKind.of(graphs[0]), LABEL if classes else None)


def _labels(lines: _Lines) -> np.ndarray:
    """Several labels count as one, which is that of a tuple in networkx."""
    labels = lines.numbers(np.int64)
    if labels.shape[1] == 1:
        return labels[:, 0]
    kinds, kind_of = np.unique(labels, axis=0, return_inverse=True)
    return np.array([stable_hash(str(tuple(kind))) for kind in kinds.tolist()])[kind_of.ravel()]


def _graph_of_each_node(lines: _Lines) -> np.ndarray:
    graph_of = lines.numbers(np.int64, 1)[:, 0] - 1
    if not len(graph_of):
        raise InputError(f"{lines.path}: it is empty. Give each node's graph, one per line.")
    lines.refuse(
        (graph_of < 0) | (graph_of >= len(np.unique(graph_of))),
        "is out of sequence. Number the graphs from 1, without gaps.",
    )
    return graph_of


def _edges(lines: _Lines, graph_of: np.ndarray) -> np.ndarray:
    edges = lines.numbers(np.int64, 2) - 1
    if not len(edges):
        warnings.warn(
            f"{lines.path} is empty, so no graph has an edge.", InputWarning, stacklevel=2
        )
    lines.refuse(
        ((edges < 0) | (edges >= len(graph_of))).any(axis=1),
        f"names a node that {_INDICATOR} does not have. Nodes count from 1 to {len(graph_of)}.",
    )
    lines.refuse(
        graph_of[edges[:, 0]] != graph_of[edges[:, 1]],
        f"joins nodes of two different graphs. Remove the edge, or correct {_INDICATOR}.",
    )
    return edges


def _graphs(graph_of: np.ndarray, whole: PlainGraph) -> list[PlainGraph]:
    sizes, edges = np.bincount(graph_of), whole.edges

    def taken(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
        return None if values is None else values[rows]

    def grouped(owners: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum(np.bincount(owners, minlength=len(sizes)))
        return np.split(np.argsort(owners, kind="stable"), ends[:-1])

    members = grouped(graph_of)
    within = np.empty_like(graph_of)
    within[np.concatenate(members)] = np.arange(len(graph_of)) - np.repeat(row_starts(sizes), sizes)
    return [
        PlainGraph(
            len(nodes),
            within[edges[links]],
            taken(whole.labels, nodes),
            whole.attributes[nodes],
            taken(whole.edge_labels, links),
            taken(whole.edge_attributes, links),
            edge_fault=whole.edge_fault,
        )
        for nodes, links in zip(members, grouped(graph_of[edges[:, 0]]), strict=True)
    ]
