"""CGNN as a family: on crystals, with a builder that serves from their coordinates."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcgnn.graphs.crystals.crystal import NO_COORDINATES, BondedSites, quotients
from tfcgnn.graphs.error_lists import of_the_sound
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.models.family import Family, InGraphBuilder
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.settings.fields import CGNNSettings
from tfcgnn.settings.presets import CGNN_PRESETS
from tfcgnn.settings.resolve import Settings

if TYPE_CHECKING:
    from tfcgnn.keras2 import tf, tfgnn


class CGNNFamily(Family):
    settings = CGNNSettings
    presets = CGNN_PRESETS

    def graphs(self, items: Sequence[Any], recipe: GraphRecipe) -> list[Any]:
        model, is_whole = recipe.settings.model, not recipe.settings.graph.quotient
        return of_the_sound(
            lambda sound: quotients(sound, model.bond_lengths, model.hops, is_whole, model.angles),
            recipe.bond_rule(items),
        )

    def tensor(self, graphs: Sequence[Any], recipe: GraphRecipe) -> "tfgnn.GraphTensor":
        from tfcgnn.graph_schema.crystal import crystal_tensor

        return crystal_tensor(graphs, recipe.settings.model, recipe.settings.graph.fade > 0)

    def network(
        self, settings: Settings[Any], vocabulary: Vocabulary, **arguments: Any
    ) -> "tf.keras.Model":
        from tfcgnn.models.cgnn.network import CGNN

        chosen = dataclasses.asdict(settings.model)
        return CGNN(settings.preset, elements=vocabulary.labels, **chosen, **arguments)

    def refusal(self, recipe: GraphRecipe, first_source: Any) -> str | None:
        if not recipe.node_kind.is_crystal:
            return (
                f"{recipe.settings.preset} is for crystals. "
                f"Use a k-GNN, such as --preset {recipe.node_kind.default_preset}."
            )
        if isinstance(first_source, BondedSites) and recipe.settings.model.needs_coordinates:
            return NO_COORDINATES
        return None

    def settings_for(
        self, asked: Mapping[str, Any], node_kind: NodeKind, rows: int
    ) -> Settings[Any]:
        forced = {"element_features": False} if node_kind.labels == "vectors" else {}
        return super().settings_for({**asked, **forced}, node_kind, rows)

    def in_graph_builder(self, recipe: GraphRecipe) -> InGraphBuilder | None:
        from tfcgnn.models.cgnn.in_graph.bonds import bonded_graphs

        if recipe.settings.model.hops or recipe.node_kind.labels != "elements":
            return None
        return functools.partial(bonded_graphs, recipe=recipe)
