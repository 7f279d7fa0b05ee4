"""What the nodes of a data set are. A model only predicts the kind that it was trained on."""

import dataclasses
from typing import Literal, Self

from tfcgnn.graphs.ksets.plain import PlainGraph

_WORDS = {
    "elements": "crystals",
    "vectors": "crystal graphs with no atomic_numbers in their config.json",
    "labels": "graphs with node labels",
    "degrees": "graphs without node labels",
}


@dataclasses.dataclass(frozen=True)
class NodeKind:
    labels: Literal["elements", "vectors", "labels", "degrees"] = "elements"
    attributes: int = 0

    @classmethod
    def of(cls, graph: PlainGraph) -> Self:
        return cls("degrees" if graph.labels is None else "labels", graph.attributes.shape[1])

    @property
    def is_crystal(self) -> bool:
        return self.labels in ("elements", "vectors")

    def __str__(self) -> str:
        counted = f" ({self.attributes} attributes per node)" if self.attributes else ""
        return _WORDS[self.labels] + counted
