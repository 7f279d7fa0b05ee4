"""A value for each site, drawn on its structure."""

import itertools
import math
import warnings
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from tfcgnn.data.dataset import DataSet
from tfcgnn.errors import WARNING_FILTERS, InputError
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.graphs.ksets.plain import PlainGraph
from tfcgnn.readers.structures.formats import is_mol
from tfcgnn.storage import atomic

_MOST_COLUMNS = 3
_MOST_LABELS = 60
# Seen a little from the side and from above, so that no row of atoms hides behind one atom.
_VIEW = np.array([[0.94, -0.12, -0.32], [0.34, 0.33, 0.88], [0.0, 0.94, -0.34]])


def draw_sites(path: Path, data: DataSet, tables: list[pd.DataFrame], columns: list[str]) -> None:
    """`tables` has the rows of each of the first structures of `data`."""
    sources = (built for built in data.stream(list) if not isinstance(built.graph, InputError))
    columns = columns[:_MOST_COLUMNS]
    panels = [
        (table, next(built for built in sources if built.id == table["id"].iloc[0]).graph)
        for table in tables
    ]
    across = len(columns) if len(columns) > 1 else math.ceil(math.sqrt(len(panels)))
    down = math.ceil(len(panels) * len(columns) / across)
    figure = Figure((5 * across, 4.4 * down), layout="constrained")
    for index, ((table, source), column) in enumerate(itertools.product(panels, columns)):
        axes = figure.add_subplot(down, across, index + 1)
        axes.set_title(f"{table['id'].iloc[0]}: {column}", parse_math=False, wrap=True)
        _draw(axes, source, table["element"].tolist(), table[column].to_numpy(float))
    # Matplotlib warns of each letter of a name that its font lacks.
    with atomic(path) as draft, WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
        figure.savefig(draft, dpi=110)


def _draw(axes: Axes, source: Any, labels: list[str], values: np.ndarray) -> None:
    places, lines = _cell(source) if isinstance(source, Crystal) else _network(source)
    for line in lines:
        axes.plot(*line[:, :2].T, color="lightgrey", zorder=0)
    order = np.argsort(-places[:, 2])
    area = 700 * min(1, 12 / len(values)) ** 0.7
    colours: dict[str, Any] = {"c": values[order], "cmap": "coolwarm", "norm": CenteredNorm()}
    points = axes.scatter(places[order, 0], places[order, 1], s=area, edgecolors="grey", **colours)
    for site, label in enumerate(labels if len(labels) <= _MOST_LABELS else []):
        axes.annotate(
            f"{label}\n{site}", tuple(places[site, :2]), ha="center", va="center", fontsize=7
        )
    axes.figure.colorbar(points, ax=axes, shrink=0.8)
    axes.set_aspect("equal")
    axes.margins(0.1)
    axes.set_axis_off()


def _cell(crystal: Crystal) -> tuple[np.ndarray, list[np.ndarray]]:
    view = crystal.lattice @ _VIEW
    corners = np.array(list(itertools.product((0, 1), repeat=3)))
    edges = [
        pair for pair in itertools.combinations(corners, 2) if np.abs(pair[0] - pair[1]).sum() == 1
    ]
    return np.round(crystal.frac_coords, 6) % 1 @ view, [np.array(edge) @ view for edge in edges]


def _network(source: Any) -> tuple[np.ndarray, list[np.ndarray]]:
    if is_mol(source):
        from rdkit.Chem import rdDepictor

        rdDepictor.Compute2DCoords(source)
        places = source.GetConformer().GetPositions()
        ends = [[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()] for bond in source.GetBonds()]
        return places, [places[pair] for pair in ends]
    edges = (
        source.edges if isinstance(source, PlainGraph) else np.c_[source.senders, source.receivers]
    )
    network = nx.empty_graph(source.size)
    network.add_edges_from(edges.tolist())
    layout = nx.spring_layout(network, seed=0)
    places = np.array([[*layout[node], 0] for node in range(source.size)])
    return places, [places[list(edge)] for edge in network.edges]
