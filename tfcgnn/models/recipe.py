"""All that decides what graph an input becomes."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcgnn.graphs.crystals.bonds import BondRule
from tfcgnn.graphs.crystals.elements import atomic_radii
from tfcgnn.models.family import FAMILIES, Family
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.settings.resolve import Settings

if TYPE_CHECKING:
    from tfcgnn.keras2 import tfgnn


@dataclasses.dataclass(frozen=True, eq=False)
class GraphRecipe:
    settings: Settings[Any]
    radii: np.ndarray = dataclasses.field(default_factory=atomic_radii)
    node_kind: NodeKind = dataclasses.field(default_factory=NodeKind)
    family: Family = dataclasses.field(init=False)  # a field, so that it reaches worker processes

    def __post_init__(self) -> None:
        object.__setattr__(self, "family", FAMILIES[self.settings.model.FAMILY])

    def __call__(self, items: Sequence[Any]) -> list[Any]:
        """The graph of each item, or the reason why it has none."""
        return self.family.graphs(items, self)

    @property
    def bond_rule(self) -> BondRule:
        return BondRule(self.settings.graph, self.radii)

    @property
    def key(self) -> str:
        """Equal for recipes that build the same graphs."""
        return repr((self.settings.recipe_mark(), self.radii.tolist()))

    def tensor(self, graphs: Sequence[Any], sites: bool = False) -> "tfgnn.GraphTensor":
        """One component for each graph. With `sites`, each node lists those that it stands for."""
        from tfcgnn.graph_schema.assembly import with_sites
        from tfcgnn.graph_schema.recipe_mark import marked

        tensor = marked(self.family.tensor(graphs, self), self.settings.recipe_mark())
        return with_sites(tensor, [graph.node_of_site for graph in graphs]) if sites else tensor

    def schema(self) -> "tfgnn.proto.GraphSchema":
        from tfcgnn.graph_schema.from_spec import schema_of

        return schema_of(self.tensor([]).spec)
