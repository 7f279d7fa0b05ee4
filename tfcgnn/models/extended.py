"""A family's network that also takes each row's features, or also predicts for each site."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.recipe_mark import marked
from tfcgnn.graph_schema.segments import owners
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers import GraphLevelNet, LinearOutput, MFCNet
from tfcgnn.layers.shared.base import from_plain, serializable, to_plain
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.models.base import BuiltAtOnce, Network

_FEATURE_WIDTH = 64
_WIDTHS = [128, 128]


class Outputs(NamedTuple):
    graphs: Any
    embedding: tf.Tensor | None
    nodes: tf.Tensor | None  # [nodes, site targets]
    states: tf.Tensor | None = None  # the last of each node


@serializable
class Extended(BuiltAtOnce):
    """The features join the pooled vector, and the sites' states, before the layers on those.

    Args:
        network: Of any family.
        outputs: How many of its outputs count. With site targets alone, none does.
        features: The size of the encoded features.
        site_mean: The typical value of each site target.
        site_scale: Its typical spread.
    """

    def __init__(
        self,
        network: Network,
        outputs: int,
        features: int,
        site_mean: Sequence[float],
        site_scale: Sequence[float],
        name: str = "extended",
    ) -> None:
        super().__init__(name=name)
        self.network, self.output_count, self.feature_count = network, outputs, features
        self.site_scaling = np.array([site_mean, site_scale], float)
        no_graphs = network._no_graphs()
        if recipe := network.embedding.recipe:
            no_graphs = marked(no_graphs, json.loads(recipe))
        pooled = network._pooled_vector(no_graphs)
        self.feature_net = (
            Dense(_FEATURE_WIDTH, "silu", use_bias=True, name="feature_net") if features else None
        )
        self.feature_mix = None
        if features:  # with layers of its own, as a network's head may be linear
            self.feature_mix = GraphLevelNet(_WIDTHS, activation="silu", name="feature_mix")
            self.feature_output = Dense(pooled.shape[1], name="feature_output")
        self.site_net = self.site_output = None
        if len(site_mean):
            self.site_net = MFCNet(_WIDTHS, activation="silu", use_bias=True, name="site_net")
            self.site_output = LinearOutput(
                len(site_mean), mean=site_mean, scale=site_scale, name="site_output"
            )
        given = {names.FEATURES: tf.zeros([0, features])} if features else {}
        self(
            no_graphs.replace_features(context={**no_graphs.context.features, **given}), whole=True
        )

    def call(self, graph: tfgnn.GraphTensor, whole: bool = False) -> Any:
        network, nodes, given, states = self.network, None, None, None
        if self.feature_net is not None:
            if names.FEATURES not in graph.context.features:
                raise InputError(
                    "the model takes features, and these graphs have none. Use the .graphs, "
                    ".predict and .export of what tfcgnn.load gives."
                )
            given = self.feature_net(graph.context[names.FEATURES])
        if whole:
            pooled, states = network._pooled_and_states(graph)
        else:
            pooled = network._pooled_vector(graph)
        if whole and self.site_net is not None and self.site_output is not None:
            name, seen = names.of_sites(graph.node_sets), states
            if given is not None:
                graph_of = owners(graph.node_sets[name].sizes, tf.shape(states)[0], tf.int64)
                seen = tf.concat([states, tf.gather(given, graph_of)], axis=1)
            nodes = self.site_output(
                graph, state=self.site_net(graph, node_set_name=name, state=seen)
            )
        if self.feature_mix is not None:
            mixed = self.feature_mix(graph, state=tf.concat([pooled, given], axis=1))
            pooled += self.feature_output(mixed)
        embedding = network.head(graph, state=pooled)
        outputs = network.regression(graph, state=embedding)[:, : self.output_count]
        return Outputs(outputs, embedding, nodes, states) if whole else outputs

    def get_config(self) -> dict[str, Any]:
        mean, scale = self.site_scaling.tolist()
        counts = {"outputs": self.output_count, "features": self.feature_count}
        own = {"network": to_plain(self.network), "site_mean": mean, "site_scale": scale}
        return super().get_config() | counts | own

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"network": from_plain(config["network"])})


def network_in(model: tf.keras.Model) -> tf.keras.Model:
    return model.network if isinstance(model, Extended) else model


def is_plain_network(model: tf.keras.Model) -> bool:
    """Whether it is a family's own, whose layers all honour multiplicity."""
    return type(network_in(model)).call is Network.call


def outputs_of(
    model: tf.keras.Model, graph: tfgnn.GraphTensor, with_states: bool = False
) -> Outputs:
    if isinstance(model, Extended):
        return model(graph, training=False, whole=True)
    if not is_plain_network(model):
        return Outputs(model(graph, training=False), None, None)
    pooled, states = (
        model._pooled_and_states(graph) if with_states else (model._pooled_vector(graph), None)
    )
    embedding = model.head(graph, state=pooled)
    return Outputs(model.regression(graph, state=embedding), embedding, None, states)
