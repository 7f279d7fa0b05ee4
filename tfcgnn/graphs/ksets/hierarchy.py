"""A graph's nodes and k-sets with the links between them, reduced to their quotient."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.arrays import ADDED_LATER, NOT_DIGESTED
from tfcgnn.graphs.ksets import sets as ksets
from tfcgnn.graphs.ksets.edge_features import FeaturedEdges, with_columns
from tfcgnn.graphs.ksets.orders import NO_PAIRS, Order, Refine, reduced_links, reduced_order
from tfcgnn.graphs.ksets.plain import Adjacency, PlainGraph
from tfcgnn.graphs.ksets.set_types import set_types
from tfcgnn.graphs.refinement.quotient import (
    Links,
    Partition,
    own_colours,
    scramble,
    stable_colours,
)
from tfcgnn.graphs.refinement.unions import Union, in_unions
from tfcgnn.settings.fields import KGNNSettings

_TUPLES_AT_ONCE = 2**19  # of k nodes, which keeps the arrays about the size of a CPU's cache


@dataclasses.dataclass(frozen=True)
class Hierarchy:
    labels: np.ndarray  # degrees, if the graph has no labels
    attributes: np.ndarray
    multiplicity: np.ndarray
    edges: Links
    orders: tuple[Order, ...]
    node_of_site: np.ndarray = dataclasses.field(metadata=NOT_DIGESTED)  # for each node as read
    # These three are empty unless the settings ask for them, and hold one edge after the other.
    edge_labels: np.ndarray = dataclasses.field(metadata=ADDED_LATER)
    edge_attributes: np.ndarray = dataclasses.field(metadata=ADDED_LATER)
    lengths: np.ndarray = dataclasses.field(metadata=ADDED_LATER)


@dataclasses.dataclass(frozen=True)
class _Level:
    """What the order above needs to know."""

    sets: ksets.KSets
    classes: Partition


def build_hierarchies(
    graphs: Sequence[PlainGraph], settings: KGNNSettings, refine: Refine = stable_colours
) -> list[Hierarchy | InputError]:
    """The hierarchy of each graph, or the reason why it has none."""
    k = max(*settings.orders, 3)  # links go by triples

    def share(graph: PlainGraph) -> float:
        return float(graph.size) ** k / _TUPLES_AT_ONCE

    build = functools.partial(_build, settings=settings, refine=refine)
    kinds = itertools.groupby(graphs, _form)
    return [built for _, alike in kinds for built in in_unions(build, list(alike), share)]


def _form(graph: PlainGraph) -> list[tuple[int, ...] | None]:
    parts = graph.labels, graph.attributes, graph.edge_labels, graph.edge_attributes, graph.lengths
    return [None if part is None else part.shape[1:] for part in parts]


def _build(graphs: Sequence[PlainGraph], settings: KGNNSettings, refine: Refine) -> list[Hierarchy]:
    """Information only flows upwards, so each order is reduced once the one below it has been."""
    union = Union([graph.size for graph in graphs])
    labelled = [graph.labels for graph in graphs if graph.labels is not None]
    edge_labels = [graph.edge_labels for graph in graphs if graph.edge_labels is not None]
    graph = PlainGraph(
        sum(union.sizes),
        union.renumbered([graph.edges for graph in graphs]),
        np.concatenate(labelled) if labelled else None,
        np.concatenate([graph.attributes for graph in graphs]),
        np.concatenate(edge_labels) if edge_labels else None,
    )
    receivers, senders = graph.directed_edges()
    is_loop = senders == receivers
    adjacency = Adjacency(graph.size, receivers[~is_loop], senders[~is_loop])
    loops = np.bincount(receivers[is_loop], minlength=graph.size)
    labels = adjacency.degrees + loops if graph.labels is None else graph.labels
    attributes = graph.attributes.astype(np.float32)[:, : None if settings.node_attributes else 0]

    colours = with_columns(scramble(labels), attributes)
    if settings.edge_features:
        featured = FeaturedEdges.of(graphs, graph.edges)
        ends, joins = (featured.senders, featured.receivers), featured.between
        classes = Partition(refine(colours, *ends, union.graph_of, featured.kinds), union.graph_of)
        links, split = union.links_by_kind(classes, *ends, featured.kinds, refine is own_colours)
        of_edges = [*map(split, (featured.labels, featured.attributes, featured.lengths))]
    else:
        classes = Partition(refine(colours, senders, receivers, union.graph_of), union.graph_of)
        edges = reduced_links((senders, receivers), classes, classes)
        links, joins = union.split_links(edges, classes, classes), adjacency.joins
        of_edges = [[np.zeros(0)] * len(graphs)] * 3
    nodes = below = _Level(ksets.all_sets(union.sizes, 1), classes)

    # Degrees are no labels of the induced subgraph, and would make most types rare.
    type_labels = np.zeros(graph.size, int) if graph.labels is None else graph.labels
    orders = []
    for k in settings.higher_orders:
        sets = _sets(adjacency, union.sizes, k, settings)
        types = set_types(sets, joins, type_labels, loops)
        source = below if settings.start_from == "subsets" else nodes
        of_each_graph, below = _order(sets, types, source, union, adjacency, settings, refine)
        orders.append(of_each_graph)
    chosen = classes.representatives
    columns = [
        union.split(part, classes) for part in (labels[chosen], attributes[chosen], classes.sizes)
    ]
    by_graph = [tuple(order[number] for order in orders) for number in range(len(graphs))]
    return list(map(Hierarchy, *columns, links, by_graph, union.class_of_each(classes), *of_edges))


def _sets(adjacency: Adjacency, sizes: list[int], k: int, settings: KGNNSettings) -> ksets.KSets:
    kind = settings.sets[min(k - 2, len(settings.sets) - 1)]
    if kind == "connected":
        return ksets.connected_sets(adjacency, k)
    if kind == "near":
        return ksets.near_sets(adjacency, k, settings.hops)
    return ksets.all_sets(sizes, k)


def _order(
    sets: ksets.KSets,
    types: np.ndarray,
    source: _Level,
    union: Union,
    adjacency: Adjacency,
    settings: KGNNSettings,
    refine: Refine,
) -> tuple[list[Order], _Level]:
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

    graph_of = union.graph_of[sets.rows[:, 0]]
    order, classes, subsets = reduced_order(
        types, source.classes, members, local, up, refine, graph_of
    )
    orders = map(
        Order,
        union.split(order.types, classes),
        union.split(order.multiplicity, classes),
        union.split_links(order.members, source.classes, classes),
        union.split_links(order.local, classes, classes),
        union.split(order.subset_multiplicity, subsets),
        union.split_links(order.to_subsets, classes, subsets),
        union.split_links(order.from_subsets, subsets, classes),
    )
    return list(orders), _Level(sets, classes)
