"""Crystal graphs as GraphTensors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.assembly import joined, joined_edges, joined_nodes
from tfcgnn.graph_schema.from_spec import schema_of
from tfcgnn.graph_schema.ksets import order_pieces
from tfcgnn.graph_schema.recipe_mark import marked
from tfcgnn.graphs.crystals.angles import ANGLE_STEP, angle_columns
from tfcgnn.graphs.crystals.crystal import CrystalGraph
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.settings.fields import CGNNSettings
from tfcgnn.settings.presets import DEFAULT_PRESET
from tfcgnn.settings.resolve import resolve_cgnn_graphs


def crystal_schema(preset: str = DEFAULT_PRESET, **settings: Any) -> tfgnn.proto.GraphSchema:
    """The `GraphSchema` of what `crystal_graphs` builds with the same arguments."""
    schema = tfgnn.parse_schema(Path(__file__).with_name("crystal.pbtxt").read_text("utf-8"))
    chosen = resolve_cgnn_graphs(preset, settings)
    whole = schema_of(
        marked(crystal_tensor([], chosen.model, chosen.graph.fade > 0), chosen.recipe_mark()).spec
    )
    for described, all_there_are in (
        (schema.context.features, whole.context.features),
        (schema.node_sets, whole.node_sets),
        (schema.edge_sets, whole.edge_sets),
        (schema.edge_sets[names.BONDS].features, whole.edge_sets[names.BONDS].features),
    ):
        for name in set(all_there_are) - set(described):
            described[name].CopyFrom(all_there_are[name])
    return schema


def crystal_spec(
    preset: str = DEFAULT_PRESET, *, merged: bool = True, **settings: Any
) -> tfgnn.GraphTensorSpec:
    """The spec of any number of crystals merged into one graph, as models take them.

    With `merged=False`, the spec of exactly one crystal, as `tfgnn.parse_example` takes it.
    """
    spec = tfgnn.create_graph_spec_from_schema_pb(crystal_schema(preset, **settings))
    return spec.relax(num_components=True) if merged else spec


def crystal_tensor(
    graphs: Sequence[CrystalGraph], settings: CGNNSettings, fades: bool = False
) -> tfgnn.GraphTensor:
    """One GraphTensor with a component per crystal."""
    counts = joined([graph.sites.counts for graph in graphs], np.int32)

    def per_site(values: np.ndarray) -> tf.RaggedTensor:
        return tf.RaggedTensor.from_row_lengths(values, counts, validate=False)

    atoms = joined_nodes(
        [graph.multiplicity for graph in graphs],
        {
            names.ATOMIC_NUMBER: per_site(
                joined([graph.sites.atomic_numbers for graph in graphs], np.int32)
            ),
            names.OCCUPANCY: per_site(
                joined([graph.sites.occupancies for graph in graphs], np.float32)
            ),
        },
    )
    geometry = {}
    if settings.bond_lengths:
        geometry[names.LENGTH] = joined([graph.lengths for graph in graphs], np.float32)
    if fades:
        geometry[names.FADE] = joined([graph.weights for graph in graphs], np.float32)
    if settings.angles:
        angles = joined([graph.angles for graph in graphs], np.float32)
        angles *= ANGLE_STEP
        geometry[names.ANGLES] = angles.reshape(-1, angle_columns(settings.angles))
    bonds = joined_edges(
        [(graph.senders, graph.receivers, graph.bond_multiplicity) for graph in graphs],
        source=(names.ATOMS, atoms),
        target=(names.ATOMS, atoms),
        features=geometry,
    )
    node_sets, edge_sets = {names.ATOMS: atoms}, {names.BONDS: bonds}
    if settings.hops:
        orders = [graph.orders[0] for graph in graphs]
        sets, links = order_pieces(2, orders, (names.ATOMS, atoms), "local")
        node_sets, edge_sets = node_sets | sets, edge_sets | links
    context = None
    if fades:
        spacings = joined([graph.spacing for graph in graphs], np.float32)
        context = tfgnn.Context.from_fields(
            sizes=np.ones(len(graphs), np.int32), features={names.SPACING: spacings}
        )
    return tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets)
