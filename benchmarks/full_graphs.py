"""Writes our graphs without their quotient, for a peer to train on.

Each array holds all the graphs end to end, and NAME_sizes says where to cut it.
"""

from pathlib import Path

import numpy as np

import tfcgnn
from tfcgnn.graphs.crystals.crystal import CrystalGraph
from tfcgnn.graphs.ksets.hierarchy import build_hierarchies
from tfcgnn.graphs.ksets.orders import Links
from tfcgnn.graphs.refinement.quotient import own_colours
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.layouts.data_sets import read_collection
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.settings.resolve import resolve, resolve_kgnn


def _sizes(parts: dict[str, list[np.ndarray]]) -> dict[str, list[int]]:
    return {f"{name}_sizes": [part.shape[-1] for part in some] for name, some in parts.items()}


def _ends(links: Links | CrystalGraph) -> np.ndarray:
    return np.stack([links.senders, links.receivers])


def write_whole_sets(tu_folder: Path, out: Path) -> None:
    collection = read_collection(tu_folder, TableOptions())
    sources = [entry.source for entry in collection.entries]
    graphs = build_hierarchies(sources, resolve_kgnn("1-2-3-gnn", {}).model, own_colours)
    parts = {"types_1": [g.labels for g in graphs], "links_1": [_ends(g.edges) for g in graphs]}
    for k, orders in enumerate(zip(*(graph.orders for graph in graphs), strict=True), 2):
        parts[f"types_{k}"] = [order.types for order in orders]
        parts[f"links_{k}"] = [_ends(order.local) for order in orders]
        parts[f"members_{k}"] = [_ends(order.members) for order in orders]
    arrays = {name: np.concatenate(some, axis=-1) for name, some in parts.items()}
    arrays["classes"] = np.array(collection.table.columns[collection.class_column])
    for name in ("classes", "types_1", "types_2", "types_3"):
        arrays[name] = np.unique(arrays[name], return_inverse=True)[1]
    np.savez(out, **arrays, **_sizes(parts))


def write_smooth_graphs(table: Path, target: str, out: Path) -> None:
    data = tfcgnn.read_data(table)
    graphs = data.all_graphs(GraphRecipe(resolve({"preset": "cgnn-smooth", "quotient": False})))
    parts = {
        "numbers": [graph.labels for graph in graphs],
        "bonds": [*map(_ends, graphs)],
        "lengths": [graph.lengths for graph in graphs],
        "targets": list(data.table[[target]].to_numpy()),
    }
    np.savez(out, **{name: np.concatenate(parts[name], axis=-1) for name in parts}, **_sizes(parts))
