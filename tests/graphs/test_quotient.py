import collections

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support import bonds_of, random_structure
from tfcgnn.graphs.crystals.crystal import BondedSites, Sites
from tfcgnn.graphs.ksets.orders import NO_PAIRS, reduced_order
from tfcgnn.graphs.refinement.quotient import Partition
from tfcgnn.readers.structures.objects import from_structure


def unfoldings(labels, edges, depth):
    """Each node's tree of incoming walks, as a number. `edges` has (sender, receiver, count)."""
    trees = list(labels)
    for _ in range(depth):
        trees = [
            hash((tree, *sorted(trees[s] for s, r, n in edges if r == node for _ in range(n))))
            for node, tree in enumerate(trees)
        ]
    return trees


@given(st.data(), st.integers(1, 9))
def test_the_quotient_has_each_unfolding_once_with_its_count(data, size):
    labels = data.draw(st.lists(st.integers(1, 2), min_size=size, max_size=size))
    node = st.integers(0, size - 1)
    pairs = data.draw(st.lists(st.tuples(node, node), max_size=14))
    senders, receivers = np.array(pairs, int).reshape(-1, 2).T
    graph = BondedSites(Sites.ordered(labels), senders, receivers).quotient()

    full = unfoldings(labels, [(*pair, 1) for pair in pairs], size)
    edges = list(zip(graph.senders, graph.receivers, graph.bond_multiplicity, strict=True))
    reduced = unfoldings(graph.sites.atomic_numbers.tolist(), edges, size)
    assert len(set(reduced)) == len(reduced)
    assert dict(zip(reduced, graph.multiplicity, strict=True)) == collections.Counter(full)


def test_a_supercell_costs_no_more_than_its_primitive_cell():
    structure = random_structure(3)
    small, large = (
        bonds_of(from_structure(s)).quotient() for s in (structure, structure * (2, 3, 1))
    )
    assert large.multiplicity.tolist() == (6 * small.multiplicity).tolist()
    assert large.senders.tolist() == small.senders.tolist()
    assert large.bond_multiplicity.tolist() == small.bond_multiplicity.tolist()


def test_sites_that_differ_only_in_occupancy_stay_apart():
    sites = Sites(np.array([1, 1, 2]), np.array([8, 8, 8, 9]), np.array([1, 0.5, 0.5, 0.5]))
    assert len(BondedSites(sites, np.zeros(0, int), np.zeros(0, int)).quotient().sites) == 3


def test_a_very_long_chain_is_kept_whole():
    chain = BondedSites(Sites.ordered([6] * 5000), np.arange(4999), np.arange(1, 5000)).quotient()
    assert (len(chain.sites), len(chain.senders)) == (5000, 4999)


def test_a_type_is_never_mistaken_for_a_member():
    members = np.array([0, 2, 0, 1]), np.array([0, 0, 1, 1])
    order, *_ = reduced_order(np.array([1, 2]), Partition(np.arange(3)), members, NO_PAIRS)
    assert sorted(order.types) == [1, 2]
