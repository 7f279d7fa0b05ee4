"""Hierarchies of k-sets as GraphTensors. Which sets a schema has depends on the settings."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.assembly import joined, joined_edges, joined_nodes
from tfcgnn.graph_schema.derived import schema_of
from tfcgnn.graphs.hierarchy import Hierarchy
from tfcgnn.keras2 import tfgnn
from tfcgnn.settings.fields import KGNNSettings
from tfcgnn.settings.resolve import resolve_kgnn


def kset_schema(preset: str, *, attributes: int = 0, **settings: Any) -> tfgnn.proto.GraphSchema:
    """The `GraphSchema` of what `kset_graphs` builds, for nodes with that many attributes."""
    return schema_of(hierarchy_tensor([], resolve_kgnn(preset, settings).model, attributes).spec)


def _links_of(k: int, settings: KGNNSettings) -> Iterator[tuple[str, str, str]]:
    """For each edge set of an order: its field in `Order`, its source and its target."""
    sets = names.sets(k)
    yield names.MEMBERS, names.sets(k - 1 if settings.start_from == "subsets" else 1), sets
    if settings.neighbourhood != "all":
        yield names.LOCAL, sets, sets
    if settings.neighbourhood != "local":
        yield names.TO_SUBSETS, sets, names.part(sets, names.SUBSETS)
        yield names.FROM_SUBSETS, names.part(sets, names.SUBSETS), sets


def hierarchy_tensor(
    graphs: Sequence[Hierarchy], settings: KGNNSettings, attributes: int
) -> tfgnn.GraphTensor:
    """One GraphTensor with a component per graph."""
    features = {names.LABEL: joined([graph.labels for graph in graphs], np.int64)}
    if attributes and settings.node_attributes:
        values = joined([graph.attributes for graph in graphs], np.float32)
        features[names.ATTRIBUTES] = values.reshape(-1, attributes)
    node_sets = {names.NODES: joined_nodes([graph.multiplicity for graph in graphs], features)}
    links = {names.EDGES: ([graph.edges for graph in graphs], names.NODES, names.NODES)}

    for index, k in enumerate(settings.higher_orders):
        orders, sets = [graph.orders[index] for graph in graphs], names.sets(k)
        types = {names.TYPE: joined([order.types for order in orders], np.int64)}
        node_sets[sets] = joined_nodes([order.multiplicity for order in orders], types)
        if settings.neighbourhood != "local":
            subsets = [order.subset_multiplicity for order in orders]
            node_sets[names.part(sets, names.SUBSETS)] = joined_nodes(subsets, {})
        for field, source, target in _links_of(k, settings):
            links[names.part(sets, field)] = [getattr(o, field) for o in orders], source, target

    edge_sets = {
        name: joined_edges(
            edges, source=(source, node_sets[source]), target=(target, node_sets[target])
        )
        for name, (edges, source, target) in links.items()
    }
    return tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets=edge_sets)
