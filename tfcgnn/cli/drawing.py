"""Pictures of crystal graphs and of molecules."""

import collections
import math
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import networkx as nx
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tfcgnn.cli.descriptions import contents
from tfcgnn.errors import InputWarning
from tfcgnn.graphs.crystals.crystal import BondedSites, CrystalGraph, site_names
from tfcgnn.storage import atomic

MOST_CRYSTALS = 9
MOST_NODES = 100
_NODE_AREA = 1300
_BEND = "arc3,rad=0.2"  # keeps the two directions of a bond apart
_LEGEND = (
    "A node is a class of equivalent sites (x their number).\n"
    "An arrow gives the number of such neighbours of one site at its head,\n"
    "or their total weight where they fade."
)


def draw(path: Path, items: Sequence[tuple[str, Any]]) -> None:
    if len(items) > MOST_CRYSTALS:
        message = f"only the first {MOST_CRYSTALS} structures are drawn."
        warnings.warn(message, InputWarning, stacklevel=2)
    items = items[:MOST_CRYSTALS]
    columns = math.ceil(math.sqrt(len(items)))
    rows = math.ceil(len(items) / columns)
    figure = Figure((5.5 * columns, 5.5 * rows), layout="constrained")
    for index, (name, item) in enumerate(items):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.set_axis_off()
        if isinstance(item, BondedSites):
            axes.set_title(f"{name}: {contents(item.sites)}", parse_math=False, wrap=True)
            _draw_graph(axes, item.quotient())
            figure.supxlabel(_LEGEND, fontsize=9)
        else:
            axes.set_title(textwrap.fill(name[:200], 50), parse_math=False)
            _draw_molecule(axes, item)
    with atomic(path) as draft:
        figure.savefig(draft, dpi=110)


def _draw_molecule(axes: Axes, mol: Any) -> None:
    from rdkit.Chem import Draw, rdDepictor

    rdDepictor.Compute2DCoords(mol)
    options: Any = Draw.MolDrawOptions()
    options.addAtomIndices = options.addStereoAnnotation = True
    axes.imshow(Draw.MolToImage(mol, (900, 900), options=options))


def _draw_graph(axes: Axes, graph: CrystalGraph) -> None:
    if len(graph.sites) > MOST_NODES:
        axes.text(0.5, 0.5, f"{len(graph.sites)} distinct sites: too many to draw", ha="center")
        return
    names = site_names(graph.sites)
    network = nx.DiGraph()
    network.add_nodes_from(range(len(names)))
    edges = zip(graph.senders.tolist(), graph.receivers.tolist(), strict=True)
    weights = graph.bond_multiplicity * (graph.weights if graph.weights.size else 1)
    totals: dict[tuple[int, int], float] = collections.defaultdict(float)
    for edge, weight in zip(edges, weights.tolist(), strict=True):
        totals[edge] += weight
    counts = {edge: f"{round(total, 2):g}" for edge, total in totals.items()}
    network.add_edges_from(counts)
    places = nx.kamada_kawai_layout(network.to_undirected())
    kinds = sorted(set(names))
    area = _NODE_AREA * min(1, 12 / len(names))
    nx.draw_networkx(
        network,
        places,
        ax=axes,
        labels={node: f"{names[node]}\nx{size}" for node, size in enumerate(graph.multiplicity)},
        node_color=[mpl.colormaps["Set3"](kinds.index(name) % 12) for name in names],
        node_size=area,
        font_size=9 if area == _NODE_AREA else 6,
        edge_color="grey",
        connectionstyle=_BEND,
    )
    nx.draw_networkx_edge_labels(
        network, places, counts, ax=axes, connectionstyle=_BEND, rotate=False, node_size=area
    )
    axes.margins(0.15)
