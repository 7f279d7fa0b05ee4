"""From structures and networks in Python to a GraphTensor."""

from typing import Any

from tfcgnn.data.reading import read_inputs
from tfcgnn.keras2 import tfgnn
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.settings.presets import DEFAULT_PRESET
from tfcgnn.settings.resolve import resolve_cgnn_graphs, resolve_kgnn


def crystal_graphs(
    structures: Any, preset: str = DEFAULT_PRESET, *, sites: bool = False, **settings: Any
) -> tfgnn.GraphTensor:
    """The graphs of crystals, as one GraphTensor with a component for each.

    Args:
        structures: pymatgen `Structure`s, ASE `Atoms`, paths, a DataFrame or a data set.
        preset: The CGNN that they are for. Presets with lengths or sets have their own graphs.
        sites: Give each node the ragged feature `sites`: the numbers, from 0 and in the file's
            order, of the sites that it stands for.
        **settings: Changes to the bond rule, such as `radius_factor=1.3`. With `quotient=False`,
            each site has its own node and each bond its own edge, as TF-GNN's own layers need.
    """
    recipe = GraphRecipe(resolve_cgnn_graphs(preset, settings))
    return recipe.tensor(read_inputs(structures, node_kind=NodeKind()).all_graphs(recipe), sites)


def kset_graphs(
    graphs: Any, preset: str, *, sites: bool = False, **settings: Any
) -> tfgnn.GraphTensor:
    """The nodes and k-sets of graphs, as one GraphTensor with a component for each.

    Args:
        graphs: networkx graphs, the path of a TU folder, or whatever `crystal_graphs` takes.
        preset: A k-GNN preset, which decides the sets and their links.
        sites: As for `crystal_graphs`, with the nodes in the order in which they were read.
        **settings: Changes to the preset, such as `orders=[1, 2, 4]` or `quotient=False`.
    """
    chosen, data = resolve_kgnn(preset, settings), read_inputs(graphs)
    recipe = GraphRecipe(chosen, node_kind=data.node_kind)
    return recipe.tensor(data.all_graphs(recipe), sites)
