"""From whatever was read to the graph that a model family takes."""

import dataclasses
from typing import Any

import numpy as np

from tfcgnn.graphs.bonds import BondRule
from tfcgnn.graphs.crystal import BondedSites, Crystal, CrystalGraph
from tfcgnn.graphs.elements import atomic_radii
from tfcgnn.graphs.hierarchy import Hierarchy, build_hierarchy
from tfcgnn.graphs.plain import PlainGraph
from tfcgnn.settings.fields import KGNNSettings
from tfcgnn.settings.resolve import Settings

Graph = CrystalGraph | Hierarchy


@dataclasses.dataclass(frozen=True)
class GraphRecipe:
    settings: Settings[Any]
    radii: np.ndarray = dataclasses.field(default_factory=atomic_radii)

    def __call__(self, item: Crystal | BondedSites | PlainGraph) -> Graph:
        model, rule = self.settings.model, BondRule(self.settings.graph, self.radii)
        if isinstance(model, KGNNSettings):
            plain = item if isinstance(item, PlainGraph) else PlainGraph.of_cell(rule.bonded(item))
            return build_hierarchy(plain, model)
        if isinstance(item, PlainGraph):
            raise TypeError("a CGNN takes crystals, and the readers should have refused this")
        return rule.bonded(item).quotient(model.bond_lengths, model.hops)
