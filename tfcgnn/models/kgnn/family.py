"""The k-GNNs as a family: on plain graphs, molecules, and the bonds within a crystal's one cell."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.crystal import BondedSites, Crystal
from tfcgnn.graphs.error_lists import each, of_the_sound
from tfcgnn.graphs.ksets.hierarchy import build_hierarchies
from tfcgnn.graphs.ksets.plain import PlainGraph
from tfcgnn.graphs.refinement.quotient import own_colours, stable_colours
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.models.family import Family
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.molecules.description import graph_of
from tfcgnn.readers.node_kind import MOLECULES, NodeKind
from tfcgnn.readers.structures.formats import is_mol
from tfcgnn.settings.fields import KGNNSettings
from tfcgnn.settings.presets import KGNN_PRESETS
from tfcgnn.settings.resolve import Settings

if TYPE_CHECKING:
    from tfcgnn.keras2 import tf, tfgnn

_FOR_MOLECULES = "distances are for molecules. Leave that setting out."


class KGNNFamily(Family):
    settings = KGNNSettings
    presets = KGNN_PRESETS

    def graphs(self, items: Sequence[Any], recipe: GraphRecipe) -> list[Any]:
        bonded = iter(recipe.bond_rule([item for item in items if isinstance(item, Crystal)]))
        items = [next(bonded) if isinstance(item, Crystal) else item for item in items]
        plain = of_the_sound(lambda sound: each(lambda item: _plain(item, recipe), sound), items)
        refine = stable_colours if recipe.settings.graph.quotient else own_colours
        return of_the_sound(
            lambda sound: build_hierarchies(sound, recipe.settings.model, refine), plain
        )

    def tensor(self, graphs: Sequence[Any], recipe: GraphRecipe) -> "tfgnn.GraphTensor":
        from tfcgnn.graph_schema.ksets import hierarchy_tensor

        kind = recipe.node_kind
        return hierarchy_tensor(
            graphs, recipe.settings.model, kind.attributes, kind.edge_attributes
        )

    def refusal(self, recipe: GraphRecipe, first_source: Any) -> str | None:
        return (
            _FOR_MOLECULES
            if recipe.settings.model.distances and recipe.node_kind != MOLECULES
            else None
        )

    def network(
        self, settings: Settings[Any], vocabulary: Vocabulary, **arguments: Any
    ) -> "tf.keras.Model":
        from tfcgnn.models.kgnn.network import KGNN

        known, chosen = dataclasses.asdict(vocabulary), dataclasses.asdict(settings.model)
        return KGNN(settings.preset, **known, **chosen, **arguments)


def _plain(item: Any, recipe: GraphRecipe) -> PlainGraph:
    settings = recipe.settings.model
    if is_mol(item):
        return graph_of(item, settings.distances)
    if settings.distances:
        raise InputError(_FOR_MOLECULES)
    if isinstance(item, BondedSites):
        return PlainGraph.of_cell(item)
    if settings.edge_features and len(item.edges):
        if item.edge_fault:
            raise InputError(item.edge_fault)
        if (given := NodeKind.of(item).edges) != recipe.node_kind.edges:
            raise InputError(f"expected {recipe.node_kind.edges}, not {given}.")
    return item
