"""The original CGNN's layout: config.json, graph_data.npz, targets.csv and split.json."""

import contextlib
import dataclasses
import itertools
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.graphs.crystals.bonds import MAX_SITES
from tfcgnn.graphs.crystals.crystal import BondedSites, Sites
from tfcgnn.graphs.crystals.elements import HEAVIEST
from tfcgnn.readers import files
from tfcgnn.readers.collection import Collection, Entry
from tfcgnn.readers.layouts.plain_pickle import read_pickled_object
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.tables.spreadsheets import read_table
from tfcgnn.readers.tables.table import key
from tfcgnn.readers.tables.targets import column_named

GRAPHS = "graph_data.npz"


def read_original_layout(folder: Path, encoding: str) -> Collection:
    kinds, node_kind = _kinds_of_site(folder / "config.json")
    stored = read_pickled_object(folder / GRAPHS, "graph_dict")
    if not isinstance(stored, dict):
        raise InputError(f"{folder / GRAPHS}: graph_dict must map names to graphs. Save it again.")
    graphs = {
        name.decode("latin1") if isinstance(name, bytes) else str(name): graph
        for name, graph in stored.items()
    }
    table = read_table(folder / "targets.csv", encoding, graphs.__contains__)
    has_ids_alone = "id" in table.columns and "name" not in map(key, table.columns)
    name_column = column_named(table, "id" if has_ids_alone else "name", "the graphs' names")
    if any(map(_has_kinds_of_edge, graphs.values())):
        warnings.warn(
            f"{folder / GRAPHS}: its edges are of several kinds, and all count as the same bond.",
            InputWarning,
            stacklevel=2,
        )
    entries = [
        Entry(name, place, _bonded_sites(name, graphs, kinds))
        for name, place in zip(table.columns[name_column], table.places, strict=True)
    ]
    columns = {name: cells for name, cells in table.columns.items() if name != name_column}
    return Collection(entries, dataclasses.replace(table, columns=columns), node_kind)


def _kinds_of_site(path: Path) -> tuple[Sites, NodeKind]:
    """What each row of node_vectors stands for, and whether that is an element."""
    config = files.read_json(path)
    with files.located(path), files.library_errors("a config with a matrix of node_vectors"):
        vectors = np.array(config["node_vectors"], float)
        if vectors.ndim != 2 or not np.isfinite(vectors).all():
            raise InputError("node_vectors must be a matrix of numbers. Correct it.")
        if "atomic_numbers" not in config:
            rows, columns = np.nonzero(vectors)
            counts = np.bincount(rows, minlength=len(vectors))
            return Sites(counts, columns + 1, vectors[rows, columns]), NodeKind("vectors")
        numbers = config["atomic_numbers"]
        if len(numbers) != len(vectors) or not set(numbers) <= set(range(1, HEAVIEST + 1)):
            raise InputError("atomic_numbers must name an element for each row of node_vectors.")
    if not np.array_equal(vectors, np.eye(len(vectors))):
        warnings.warn(
            f"{path}: node_vectors is not used, as atomic_numbers names the elements. "
            "Remove atomic_numbers to train on the vectors instead.",
            InputWarning,
            stacklevel=2,
        )
    return Sites.ordered(np.array(numbers)), NodeKind()


def _is_by_kind(neighbours: Any) -> bool:
    """Whether it is a tuple with every node's neighbours for each kind of edge, as in v1.1."""
    return isinstance(neighbours, tuple) and any(
        isinstance(item, list | tuple | None) for some in neighbours for item in some or ()
    )


def _has_kinds_of_edge(graph: Any) -> bool:
    with contextlib.suppress(TypeError, LookupError):  # it is reported with its row
        return len(graph[1]) > 1 and (len(graph) == 4 or _is_by_kind(graph[1]))
    return False


def _nodes_and_edges(graph: Any) -> tuple[Any, list[Any], list[Any]]:
    """The nodes, how many senders each node has (for one kind of edge after another), and those."""
    if len(graph) == 4:  # v1.1's packed form
        nodes, totals, counts, senders = graph
        by_kind = np.reshape(counts, (len(totals), len(nodes)))
        if by_kind.sum(axis=1).tolist() != list(totals):
            raise ValueError("the counts disagree")
        return nodes, by_kind.ravel().tolist(), senders
    nodes, neighbours = graph
    kinds = neighbours if _is_by_kind(neighbours) else [neighbours]
    if any(len(kind) != len(nodes) for kind in kinds):
        raise ValueError("a node lacks its neighbours")
    lists: list[Any] = [[] if some is None else some for kind in kinds for some in kind]
    return nodes, [len(some) for some in lists], list(itertools.chain.from_iterable(lists))


def _bonded_sites(name: str, graphs: dict[str, Any], kinds: Sites) -> BondedSites | InputError:
    if name not in graphs:
        return InputError(f"{GRAPHS} has no graph named '{name}'. Add it, or remove the row.")
    try:
        nodes, counts, senders = _nodes_and_edges(graphs[name])
        valid = (
            0 < len(nodes) <= MAX_SITES
            and all(0 <= node < len(kinds) and node % 1 == 0 for node in nodes)
            and all(0 <= sender < len(nodes) and sender % 1 == 0 for sender in senders)
            and all(count >= 0 and count % 1 == 0 for count in counts)
            and sum(counts) == len(senders)
        )
    except (TypeError, ValueError):
        valid = False
    if not valid:
        return InputError(
            f"the graph '{name}' in {GRAPHS} is damaged. It must be a pair: the nodes' rows of "
            "node_vectors, and for each node a list of other nodes' numbers."
        )
    receivers = np.repeat(np.arange(len(counts)) % len(nodes), np.array(counts, int))
    order = np.argsort(receivers, kind="stable")
    sites = kinds.take(np.array(list(nodes), int))
    return BondedSites(sites, np.array(list(senders), int)[order], receivers[order])
