import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Element, Lattice, Structure

from tests.support import bonds_of, random_structure, shared_json
from tfcgnn import InputError
from tfcgnn.graphs.crystals.crystal import Crystal, Sites
from tfcgnn.readers.structures.objects import from_structure

seeds = st.integers(0, 10**6)


def neighbours(crystal):
    crystal = crystal if isinstance(crystal, Crystal) else from_structure(crystal)
    bonded = bonds_of(crystal)
    senders, receivers = bonded.senders, bonded.receivers
    return [sorted(senders[receivers == i].tolist()) for i in range(len(crystal.sites))]


def brute_force(structure):
    def radius(site):
        shares = site.species.items()
        total = sum(w * (e.atomic_radius_calculated or e.atomic_radius) for e, w in shares)
        return float(total) / site.species.num_atoms

    radii = np.array([radius(site) for site in structure])
    scale = 1.2 * (structure.volume / (4 / 3 * np.pi * (radii**3).sum())) ** (1 / 3)
    shifts = np.array(list(itertools.product(range(-5, 6), repeat=3))) @ structure.lattice.matrix
    result = []
    for i, centre in enumerate(structure.cart_coords):
        near = sorted(
            (x, j)
            for j, other in enumerate(structure.cart_coords)
            for x in np.linalg.norm(other - centre + shifts, axis=1) / scale / (radii[i] + radii[j])
            if 0 < x < 1
        )
        for _ in range(10):
            x = np.array([ratio for ratio, _ in near])
            if len(x) < 2:
                break
            cut = min(range(1, len(x)), key=lambda k: x[:k].var() * k + x[k:].var() * (len(x) - k))
            if x[cut:].mean() - x[:cut].mean() <= 0.03:
                break
            near = near[:cut]
        result.append(sorted(j for _, j in near))
    return result


def test_the_original_programs_graphs_are_reproduced():
    references = shared_json("reference/cgnn-graphs.json.gz")
    assert len(references) == 298
    for item in references:
        crystal = Crystal(
            np.array(item["lattice"]),
            np.array(item["frac_coords"]),
            Sites.ordered(item["atomic_numbers"]),
        )
        assert neighbours(crystal) == [sorted(some) for some in item["neighbors"]], item["id"]


@given(seeds, st.integers(1, 7), st.booleans())
def test_bonds_match_brute_force(seed, sites, disordered):
    structure = random_structure(seed, sites)
    if disordered:
        structure[0] = {"Cs": 0.3, "H": 0.4}
    assert neighbours(structure) == brute_force(structure)


@given(seeds, st.lists(st.integers(-30, 30), min_size=4, max_size=4))
def test_a_skewed_cell_of_the_same_lattice_has_the_same_bonds(seed, shears):
    structure = random_structure(seed)
    a, b, c, d = shears
    change = np.array([[1, a, b], [0, 1, c], [0, 0, 1]]) @ [[1, 0, 0], [0, 1, 0], [d % 3, 0, 1]]
    skewed = Structure(
        change @ structure.lattice.matrix,
        structure.species,
        structure.cart_coords,
        coords_are_cartesian=True,
    )
    assert neighbours(skewed) == neighbours(structure)


def test_a_large_cell_has_the_bonds_of_its_primitive_cell():
    structure = random_structure(1)
    counts = np.repeat([len(some) for some in neighbours(structure)], 125)
    assert [len(some) for some in neighbours(structure * 5)] == counts.tolist()


@pytest.mark.parametrize(
    ("lattice", "count"),
    [
        (Lattice.cubic(3), 6),
        (Lattice([[0, 2, 2], [2, 0, 2], [2, 2, 0]]), 12),
        (Lattice.orthorhombic(3.0, 3.1, 3.2), 2),  # a tie, which the smallest near group wins
    ],
)
def test_one_atom_cells(lattice, count):
    assert neighbours(Structure(lattice, ["Cu"], [[0.1, 0.2, 0.3]])) == [[0] * count]


def test_an_atom_can_have_no_neighbour():
    crowd = [[0.1 * i, 0.1 * j, 0] for i in range(2) for j in range(2)]
    structure = Structure(Lattice.cubic(20), ["Cs"] * 4 + ["He"], [*crowd, [0.55, 0.55, 0.5]])
    assert neighbours(structure)[4] == []
    assert len(bonds_of(from_structure(structure)).quotient().sites) == 2


@pytest.mark.parametrize(
    ("lattice", "numbers", "coordinates", "cause"),
    [
        (np.eye(3) * 4, [8, 8], [[0, 0, 0], [0.999, 0, 0]], "sites 0 and 1 overlap"),
        ([[4, 0, 0], [0, 4, 0], [4, 4, 0]], [8], [[0, 0, 0]], "flat"),
        (np.eye(3) * 4, [8], [[np.nan, 0, 0]], "not a finite number"),
        (np.eye(3) * 4, [Element.Og.Z], [[0, 0, 0]], "Og, which has no tabulated"),
        (np.diag([0.002, 0.002, 1e6]), [8], [[0, 0, 0]], "periodic images"),
        (np.eye(3), [8] * 100_001, np.zeros((100_001, 3)), "100,001 sites"),
        (np.eye(3) * 1e4, [8] * 8000, np.indices((20,) * 3).reshape(3, -1).T / 5e3, "pairs"),
    ],
)
def test_impossible_crystals_are_refused(lattice, numbers, coordinates, cause):
    crystal = Crystal(np.array(lattice, float), np.array(coordinates), Sites.ordered(numbers))
    with pytest.raises(InputError, match=cause):
        bonds_of(crystal).quotient()


def test_split_sites_do_not_count_as_overlapping():
    halves = Structure(Lattice.cubic(4), [{"O": 0.5}] * 2, [[0, 0, 0], [0.01, 0, 0]])
    assert neighbours(halves) == [[1], [0]]
