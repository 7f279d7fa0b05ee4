"""The Crystal Graph Neural Network."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tfcgnn import layers
from tfcgnn.graph_schema.crystal import crystal_tensor
from tfcgnn.graph_schema.names import ATOMS, BONDS
from tfcgnn.graphs.elements import HEAVIEST, periodic_table_features
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.base import serializable
from tfcgnn.models.states import updated
from tfcgnn.settings.fields import CGNNSettings
from tfcgnn.settings.presets import DEFAULT_PRESET
from tfcgnn.settings.resolve import resolve_group


@serializable
class CGNN(tf.keras.Model):
    """CGNN (Yamamoto 2019): maps a graph of merged crystals to `[crystals, outputs]`.

    Args:
        preset: The name of the architecture to start from.
        outputs: The number of targets.
        elements: The atomic numbers that get a learned vector. By default, all do.
        mean: The typical value of each target; per atom, if the model is extensive.
        scale: The typical spread of each target; likewise.
        **settings: Changes to the preset's model settings, such as `width=128`.
    """

    def __init__(
        self,
        preset: str = DEFAULT_PRESET,
        *,
        outputs: int = 1,
        elements: Sequence[int] = range(1, HEAVIEST + 1),
        mean: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        name: str = "cgnn",
        **settings: Any,
    ) -> None:
        super().__init__(name=name)
        self.preset = preset
        self.settings = chosen = resolve_group("model", {"preset": preset, **settings})
        self.embedding = layers.NodeEmbedding(
            chosen.width,
            elements,
            descriptors=periodic_table_features() if chosen.element_features else None,
            name="embedding",
        )
        self.blocks = [_block(chosen, f"block_{index}") for index in range(chosen.blocks)]
        self.pooling = layers.BlockPooling(
            ATOMS,
            chosen.blocks if chosen.pool_all_blocks else 1,
            gated=chosen.gated_pooling,
            activation=chosen.graph_activation,
            use_batch_norm=chosen.graph_batch_norm,
            name="pooling",
        )
        self.graph_net = layers.GraphLevelNet(
            [chosen.graph_width] * chosen.graph_layers,
            activation=chosen.graph_activation,
            use_batch_norm=chosen.graph_batch_norm,
            dropout=chosen.dropout,
            name="graph_net",
        )
        self.regression = layers.LinearOutput(
            outputs,
            mean=mean,
            scale=scale,
            extensive_in=ATOMS if chosen.extensive else None,
            name="output",
        )
        self(crystal_tensor([]))  # creates the weights, so that they can be loaded at once

    def call(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        return self.regression(graph, state=self.embed(graph))

    def embed(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        """Each crystal's vector, of which the outputs are a linear function."""
        after_blocks = []
        graph = updated(graph, ATOMS, self.embedding)
        for block in self.blocks:
            graph = updated(graph, ATOMS, block)
            after_blocks.append(graph)
        pooled = self.pooling(after_blocks[-self.pooling.blocks :])
        return self.graph_net(graph, state=pooled)

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "preset": self.preset,
            "outputs": self.regression.units,
            "elements": np.asarray(self.embedding.vocabulary).tolist(),
            "mean": self.regression.mean.tolist(),
            "scale": self.regression.scale.tolist(),
            **dataclasses.asdict(self.settings),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


def _block(settings: CGNNSettings, name: str) -> layers.ConvBlock:
    conv = layers.GatedConv(
        settings.width,
        edge_net=_edge_net(settings) if settings.edge_layers else None,
        value_from_node=settings.value_source == "node",
        activation=settings.value_activation,
        use_batch_norm=settings.conv_batch_norm,
        use_bias=settings.conv_bias,
        name="conv",
    )
    mfc_net = layers.MFCNet(
        [settings.width] * settings.mfc_layers,
        activation=settings.mfc_activation,
        use_batch_norm=settings.mfc_batch_norm,
        use_bias=settings.mfc_bias,
        name="mfc_net",
    )
    return layers.ConvBlock(
        conv,
        mfc_net,
        edge_set_name=BONDS,
        activation=settings.block_activation,
        use_batch_norm=settings.block_batch_norm,
        name=name,
    )


def _edge_net(settings: CGNNSettings) -> layers.EdgeNet:
    kinds: dict[str, Callable[..., Any]] = {
        "additive": layers.AdditiveEdgeLayer,
        "bilinear": layers.BilinearEdgeLayer,
        "fast": layers.FastEdgeLayer,
        "fast-factors": functools.partial(layers.FastEdgeLayer, activate_factors=True),
        "aggregate": functools.partial(
            layers.AggregateEdgeLayer,
            cardinality=settings.cardinality,
            branch_width=settings.branch_width,
            branch_activation=settings.branch_activation,
        ),
    }
    stack = []
    for index in range(settings.edge_layers):
        layer = kinds[settings.edge_kind](
            settings.edge_width,
            activation=settings.edge_activation,
            use_batch_norm=settings.edge_batch_norm,
            use_bias=settings.edge_bias,
            name=f"layer_{index}",
        )
        if settings.edge_shortcut:
            layer = layers.EdgeResNet(layer, name=f"residual_{index}")
        stack.append(layer)
    return layers.EdgeNet(stack, name="edge_net")
