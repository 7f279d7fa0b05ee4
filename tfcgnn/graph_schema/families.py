"""The GraphTensor of whichever graphs the settings call for."""

from collections.abc import Sequence
from typing import Any

from tfcgnn.graph_schema.crystal import crystal_tensor
from tfcgnn.graph_schema.ksets import hierarchy_tensor
from tfcgnn.keras2 import tfgnn
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.settings.fields import KGNNSettings
from tfcgnn.settings.resolve import Settings


def tensor_of(
    graphs: Sequence[Any], settings: Settings[Any], node_kind: NodeKind
) -> tfgnn.GraphTensor:
    if isinstance(settings.model, KGNNSettings):
        return hierarchy_tensor(graphs, settings.model, node_kind.attributes)
    return crystal_tensor(graphs, settings.model)
