"""A graph's nodes and k-sets with the links between them, reduced to their quotient."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tfcgnn.graphs import ksets
from tfcgnn.graphs.plain import Adjacency, PlainGraph
from tfcgnn.graphs.quotient import (
    Partition,
    multiset_hashes,
    quotient_edges,
    scramble,
    stable_colours,
)
from tfcgnn.graphs.set_types import set_types
from tfcgnn.settings.fields import KGNNSettings

Refine = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_NO_PAIRS = (np.zeros(0, int), np.zeros(0, int))


class Links(NamedTuple):
    senders: np.ndarray
    receivers: np.ndarray
    multiplicity: np.ndarray


@dataclasses.dataclass(frozen=True)
class Order:
    """The k-sets for one k. What the settings have no use for is left empty."""

    types: np.ndarray
    multiplicity: np.ndarray
    members: Links  # from the nodes, or from the (k-1)-sets
    local: Links
    # The (k-1)-subsets that sets share, through which a set reaches all of N(s).
    subset_multiplicity: np.ndarray
    to_subsets: Links
    from_subsets: Links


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
    colours: np.ndarray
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
    colours = refine(colours, senders, receivers)
    classes = Partition(colours)
    nodes = below = _Level(ksets.all_sets(graph.size, 1), colours, classes)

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
    edges = _links((senders, receivers), classes, classes)
    return Hierarchy(labels[chosen], attributes[chosen], classes.sizes, edges, tuple(orders))


def _sets(adjacency: Adjacency, k: int, settings: KGNNSettings) -> ksets.KSets:
    kind = settings.sets[min(k - 2, len(settings.sets) - 1)]
    if kind == "connected":
        return ksets.connected_sets(adjacency, k)
    if kind == "near":
        return ksets.near_sets(adjacency, k, settings.hops)
    return ksets.all_sets(adjacency.size, k)


def _links(pairs: ksets.Pairs, sending: Partition, receiving: Partition) -> Links:
    return Links(*(array.astype(np.int32) for array in quotient_edges(*pairs, sending, receiving)))


def _order(
    sets: ksets.KSets,
    types: np.ndarray,
    source: _Level,
    adjacency: Adjacency,
    settings: KGNNSettings,
    refine: Refine,
) -> tuple[Order, _Level]:
    count, owners = len(sets), sets.owners()
    if source.sets.k == 1:
        members = sets.rows.ravel(), owners
    else:
        members = source.sets.links_from(sets.subset_keys.ravel(), owners)
    local = up = _NO_PAIRS
    if settings.neighbourhood != "all":
        local = ksets.local_neighbours(sets, adjacency, wide=settings.local_rule == "wide")
    if settings.neighbourhood != "local":
        up = owners, np.unique(sets.subset_keys.ravel(), return_inverse=True)[1]

    # Sets and subsets are refined together, numbered one after the other.
    started = multiset_hashes(scramble(source.colours)[members[0]], members[1], count)
    colours = refine(
        np.concatenate([scramble(types) + started, np.zeros(up[1].max(initial=-1) + 1, np.uint64)]),
        np.concatenate([local[0], up[0], up[1] + count]),
        np.concatenate([local[1], up[1] + count, up[0]]),
    )
    classes, subsets = Partition(colours[:count]), Partition(colours[count:])
    order = Order(
        types[classes.representatives],
        classes.sizes,
        _links(members, source.classes, classes),
        _links(local, classes, classes),
        subsets.sizes,
        _links(up, classes, subsets),
        _links((up[1], up[0]), subsets, classes),
    )
    return order, _Level(sets, colours[:count], classes)
