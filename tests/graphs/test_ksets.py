import re

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import brute_force
from tfcgnn import InputError
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.graphs.ksets import sets as ksets
from tfcgnn.graphs.ksets.hierarchy import build_hierarchies
from tfcgnn.graphs.ksets.plain import Adjacency
from tfcgnn.graphs.ksets.set_types import set_types
from tfcgnn.readers.networks import from_network
from tfcgnn.settings.resolve import resolve_kgnn

KINDS = st.sampled_from(["all", "connected", "near"])
ORDERS = pytest.mark.parametrize("k", [1, 2, 3, 4])


def ours(network, k, kind, hops=2):
    first, second = from_network(network).directed_edges()
    adjacency = Adjacency(len(network), first[first != second], second[first != second])
    if kind == "near":
        return adjacency, ksets.near_sets(adjacency, k, hops)
    if kind == "connected":
        return adjacency, ksets.connected_sets(adjacency, k)
    return adjacency, ksets.all_sets([len(network)], k)


def types_of(network, k):
    adjacency, sets = ours(network, k, "all")
    loops = np.array([network.has_edge(v, v) for v in network], int)
    return sets.rows.tolist(), set_types(sets, adjacency.joins, from_network(network).labels, loops)


def hierarchy(network, **settings):
    return hierarchies([network], **settings)[0]


def hierarchies(networks, **settings):
    chosen = resolve_kgnn("1-2-3-gnn", settings).model
    return build_hierarchies([from_network(network) for network in networks], chosen)


@ORDERS
@given(brute_force.networks(7), KINDS, st.integers(1, 3), st.booleans())
def test_sets_and_local_neighbours(k, network, kind, hops, wide):
    adjacency, sets = ours(network, k, kind, hops)
    found, expected = (
        [*map(frozenset, sets.rows.tolist())],
        brute_force.k_sets(network, k, kind, hops),
    )
    assert sorted(map(sorted, found)) == sorted(map(sorted, expected))
    senders, receivers = ksets.local_neighbours(sets, adjacency, wide=wide)
    for index, s in enumerate(found):
        wanted = brute_force.local_neighbours(network, s, expected, wide)
        assert sorted(senders[receivers == index]) == sorted(map(found.index, wanted))


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5])
@given(brute_force.networks(), brute_force.networks())
def test_types_are_equal_exactly_for_isomorphic_subgraphs(k, one, other):
    pairs = {
        (number, brute_force.form(network, s))
        for network in (one, other)
        for s, number in zip(*types_of(network, k), strict=True)
    }
    assert len(pairs) == len({number for number, _ in pairs}) == len({form for _, form in pairs})


def test_all_156_graphs_on_six_nodes_get_types_of_their_own():
    graphs = [graph for graph in nx.graph_atlas_g() if len(graph) == 6]
    for graph in graphs:
        nx.set_node_attributes(graph, 0, "label")
    assert len({types_of(graph, 6)[1][0] for graph in graphs}) == 156


@given(brute_force.networks(7), KINDS, st.randoms(), st.sampled_from(["nodes", "subsets"]))
def test_node_order_changes_nothing(network, kind, rng, start):
    settings = {"orders": [1, 2, 3, 4], "sets": kind, "neighbourhood": "split", "start_from": start}
    first, second = (
        hierarchy(n, **settings) for n in (network, brute_force.shuffled(network, rng))
    )
    assert graph_digest(first) == graph_digest(second)


@given(
    st.lists(brute_force.networks(7), min_size=2, max_size=5),
    KINDS,
    st.sampled_from(["local", "split"]),
    st.sampled_from(["nodes", "subsets"]),
)
def test_a_graph_is_built_alike_whatever_graphs_come_with_it(networks, kind, form, start):
    settings = {"orders": [1, 2, 3, 4], "sets": kind, "neighbourhood": form, "start_from": start}
    networks = [*networks, networks[0], nx.path_graph(4), nx.star_graph(3)]  # two lack labels
    alone = [graph_digest(hierarchy(network, **settings)) for network in networks]
    assert [*map(graph_digest, hierarchies(networks, **settings))] == alone


def test_graphs_keep_the_digests_that_stored_runs_are_resumed_by():
    built = hierarchies([nx.karate_club_graph(), nx.path_graph(250)], neighbourhood="split")
    assert [*map(graph_digest, built)] == [14988875943123897913, 6894667332092541295]


def test_symmetric_sets_are_kept_once_and_any_k_works():
    (pairs, nines) = hierarchy(nx.cycle_graph(11), orders=[2, 9]).orders
    assert pairs.multiplicity.tolist() == [11] * 5
    assert nines.multiplicity.tolist() == [11]


@pytest.mark.parametrize(
    ("network", "settings", "cause"),
    [
        (nx.path_graph(300), {"sets": "all"}, "4,455,100 3-sets.*--sets connected"),
        (nx.star_graph(6000), {"orders": [3]}, "36,006,000 candidates.*lower --orders"),
        (nx.complete_graph(400), {"orders": [2]}, "63,680,400 candidates.*--neighbourhood all"),
    ],
)
def test_too_many_sets_are_refused_with_the_count_and_a_remedy(network, settings, cause):
    small = nx.path_graph(3)
    before, error, after = hierarchies([small, network, small], **settings)
    assert isinstance(error, InputError)
    assert re.search(cause, str(error))
    assert graph_digest(before) == graph_digest(after) == graph_digest(hierarchy(small, **settings))
