"""Fading neighbours and their angles, against their definitions on pymatgen's neighbour lists."""

import numpy as np
import pytest
from ase.build import bulk
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Lattice, Structure
from scipy.special import eval_legendre

from tests.support import bonds_of, random_structure
from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.angles import bond_angles
from tfcgnn.graphs.crystals.bonds import BondRule
from tfcgnn.graphs.crystals.crystal import quotients
from tfcgnn.readers.structures.formats import crystals_in
from tfcgnn.settings.resolve import resolve


def bonded(structure, **changes):
    rule = BondRule(resolve({"preset": "cgnn-smooth", **changes}).graph)
    return bonds_of(crystals_in(structure)[0], rule)


def by_definition(structure, neighbours, fade, absolute_lengths):
    """Rows of receiver, length, sender and weight."""
    occupancy = np.array([site.species.num_atoms for site in structure])
    centres, others, _, distances = structure.get_neighbor_list(16)
    rows, spacings = [], []
    for site in range(len(structure)):
        around = sorted(zip(distances[centres == site], others[centres == site], strict=True))
        total, left = 0, neighbours
        for distance, other in around:
            total += distance * min(left, occupancy[other])
            left -= min(left, occupancy[other])
        assert left == 0
        spacings.append(total / neighbours)
        for distance, other in around:
            inside = min((1 - distance / (fade * spacings[-1])) / 0.3, 1)
            weight = (3 * inside**2 - 2 * inside**3) * occupancy[other]
            if inside > 0 and weight > 2**-12:
                rows.append([site, distance, other, weight])
    scale = 1 if absolute_lengths else 3 / np.average(spacings, weights=occupancy)
    return np.array(rows) * [1, scale, 1, 1]


@given(
    st.integers(0, 10**6),
    st.integers(1, 5),
    st.sampled_from([(12, 1.25), (1, 2.5), (5, 1.1)]),
    st.booleans(),
    st.sampled_from(["O", {"Fe": 0.3, "Ni": 0.4}]),
)
def test_neighbours_lengths_and_weights(seed, sites, rule, absolute_lengths, first_site):
    structure = random_structure(seed, sites)
    structure.replace(0, first_site)
    ours = bonded(structure, neighbours=rule[0], fade=rule[1], absolute_lengths=absolute_lengths)
    rows = np.column_stack([ours.receivers, ours.lengths, ours.senders, ours.weights])
    expected = by_definition(structure, *rule, absolute_lengths)
    rows = rows[np.lexsort((ours.lengths, ours.receivers))]
    np.testing.assert_allclose(rows[:, :3], expected[:, :3], rtol=1e-9)
    np.testing.assert_allclose(rows[:, 3], expected[:, 3], atol=2**-12 + 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_angles_are_means_over_pairs_of_bonds(seed):
    graph = bonded(random_structure(seed, 3))
    lengths = np.linalg.norm(graph.vectors, axis=1)
    directions = graph.vectors / lengths[:, None]

    def around(site, decay):
        own = graph.receivers == site
        mean = np.average(lengths[own], weights=graph.weights[own])
        weights = graph.weights[own] * np.exp(-decay * lengths[own] / mean)
        return directions[own], weights / weights.sum(), mean

    def legendre(one, other):
        cosines = one[0] @ other[0].T
        return [one[1] @ eval_legendre(order, cosines) @ other[1] for order in range(1, 7)]

    ours = bond_angles(graph.vectors, graph.weights, graph.senders, graph.receivers, 3, 6)
    for bond, ends in enumerate(zip(graph.receivers, graph.senders, strict=True)):
        means = np.array([around(end, 0)[2] for end in ends])
        expected = list(4 * (lengths[bond] - means) / (lengths[bond] + means))
        out, back = ((sign * directions[[bond]], np.ones(1)) for sign in (1, -1))
        for decay in (0, 4):
            here, there = (around(end, decay) for end in ends)
            expected += legendre(out, here) + legendre(back, there) + legendre(here, there)
        np.testing.assert_allclose(ours[bond], expected, atol=1e-10)


def test_splitting_a_site_hardly_changes_the_other_bonds():
    cell = Lattice.cubic(4.1)
    whole = bonded(Structure(cell, ["Cs", "Cl"], [[0, 0, 0], [0.5] * 3]))
    places = [[0, 0, 0], [0.499, 0.5, 0.5], [0.501, 0.5, 0.5]]
    split = bonded(Structure(cell, ["Cs", {"Cl": 0.5}, {"Cl": 0.5}], places))
    before, after = (
        (graph.weights[own].sum(), np.average(graph.lengths[own], weights=graph.weights[own]))
        for graph in (whole, split)
        for own in [graph.receivers == 0]
    )
    np.testing.assert_allclose(after, before, rtol=0.03)


def test_the_quotient_keeps_bonds_apart_that_differ_only_in_their_angles():
    cubic = bulk("Co", "fcc", 3.5) * (2, 1, 3)
    hexagonal = bulk("Co", "hcp", 3.5 / 2**0.5, covera=(8 / 3) ** 0.5) * (2, 1, 3)
    for degree, expected in ((0, [[12], [12]]), (4, [[12], [6, 6]])):
        graphs = quotients([bonded(cubic), bonded(hexagonal)], True, 0, degree=degree)
        assert [graph.bond_multiplicity.tolist() for graph in graphs] == expected
        assert [len(graph.sites) for graph in graphs] == [1, 1]


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"fade": 1.25}, "with neighbours"),
        ({"neighbours": 12, "fade": 0.9}, "above 1"),
        ({"preset": "cgnn-distance", "absolute_lengths": False}, "need a fade"),
        ({"angles": 4}, "Set bond_lengths"),
    ],
)
def test_settings_that_do_not_go_together(changes, remedy):
    with pytest.raises(InputError, match=remedy):
        resolve(changes)
