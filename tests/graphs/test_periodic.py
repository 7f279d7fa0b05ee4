"""The geometric rule and the 2-sets, against a block of the crystal that is written out."""

import collections
import itertools
from unittest import mock

import networkx as nx
import numpy as np
import pytest
from ase.build import bulk
from hypothesis import given, settings
from hypothesis import strategies as st
from pymatgen.core import Lattice, Structure

import tfcgnn
from tests.support import bonds_of, random_structure
from tfcgnn.graphs.crystals import periodic
from tfcgnn.graphs.crystals.bonds import BondRule
from tfcgnn.graphs.crystals.periodic_sets import Arrows, near_pairs
from tfcgnn.readers.structures.objects import from_structure
from tfcgnn.settings.fields import BondSettings


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 30), st.sampled_from([0.01, 0.4]))
def test_the_nearest_neighbours_are_pymatgens(seed, sites, count, tolerance):
    structure = random_structure(seed, sites)
    rule = BondRule(BondSettings(neighbours=count, shell_tolerance=tolerance))
    bonded = bonds_of(from_structure(structure * [[1, 3, -2], [0, 1, 5], [0, 0, 1]]), rule)
    centres, others, _, distances = structure.get_neighbor_list(14)
    for site in range(sites):
        near = (centres == site) & (
            distances <= np.sort(distances[centres == site])[count - 1] + tolerance
        )
        own = bonded.receivers == site
        np.testing.assert_allclose(
            sorted(zip(bonded.senders[own], bonded.lengths[own], strict=True)),
            sorted(zip(others[near], distances[near], strict=True)),
        )


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([1, 500, 2**16]))
def test_the_pairs_are_pymatgens_however_the_cell_is_cut_up(seed, copies, at_once):
    structure = random_structure(seed) * [copies, 2, 1]
    radii = np.random.default_rng(seed).uniform(0.3, 3, len(structure))
    cells = periodic.Cells(
        structure.lattice.matrix[None], structure.frac_coords, np.array([len(structure)])
    )
    with mock.patch.multiple(periodic, _TRIED_AT_ONCE=at_once, _PAIRS_AT_ONCE=at_once):
        parts = list(cells.pairs_within(radii))
    centres, others, _, distances = structure.get_neighbor_list(6)
    expected = np.c_[centres, others, distances][distances < radii[centres] + radii[others]]
    found = np.column_stack(periodic.Neighbours.joined(parts)[:3])
    np.testing.assert_allclose(sorted(found.tolist()), sorted(expected.tolist()))
    assert sum(len(set(part.centres)) for part in parts) == len(set(expected[:, 0]))


def test_a_shell_stays_whole_though_its_lengths_are_rounded():
    iron = Structure(Lattice.cubic(2.87), ["Fe"] * 2, [[0, 0, 0], [0.5004, 0.5, 0.4997]])
    bonded = bonds_of(from_structure(iron), BondRule(BondSettings(neighbours=3)))
    assert np.bincount(bonded.receivers).tolist() == [8, 8]


def test_bonds_of_other_lengths_are_not_merged():
    bonds = tfcgnn.crystal_graphs(bulk("Fe", "bcc", 3) * 2, "cgnn-distance", neighbours=12)
    bonds = bonds.edge_sets["bonds"]
    found = sorted(zip(bonds["length"].numpy(), bonds["multiplicity"].numpy(), strict=True))
    np.testing.assert_allclose(found, [(1.5 * 3**0.5, 8), (3, 6)], atol=1e-4)


bond = st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(-1, 1), st.integers(-1, 1))


@settings(max_examples=30)
@given(
    st.lists(bond.filter(lambda b: (b[0] - b[1], *b[2:]) != (0, 0, 0)), max_size=5),
    st.integers(1, 3),
)
def test_the_sets_are_those_of_the_infinite_graph(bonds, hops):
    """A crystal of three sites in two dimensions, in a block whose edge no path reaches."""
    block = nx.Graph()
    for x, y in itertools.product(range(-8, 9), repeat=2):
        block.add_nodes_from((site, x, y) for site in range(3))
        block.add_edges_from(((i, x, y), (j, x + dx, y + dy)) for i, j, dx, dy in bonds)

    def near(node):
        found = nx.single_source_shortest_path_length(block, node, hops)
        return {other: steps for other, steps in found.items() if steps}

    def kind(a, b):
        return near(a)[b], *sorted([a[0], b[0]])

    expected = collections.Counter()
    for a in [(site, 0, 0) for site in range(3)]:
        for b in near(a):
            local = [kind(u, w) for u, v in ((a, b), (b, a)) for w in block[v] if w in near(u)]
            expected[kind(a, b), *sorted(local)] += 0.5  # each set is found from both its ends

    starts, ends, dx, dy = np.array(bonds, np.int64).reshape(-1, 4).T
    arrows = Arrows(starts, ends, (1000 * dx + dy).view(np.uint64))
    apart, (sites, owners), (senders, receivers) = near_pairs(3, arrows, hops)
    kinds = [(steps, *sorted(sites[owners == s])) for s, steps in enumerate(apart)]
    assert expected == collections.Counter(
        (own, *sorted(kinds[t] for t in senders[receivers == s])) for s, own in enumerate(kinds)
    )


@pytest.mark.parametrize(
    ("crystal", "per_atom"),
    [
        (bulk("ZnS", "zincblende", 5.4), (4 + 12 + 24) / 2),
        (bulk("ZnS", "wurtzite", 3.8, u=3 / 8), (4 + 12 + 25) / 2),
        (bulk("Co", "fcc", 3.5), (12 + 42 + 92) / 2),
        (bulk("Co", "hcp", 2.5, covera=(8 / 3) ** 0.5), (12 + 44 + 96) / 2),
    ],
)
def test_the_sets_follow_the_known_coordination_sequences(crystal, per_atom):
    graph = tfcgnn.crystal_graphs(crystal, "cgnn-ksets")
    tfcgnn.validate_graph(graph, tfcgnn.crystal_schema("cgnn-ksets"))
    assert np.sum(graph.node_sets["sets_2"]["multiplicity"]) == per_atom * len(crystal)


def test_too_many_sets_are_refused_before_they_are_built():
    with pytest.raises(tfcgnn.InputError, match="fewer --hops"):
        tfcgnn.crystal_graphs(bulk("Co", "fcc", 3.5) * 26, "cgnn-ksets")
