"""The hierarchical k-GNN."""

import dataclasses
import json
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tfcgnn import layers
from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.ksets import hierarchy_tensor
from tfcgnn.graph_schema.recipe_mark import mark_of
from tfcgnn.graph_schema.vocabulary import vocabulary_of
from tfcgnn.graphs.ksets.plain import CONTACT_REACH
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.models.base import Network
from tfcgnn.models.kgnn.additive import AdditiveOutput
from tfcgnn.models.states import updated, with_edges_updated, with_state
from tfcgnn.settings.resolve import resolve_kgnn

_TYPICAL_SIZE = 20  # nodes, by which a sum is about as large as a mean


@serializable
class Residual(Layer):
    """h + conv(h) W."""

    def __init__(self, conv: tf.keras.layers.Layer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.conv = conv
        self.mix = Dense(conv.units, name="mix")

    def call(self, graph: tfgnn.GraphTensor, *, node_set_name: str) -> tf.Tensor:
        change = self.mix(self.conv(graph, node_set_name=node_set_name))
        return graph.node_sets[node_set_name][tfgnn.HIDDEN_STATE] + change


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
        edge_labels: With `edge_features`, the edge labels that get a learned vector.
        edge_mean: The typical value of each edge attribute.
        edge_scale: Its typical spread.
        outputs: The number of targets, or of classes, for which the outputs are logits.
        mean: The typical value of each target.
        scale: Its typical spread.
        recipe: That of the training graphs, which it learns in training and keeps in its config.
        **settings: Changes to the preset's settings, the same as were given to `kset_graphs`.
    """

    _SETTINGS_OF_THE_SCHEMA = ("orders", "neighbourhood", "edge_features", "distances")

    def __init__(
        self,
        preset: str,
        *,
        labels: Sequence[int],
        types: Sequence[Sequence[int]] = (),
        attribute_mean: Sequence[float] = (),
        attribute_scale: Sequence[float] = (),
        edge_labels: Sequence[int] = (),
        edge_mean: Sequence[float] = (),
        edge_scale: Sequence[float] = (),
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
            list(labels),
            [*map(list, types)],
            list(attribute_mean),
            list(attribute_scale),
            list(edge_labels),
            list(edge_mean),
            list(edge_scale),
        )
        if len(types) != len(chosen.higher_orders):
            raise ValueError(f"KGNN needs a list of types for each of {chosen.higher_orders}.")
        width = chosen.width

        self.embedding = layers.NodeEmbedding(
            width, labels, feature_name=names.LABEL, name="labels"
        )
        self.attributes = Dense(width, name="attributes") if len(attribute_mean) else None
        self.lengths = (
            layers.LengthBasis(16, shortest=1, longest=CONTACT_REACH, typical=2, name="lengths")
            if chosen.distances
            else None
        )
        convs = [
            layers.GraphConv(
                width,
                aggregation=chosen.aggregation,
                merge=chosen.merge,
                activation=chosen.activation,
                edge_set_name=names.EDGES,
                edge_feature_name=tfgnn.HIDDEN_STATE if chosen.edge_features else None,
                name=f"{names.NODES}_conv_{index}",
            )
            for index in range(chosen.node_layers)
        ]
        self.node_convs = self._stacked(convs)
        self.orders = [
            self._order(names.sets(k), known)
            for k, known in zip(chosen.higher_orders, types, strict=True)
        ]
        read, is_both = [names.sets(k) for k in chosen.orders], chosen.readout == "both"
        self.readout = layers.KSetReadout(
            read, reduce_type="sum" if chosen.readout == "sum" else "mean", name="readout"
        )
        self.sums = layers.KSetReadout(read, reduce_type="sum", name="sums") if is_both else None
        self.head = layers.GraphLevelNet(
            list(chosen.head), activation=chosen.activation, dropout=chosen.dropout, name="head"
        )
        scaling: dict[str, Any] = {"mean": mean, "scale": scale, "name": "output"}
        self.regression = (
            AdditiveOutput(outputs, labels, len(attribute_mean), **scaling)
            if chosen.additive
            else layers.LinearOutput(outputs, **scaling)
        )
        no_graphs = hierarchy_tensor([], chosen, len(attribute_mean), len(edge_mean))
        self._create_weights(no_graphs, recipe)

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
        return [start, *self._stacked(convs)]

    def _stacked(self, convs: Sequence[tf.keras.layers.Layer]) -> list[tf.keras.layers.Layer]:
        is_residual = self.settings.residual
        return [
            Residual(conv, name=f"{conv.name}_block") if is_residual else conv for conv in convs
        ]

    def _scaled(self, values: tf.Tensor, mean: list[float], scale: list[float]) -> tf.Tensor:
        return (values - mean) / scale if self.settings.scale_attributes else values

    def _edge_states(self, graph: tfgnn.GraphTensor, *, edge_set_name: str) -> tf.Tensor:
        edges, known = graph.edge_sets[edge_set_name], self.vocabulary
        parts = [edges[names.LABEL][:, None] == tf.constant(known.edge_labels or [0], tf.int64)]
        if known.edge_mean:
            parts.append(self._scaled(edges[names.ATTRIBUTES], known.edge_mean, known.edge_scale))
        if self.lengths is not None:
            parts.append(self.lengths(graph, edge_set_name=edge_set_name))
        return tf.concat([tf.cast(part, self.compute_dtype) for part in parts], axis=1)

    def start_from(self, chunks: Iterable[tfgnn.GraphTensor], values: np.ndarray) -> None:
        if isinstance(self.regression, AdditiveOutput):
            self.regression.start_from(chunks, values)

    def _pooled_and_states(self, graph: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor]:
        self._check_schema(graph)
        state = self.embedding(graph, node_set_name=names.NODES)
        if self.attributes is not None:
            known, values = self.vocabulary, graph.node_sets[names.NODES][names.ATTRIBUTES]
            state += self.attributes(
                self._scaled(values, known.attribute_mean, known.attribute_scale)
            )
        graph = with_state(graph, names.NODES, state)
        if self.settings.edge_features:
            graph = with_edges_updated(graph, names.EDGES, self._edge_states)
        for conv in self.node_convs:
            graph = updated(graph, names.NODES, conv)
        for k, updates in zip(self.settings.higher_orders, self.orders, strict=True):
            for update in updates:
                graph = updated(graph, names.sets(k), update)
        pooled = self.readout(graph)
        if self.sums is not None:
            pooled = tf.concat([pooled, self.sums(graph) / _TYPICAL_SIZE], axis=1)
        return pooled, graph.node_sets[names.NODES][tfgnn.HIDDEN_STATE]

    def get_config(self) -> dict[str, Any]:
        known, chosen = dataclasses.asdict(self.vocabulary), dataclasses.asdict(self.settings)
        return super().get_config() | known | chosen
