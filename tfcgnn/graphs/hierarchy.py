"""A graph's nodes and k-sets with the links between them, reduced to their quotient."""

import dataclasses

import numpy as np

from tfcgnn.graphs import ksets
from tfcgnn.graphs.orders import NO_PAIRS, Links, Order, Refine, reduced_links, reduced_order
from tfcgnn.graphs.plain import Adjacency, PlainGraph
from tfcgnn.graphs.quotient import Partition, scramble, stable_colours
from tfcgnn.graphs.set_types import set_types
from tfcgnn.settings.fields import KGNNSettings


@dataclasses.dataclass(frozen=True)
class Hierarchy:
    labels: np.ndarray  # degrees, if the graph has no labels
    attributes: np.ndarray
    multiplicity: np.ndarray
    edges: Links
    orders: tuple[Order, ...]


@dataclasses.dataclass(frozen=True)
class _Level:
    """What the order above needs to know."""

    sets: ksets.KSets
    classes: Partition


def build_hierarchy(
    graph: PlainGraph, settings: KGNNSettings, refine: Refine = stable_colours
) -> Hierarchy:
    """Information only flows upwards, so each order is reduced once the one below it has been."""
    receivers, senders = graph.directed_edges()
    is_loop = senders == receivers
    adjacency = Adjacency(graph.size, receivers[~is_loop], senders[~is_loop])
    loops = np.bincount(receivers[is_loop], minlength=graph.size)
    labels = adjacency.degrees + loops if graph.labels is None else graph.labels
    attributes = graph.attributes.astype(np.float32)[:, : None if settings.node_attributes else 0]

    colours = scramble(labels)
    for column in attributes.T:
        colours = scramble(colours + (column + np.float32(0)).view(np.uint32))  # -0 is 0
    classes = Partition(refine(colours, senders, receivers))
    nodes = below = _Level(ksets.all_sets(graph.size, 1), classes)

    # Degrees are no labels of the induced subgraph, and would make most types rare.
    type_labels = np.zeros(graph.size, int) if graph.labels is None else graph.labels
    orders = []
    for k in settings.higher_orders:
        sets = _sets(adjacency, k, settings)
        types = set_types(sets, adjacency, type_labels, loops)
        source = below if settings.start_from == "subsets" else nodes
        order, below = _order(sets, types, source, adjacency, settings, refine)
        orders.append(order)
    chosen = classes.representatives
    edges = reduced_links((senders, receivers), classes, classes)
    return Hierarchy(labels[chosen], attributes[chosen], classes.sizes, edges, tuple(orders))


def _sets(adjacency: Adjacency, k: int, settings: KGNNSettings) -> ksets.KSets:
    kind = settings.sets[min(k - 2, len(settings.sets) - 1)]
    if kind == "connected":
        return ksets.connected_sets(adjacency, k)
    if kind == "near":
        return ksets.near_sets(adjacency, k, settings.hops)
    return ksets.all_sets(adjacency.size, k)


def _order(
    sets: ksets.KSets,
    types: np.ndarray,
    source: _Level,
    adjacency: Adjacency,
    settings: KGNNSettings,
    refine: Refine,
) -> tuple[Order, _Level]:
    owners = sets.owners()
    if source.sets.k == 1:
        members = sets.rows.ravel(), owners
    else:
        members = source.sets.links_from(sets.subset_keys.ravel(), owners)
    local = up = NO_PAIRS
    if settings.neighbourhood != "all":
        local = ksets.local_neighbours(sets, adjacency, wide=settings.local_rule == "wide")
    if settings.neighbourhood != "local":
        up = owners, np.unique(sets.subset_keys.ravel(), return_inverse=True)[1]

    order, classes = reduced_order(types, source.classes, members, local, up, refine)
    return order, _Level(sets, classes)
