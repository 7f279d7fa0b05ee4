"""The hierarchical k-GNN."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import ArrayLike

from tfcgnn import layers
from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.ksets import hierarchy_tensor
from tfcgnn.graph_schema.recipe_mark import mark_of
from tfcgnn.graph_schema.vocabulary import vocabulary_of
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.base import serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.models.base import Network
from tfcgnn.models.states import updated, with_state
from tfcgnn.settings.resolve import resolve_kgnn


@serializable
class KGNN(Network):
    """A k-GNN (Morris et al. 2019): maps merged graphs from `kset_graphs` to `[graphs, outputs]`.

    `KGNN.for_graphs` fills in the arguments that come from the data.

    Args:
        preset: The name of the architecture to start from.
        labels: The node labels that get a learned vector.
        types: For each order above 1, from the lowest, the types that get one.
        attribute_mean: The typical value of each node attribute.
        attribute_scale: Its typical spread.
        outputs: The number of targets, or of classes, for which the outputs are logits.
        mean: The typical value of each target.
        scale: Its typical spread.
        recipe: That of the training graphs, which it learns in training and keeps in its config.
        **settings: Changes to the preset's settings, the same as were given to `kset_graphs`.
    """

    _SETTINGS_OF_THE_SCHEMA = ("orders", "neighbourhood")

    def __init__(
        self,
        preset: str,
        *,
        labels: Sequence[int],
        types: Sequence[Sequence[int]] = (),
        attribute_mean: Sequence[float] = (),
        attribute_scale: Sequence[float] = (),
        outputs: int = 1,
        mean: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        name: str = "kgnn",
        recipe: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(name=name)
        self.preset = preset
        self.settings = chosen = resolve_kgnn(preset, settings).model
        self.vocabulary = Vocabulary(
            list(labels), [*map(list, types)], list(attribute_mean), list(attribute_scale)
        )
        if len(types) != len(chosen.higher_orders):
            raise ValueError(f"KGNN needs a list of types for each of {chosen.higher_orders}.")
        width = chosen.width

        self.embedding = layers.NodeEmbedding(
            width, labels, feature_name=names.LABEL, name="labels"
        )
        self.attributes = Dense(width, name="attributes") if len(attribute_mean) else None
        self.node_convs = [
            layers.GraphConv(
                width,
                aggregation=chosen.aggregation,
                merge=chosen.merge,
                activation=chosen.activation,
                edge_set_name=names.EDGES,
                name=f"{names.NODES}_conv_{index}",
            )
            for index in range(chosen.node_layers)
        ]
        self.orders = [
            self._order(names.sets(k), known)
            for k, known in zip(chosen.higher_orders, types, strict=True)
        ]
        self.readout = layers.KSetReadout(
            [names.sets(k) for k in chosen.orders], reduce_type=chosen.readout, name="readout"
        )
        self.head = layers.GraphLevelNet(
            list(chosen.head), activation=chosen.activation, dropout=chosen.dropout, name="head"
        )
        self.regression = layers.LinearOutput(outputs, mean=mean, scale=scale, name="output")
        self._create_weights(hierarchy_tensor([], chosen, len(attribute_mean)), recipe)

    @classmethod
    def for_graphs(cls, graphs: tfgnn.GraphTensor, preset: str, **arguments: Any) -> Self:
        """A model that knows the labels, types, attributes and recipe of the training graphs."""
        if mark := mark_of(graphs.spec):
            arguments.setdefault("recipe", json.dumps(mark))
        return cls(preset, **dataclasses.asdict(vocabulary_of([graphs])), **arguments)

    def _order(self, name: str, types: Sequence[int]) -> list[tf.keras.layers.Layer]:
        chosen = self.settings
        start = layers.KSetStart(
            chosen.width,
            types,
            aggregation=chosen.start_aggregation,
            activation=chosen.start_activation,
            name=f"{name}_start",
        )
        convs = [
            layers.KSetConv(
                chosen.width,
                neighbourhood=chosen.neighbourhood,
                aggregation=chosen.set_aggregation,
                global_aggregation=chosen.global_aggregation,
                activation=chosen.activation,
                name=f"{name}_conv_{index}",
            )
            for index in range(chosen.set_layers)
        ]
        return [start, *convs]

    def _pooled_and_states(self, graph: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor]:
        self._check_schema(graph)
        state = self.embedding(graph, node_set_name=names.NODES)
        if self.attributes is not None:
            known, values = self.vocabulary, graph.node_sets[names.NODES][names.ATTRIBUTES]
            state += self.attributes((values - known.attribute_mean) / known.attribute_scale)
        graph = with_state(graph, names.NODES, state)
        for conv in self.node_convs:
            graph = updated(graph, names.NODES, conv)
        for k, updates in zip(self.settings.higher_orders, self.orders, strict=True):
            for update in updates:
                graph = updated(graph, names.sets(k), update)
        return self.readout(graph), graph.node_sets[names.NODES][tfgnn.HIDDEN_STATE]

    def get_config(self) -> dict[str, Any]:
        known, chosen = dataclasses.asdict(self.vocabulary), dataclasses.asdict(self.settings)
        return super().get_config() | known | chosen
