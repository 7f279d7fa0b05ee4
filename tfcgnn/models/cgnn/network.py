"""The Crystal Graph Neural Network."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from tfcgnn import layers
from tfcgnn.graph_schema.crystal import crystal_tensor
from tfcgnn.graph_schema.names import ANGLES, ATOMS, BONDS, sets
from tfcgnn.graphs.crystals.elements import HEAVIEST, periodic_table_features
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.cgnn import edge_layers
from tfcgnn.layers.cgnn.kinds import refined
from tfcgnn.layers.cgnn.sharing import shared_by_kind
from tfcgnn.layers.shared.base import serializable
from tfcgnn.layers.shared.multiplicity import Edges
from tfcgnn.layers.shared.sparse import on_plain_cpu
from tfcgnn.models.base import Network
from tfcgnn.models.states import updated, with_edges_updated, with_state
from tfcgnn.settings.edge_kinds import EDGE_KINDS
from tfcgnn.settings.fields import CGNNSettings
from tfcgnn.settings.presets import DEFAULT_PRESET
from tfcgnn.settings.resolve import resolve_cgnn_model

_PAIRS = sets(2)
_ANGLE_GAIN = 4.0  # gives the angles of real crystals a spread like that of the lengths' features


@serializable
class CGNN(Network):
    """CGNN (Yamamoto 2019): maps a graph of merged crystals to `[crystals, outputs]`.

    Args:
        preset: The name of the architecture to start from.
        outputs: The number of targets.
        elements: The atomic numbers that get a learned vector. By default, all do.
        mean: The typical value of each target; per atom, if the model is extensive.
        scale: The typical spread of each target; likewise.
        recipe: That of the training graphs, which it learns in training and keeps in its config.
        **settings: Changes to the preset's model settings, such as `width=128`.
    """

    _SETTINGS_OF_THE_SCHEMA = CGNNSettings.OF_GRAPHS

    def __init__(
        self,
        preset: str = DEFAULT_PRESET,
        *,
        outputs: int = 1,
        elements: Sequence[int] = range(1, HEAVIEST + 1),
        mean: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        name: str = "cgnn",
        recipe: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(name=name)
        self.preset = preset
        self.settings = chosen = resolve_cgnn_model(preset, settings)
        self.vocabulary = Vocabulary([*map(int, elements)], [], [], [])
        self.embedding = layers.NodeEmbedding(
            chosen.width,
            elements,
            descriptors=periodic_table_features() if chosen.element_features else None,
            name="embedding",
        )
        self.lengths = (
            layers.LengthBasis(chosen.basis_size, name="lengths") if chosen.bond_lengths else None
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
        self.set_updates = _set_updates(chosen) if chosen.hops else []
        self.set_readout = layers.KSetReadout([_PAIRS], name="readout") if chosen.hops else None
        self.head = layers.GraphLevelNet(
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
        self._create_weights(crystal_tensor([], chosen), recipe)

    def _pooled_vector(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        # Atoms that the blocks cannot yet tell apart share their messages, unless lengths differ.
        if self.lengths is None and on_plain_cpu():
            self._check_schema(graph)
            return shared_by_kind(lambda *both: self._body(*both)[0], graph, in_training=True)
        return super()._pooled_vector(graph)

    def _pooled_and_states(self, graph: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor]:
        self._check_schema(graph)
        return self._body(graph, False)

    def _body(self, graph: tfgnn.GraphTensor, by_kind: bool) -> tuple[tf.Tensor, tf.Tensor]:
        after_blocks = []
        graph = updated(graph, ATOMS, self.embedding)
        if self.lengths is not None:
            graph = with_edges_updated(graph, BONDS, self._bond_states)
        kinds = self.embedding.kinds(graph, node_set_name=ATOMS) if by_kind else None
        for block in self.blocks:
            graph = with_state(graph, ATOMS, block(graph, node_set_name=ATOMS, kinds=kinds))
            if by_kind:
                kinds = refined(kinds, Edges(graph, BONDS, tfgnn.TARGET))
            after_blocks.append(graph)
        pooled = self.pooling(after_blocks[-self.pooling.blocks :])
        if self.set_readout is not None:
            for update in self.set_updates:
                graph = updated(graph, _PAIRS, update)
            pooled = tf.concat([pooled, self.set_readout(graph)], axis=1)
        return pooled, graph.node_sets[ATOMS][tfgnn.HIDDEN_STATE]

    def _bond_states(self, graph: tfgnn.GraphTensor, *, edge_set_name: str) -> tf.Tensor:
        assert self.lengths is not None
        state = self.lengths(graph, edge_set_name=edge_set_name)
        if not self.settings.angles:
            return state
        angles = tf.cast(graph.edge_sets[edge_set_name][ANGLES], state.dtype)
        return tf.concat([state, _ANGLE_GAIN * angles], axis=1)

    def get_config(self) -> dict[str, Any]:
        elements = list(self.vocabulary.labels)
        return super().get_config() | {"elements": elements, **dataclasses.asdict(self.settings)}


def _set_updates(settings: CGNNSettings) -> list[tf.keras.layers.Layer]:
    """A set's type is the number of bonds between its two atoms."""
    shared: dict[str, Any] = {"activation": settings.graph_activation}
    types = range(1, settings.hops + 1)
    return [layers.KSetStart(settings.set_width, types, name=f"{_PAIRS}_start", **shared)] + [
        layers.KSetConv(settings.set_width, aggregation="mean", name=f"{_PAIRS}_conv_{i}", **shared)
        for i in range(settings.set_layers)
    ]


def _block(settings: CGNNSettings, name: str) -> layers.ConvBlock:
    edge_input = tfgnn.HIDDEN_STATE if settings.bond_lengths else None
    conv = layers.GatedConv(
        settings.width,
        edge_net=_edge_net(settings, edge_input) if settings.edge_layers else None,
        edge_input_feature=None if settings.edge_layers else edge_input,
        value_from_node=settings.value_source == "node",
        activation=settings.value_activation,
        use_batch_norm=settings.conv_batch_norm,
        use_bias=settings.conv_bias,
        scale=settings.conv_scale,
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


def _edge_net(settings: CGNNSettings, edge_input: str | None) -> layers.EdgeNet:
    class_name, own_arguments = EDGE_KINDS[settings.edge_kind]
    stack = []
    for index in range(settings.edge_layers):
        layer = getattr(edge_layers, class_name)(
            settings.edge_width,
            activation=settings.edge_activation,
            use_batch_norm=settings.edge_batch_norm,
            use_bias=settings.edge_bias,
            edge_input_feature=edge_input,
            name=f"layer_{index}",
            **own_arguments(settings),
        )
        if settings.edge_shortcut:
            layer = layers.EdgeResNet(layer, name=f"residual_{index}")
        stack.append(layer)
    return layers.EdgeNet(stack, name="edge_net")
