"""From whatever was read to the graph that a model family takes."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.bonds import BondRule
from tfcgnn.graphs.crystal import BondedSites, Crystal, CrystalGraph
from tfcgnn.graphs.elements import atomic_radii
from tfcgnn.graphs.hierarchy import Hierarchy, build_hierarchies
from tfcgnn.graphs.outcomes import each, of_the_sound
from tfcgnn.graphs.plain import PlainGraph
from tfcgnn.settings.fields import KGNNSettings
from tfcgnn.settings.resolve import Settings

Item = Crystal | BondedSites | PlainGraph
Graph = CrystalGraph | Hierarchy


@dataclasses.dataclass(frozen=True)
class GraphRecipe:
    settings: Settings[Any]
    radii: np.ndarray = dataclasses.field(default_factory=atomic_radii)

    def __call__(self, items: Sequence[Item]) -> list[Graph | InputError]:
        """The graph of each item, or the reason why it has none."""
        model = self.settings.model
        rule = BondRule(self.settings.graph, self.radii)
        if not isinstance(model, KGNNSettings):
            return each(
                lambda one: rule.bonded(one).quotient(model.bond_lengths, model.hops), items
            )

        def as_plain(item: Item) -> PlainGraph:
            return item if isinstance(item, PlainGraph) else PlainGraph.of_cell(rule.bonded(item))

        return of_the_sound(lambda sound: build_hierarchies(sound, model), each(as_plain, items))
