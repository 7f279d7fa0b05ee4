"""The k-GNNs as a family: on plain graphs, and on the bonds within a crystal's one cell."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcgnn.errors import InputError
from tfcgnn.graphs.error_lists import of_the_sound
from tfcgnn.graphs.ksets.hierarchy import build_hierarchies
from tfcgnn.graphs.ksets.plain import PlainGraph
from tfcgnn.graphs.refinement.quotient import own_colours, stable_colours
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.models.family import Family
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.fields import KGNNSettings
from tfcgnn.settings.presets import KGNN_PRESETS
from tfcgnn.settings.resolve import Settings

if TYPE_CHECKING:
    from tfcgnn.keras2 import tf, tfgnn


class KGNNFamily(Family):
    settings = KGNNSettings
    presets = KGNN_PRESETS

    def graphs(self, items: Sequence[Any], recipe: GraphRecipe) -> list[Any]:
        def of_cell(crystal: Any) -> PlainGraph | InputError:
            bonded = recipe.bond_rule([crystal])[0]
            return bonded if isinstance(bonded, InputError) else PlainGraph.of_cell(bonded)

        plain = [item if isinstance(item, PlainGraph) else of_cell(item) for item in items]
        refine = stable_colours if recipe.settings.graph.quotient else own_colours
        return of_the_sound(
            lambda sound: build_hierarchies(sound, recipe.settings.model, refine), plain
        )

    def tensor(self, graphs: Sequence[Any], recipe: GraphRecipe) -> "tfgnn.GraphTensor":
        from tfcgnn.graph_schema.ksets import hierarchy_tensor

        return hierarchy_tensor(graphs, recipe.settings.model, recipe.node_kind.attributes)

    def network(
        self, settings: Settings[Any], vocabulary: Vocabulary, **arguments: Any
    ) -> "tf.keras.Model":
        from tfcgnn.models.kgnn.network import KGNN

        known, chosen = dataclasses.asdict(vocabulary), dataclasses.asdict(settings.model)
        return KGNN(settings.preset, **known, **chosen, **arguments)
