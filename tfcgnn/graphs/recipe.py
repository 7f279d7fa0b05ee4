"""From whatever was read to the graph that a model family takes."""

import dataclasses
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.bonds import BondRule
from tfcgnn.graphs.crystals.crystal import BondedSites, Crystal, CrystalGraph, quotients
from tfcgnn.graphs.crystals.elements import atomic_radii
from tfcgnn.graphs.error_lists import of_the_sound
from tfcgnn.graphs.ksets.hierarchy import Hierarchy, build_hierarchies
from tfcgnn.graphs.ksets.plain import PlainGraph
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
        model, rule = self.settings.model, BondRule(self.settings.graph, self.radii)
        if not isinstance(model, KGNNSettings):
            bonded = rule(cast(Sequence[Crystal], items))  # the readers refuse a plain graph
            return of_the_sound(
                lambda sound: quotients(sound, model.bond_lengths, model.hops), bonded
            )

        def of_cell(crystal: Crystal | BondedSites) -> PlainGraph | InputError:
            (bonded,) = rule([crystal])
            return bonded if isinstance(bonded, InputError) else PlainGraph.of_cell(bonded)

        plain = [item if isinstance(item, PlainGraph) else of_cell(item) for item in items]
        return of_the_sound(lambda sound: build_hierarchies(sound, model), plain)
