"""A family from outside the package: a crystal is the bag of its elements, without any bond."""

import dataclasses
from typing import ClassVar

import numpy as np
from pydantic.dataclasses import dataclass

from tfcgnn import layers
from tfcgnn.graph_schema.assembly import joined, joined_nodes
from tfcgnn.graphs.arrays import NOT_DIGESTED
from tfcgnn.keras2 import tfgnn
from tfcgnn.models.base import Network
from tfcgnn.models.family import Family, register
from tfcgnn.models.states import updated
from tfcgnn.settings.fields import STRICT, setting


@dataclass(frozen=True, config=STRICT)
class BagSettings:
    """Bag of elements"""

    width: int = setting(8, "size of an element's vector")
    heaviest: int = setting(118, "heavier elements count as this one")

    FAMILY: ClassVar = "bag"
    OF_GRAPHS: ClassVar = ("heaviest",)


@dataclasses.dataclass(frozen=True)
class Bag:
    labels: np.ndarray
    counts: np.ndarray
    node_of_site: np.ndarray = dataclasses.field(metadata=NOT_DIGESTED)


def bag_tensor(bags):
    labels = {"label": joined([bag.labels for bag in bags], np.int64)}
    nodes = joined_nodes([bag.counts for bag in bags], labels)
    return tfgnn.GraphTensor.from_pieces(node_sets={"nodes": nodes})


class BagNetwork(Network):
    def __init__(self, settings, vocabulary, *, outputs, mean, scale, name):
        super().__init__(name=name)
        self.preset, self.settings, self.vocabulary = settings.preset, settings.model, vocabulary
        width = self.settings.width
        self.embedding = layers.NodeEmbedding(width, vocabulary.labels, feature_name="label")
        self.pooling = layers.BlockPooling("nodes")
        self.head = layers.GraphLevelNet(width)
        self.regression = layers.LinearOutput(outputs, mean=mean, scale=scale, name="output")
        self._create_weights(bag_tensor([]), None)

    def _pooled_and_states(self, graph):
        graph = updated(graph, "nodes", self.embedding)
        return self.pooling(graph), graph.node_sets["nodes"][tfgnn.HIDDEN_STATE]


class BagFamily(Family):
    settings = BagSettings
    presets: ClassVar = {"bag": {"learning_rate": 0.05}}

    def graphs(self, items, recipe):
        def bag(crystal):
            numbers = np.minimum(crystal.sites.atomic_numbers, recipe.settings.model.heaviest)
            if not recipe.settings.graph.quotient:
                return Bag(numbers, np.ones(len(numbers)), np.arange(len(numbers)))
            labels, nodes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
            return Bag(labels, counts, nodes)

        return [bag(crystal) for crystal in items]

    def tensor(self, graphs, recipe):
        return bag_tensor(graphs)

    def network(self, settings, vocabulary, **arguments):
        return BagNetwork(settings, vocabulary, **arguments)


register(BagFamily())
