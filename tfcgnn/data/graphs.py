"""From structures and networks in Python to a GraphTensor."""

from typing import Any

from tfcgnn.errors import raise_if_any
from tfcgnn.keras2 import tfgnn
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.inputs import read_inputs
from tfcgnn.readers.layouts.data_sets import TableOptions
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.settings.presets import DEFAULT_PRESET
from tfcgnn.settings.resolve import resolve_cgnn_graphs, resolve_kgnn


def crystal_graphs(
    structures: Any, preset: str = DEFAULT_PRESET, **settings: Any
) -> tfgnn.GraphTensor:
    """The quotient graphs of crystals, as one GraphTensor with a component for each.

    Args:
        structures: pymatgen `Structure`s, ASE `Atoms`, paths, or a DataFrame of structures.
        preset: The CGNN that they are for. `cgnn-distance` and `cgnn-ksets` have their own graphs.
        **settings: Changes to the bond rule, such as `radius_factor=1.3`.
    """
    chosen = resolve_cgnn_graphs(preset, settings)
    inputs = read_inputs(structures, GraphRecipe(chosen), TableOptions(), NodeKind())
    raise_if_any(inputs.problems)
    return GraphRecipe(chosen).tensor(inputs.graphs)


def kset_graphs(graphs: Any, preset: str, **settings: Any) -> tfgnn.GraphTensor:
    """The nodes and k-sets of graphs, reduced, as one GraphTensor with a component for each.

    Args:
        graphs: networkx graphs, the path of a TU folder, or whatever `crystal_graphs` takes.
        preset: A k-GNN preset, which decides the sets and their links.
        **settings: Changes to the preset, such as `orders=[1, 2, 4]`.
    """
    chosen = resolve_kgnn(preset, settings)
    inputs = read_inputs(graphs, GraphRecipe(chosen), TableOptions(), None)
    raise_if_any(inputs.problems)
    return GraphRecipe(chosen, node_kind=inputs.node_kind or NodeKind()).tensor(inputs.graphs)
