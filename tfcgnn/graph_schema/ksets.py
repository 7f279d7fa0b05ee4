"""Hierarchies of k-sets as GraphTensors. Which sets a schema has depends on the settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.assembly import joined, joined_edges, joined_nodes
from tfcgnn.graph_schema.from_spec import schema_of
from tfcgnn.graph_schema.recipe_mark import marked
from tfcgnn.graphs.crystals.shells import FADING_SHARE, smooth_step
from tfcgnn.graphs.ksets.hierarchy import Hierarchy
from tfcgnn.graphs.ksets.orders import Order
from tfcgnn.graphs.ksets.plain import CONTACT, CONTACT_REACH
from tfcgnn.keras2 import tfgnn
from tfcgnn.settings.fields import KGNNSettings
from tfcgnn.settings.resolve import resolve_kgnn


def kset_schema(
    preset: str, *, attributes: int = 0, edge_attributes: int = 0, **settings: Any
) -> tfgnn.proto.GraphSchema:
    """The `GraphSchema` of what `kset_graphs` builds, with that many attributes."""
    chosen = resolve_kgnn(preset, settings)
    no_graphs = hierarchy_tensor([], chosen.model, attributes, edge_attributes)
    return schema_of(marked(no_graphs, chosen.recipe_mark()).spec)


def order_pieces(
    k: int, orders: Sequence[Order], source: tuple[str, tfgnn.NodeSet], neighbourhood: str
) -> tuple[dict[str, tfgnn.NodeSet], dict[str, tfgnn.EdgeSet]]:
    """The node sets and edge sets of one order, whose sets start from the nodes of `source`."""
    name = names.sets(k)
    types = {names.TYPE: joined([order.types for order in orders], np.int64)}
    sets = name, joined_nodes([order.multiplicity for order in orders], types)
    node_sets, ends = [sets], {names.MEMBERS: (source, sets)}
    if neighbourhood != "all":
        ends[names.LOCAL] = sets, sets
    if neighbourhood != "local":
        multiplicities = [order.subset_multiplicity for order in orders]
        subsets = names.part(name, names.SUBSETS), joined_nodes(multiplicities, {})
        node_sets.append(subsets)
        ends |= {names.TO_SUBSETS: (sets, subsets), names.FROM_SUBSETS: (subsets, sets)}
    return dict(node_sets), {
        names.part(name, field): joined_edges(
            [getattr(order, field) for order in orders], source=start, target=end
        )
        for field, (start, end) in ends.items()
    }


def hierarchy_tensor(
    graphs: Sequence[Hierarchy], settings: KGNNSettings, attributes: int, edge_attributes: int
) -> tfgnn.GraphTensor:
    """One GraphTensor with a component per graph."""
    features = {names.LABEL: joined([graph.labels for graph in graphs], np.int64)}
    if attributes and settings.node_attributes:
        values = joined([graph.attributes for graph in graphs], np.float32)
        features[names.ATTRIBUTES] = values.reshape(-1, attributes)
    nodes = names.NODES, joined_nodes([graph.multiplicity for graph in graphs], features)
    of_edges = _edge_features(graphs, settings, edge_attributes) if settings.edge_features else {}
    links = [graph.edges for graph in graphs]
    edges = joined_edges(links, source=nodes, target=nodes, features=of_edges)
    node_sets, edge_sets = dict([nodes]), {names.EDGES: edges}
    for index, k in enumerate(settings.higher_orders):
        source = names.sets(k - 1 if settings.start_from == "subsets" else 1)
        orders = [graph.orders[index] for graph in graphs]
        sets, own = order_pieces(k, orders, (source, node_sets[source]), settings.neighbourhood)
        node_sets, edge_sets = node_sets | sets, edge_sets | own
    return tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets=edge_sets)


def _edge_features(
    graphs: Sequence[Hierarchy], settings: KGNNSettings, attributes: int
) -> dict[str, np.ndarray]:
    features = {names.LABEL: joined([graph.edge_labels for graph in graphs], np.int64)}
    if attributes:
        values = joined([graph.edge_attributes for graph in graphs], np.float32)
        features[names.ATTRIBUTES] = values.reshape(-1, attributes)
    if settings.distances:
        features[names.LENGTH] = lengths = joined([graph.lengths for graph in graphs], np.float32)
        inside = np.clip((1 - lengths / CONTACT_REACH) / FADING_SHARE, 0, 1)
        features[names.FADE] = np.where(features[names.LABEL] == CONTACT, smooth_step(inside), 1)
    return features
