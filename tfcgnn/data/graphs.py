"""From structures in Python to a GraphTensor."""

from typing import Any

from tfcgnn.graph_schema.crystal import crystal_tensor
from tfcgnn.graphs.bonds import BondRule
from tfcgnn.keras2 import tfgnn
from tfcgnn.readers.inputs import read_inputs
from tfcgnn.readers.layouts import TableOptions
from tfcgnn.readers.problems import raise_if_any
from tfcgnn.settings.resolve import resolve_group


def crystal_graphs(structures: Any, **settings: Any) -> tfgnn.GraphTensor:
    """The quotient graphs of crystals, as one GraphTensor with a component for each.

    Args:
        structures: pymatgen `Structure`s, ASE `Atoms`, paths, or a DataFrame of structures.
        **settings: Changes to the bond rule, such as `radius_factor=1.3`.
    """
    rule = BondRule(resolve_group("graph", settings))
    inputs = read_inputs(structures, rule.graph, TableOptions())
    raise_if_any(inputs.problems)
    return crystal_tensor(inputs.graphs)
