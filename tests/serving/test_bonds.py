"""The bond rule is written twice, in NumPy and in TensorFlow ops. Both must give the same edges."""

import dataclasses
import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Lattice, Structure

from tests.support import binary, random_structure, request_of, shared_json
from tfcgnn.keras2 import tf
from tfcgnn.models.cgnn.in_graph.bonds import bonded_graphs
from tfcgnn.models.cgnn.in_graph.request import SPECS
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.structures.objects import from_structure
from tfcgnn.settings.resolve import resolve

SETTINGS = [
    resolve({"bond_lengths": True, **changes})
    for changes in (
        {},
        {"radius_factor": 1.9, "shell_gap": 0.1, "max_splits": 1},
        {"radius_factor": 0.7, "shell_gap": 0.01, "max_splits": 0, "angles": 2},
        {"neighbours": 12},
        {"neighbours": 1, "shell_tolerance": 0.3},
        {"preset": "cgnn-smooth"},
        {"neighbours": 3, "fade": 1.6},
    )
]
EACH_RULE = pytest.mark.parametrize("settings", [SETTINGS[0], SETTINGS[3], SETTINGS[5]])


@functools.cache
def builder(settings):
    recipe = GraphRecipe(settings)
    return tf.function(lambda inputs: bonded_graphs(inputs, recipe), [SPECS], autograph=False)


def sorted_edges(graph):
    """A row for each bond: its two ends, and all its features."""
    bonds = graph.edge_sets["bonds"]
    features = [bonds[name] for name in sorted(bonds.features)]
    rows = np.column_stack([bonds.adjacency.source, bonds.adjacency.target, *features])
    return bonds.sizes.numpy().tolist(), rows[np.lexsort(rows.T)]


def assert_same_edges(structures, settings=SETTINGS[0]):
    whole = dataclasses.replace(settings.graph, quotient=False)
    recipe = GraphRecipe(dataclasses.replace(settings, graph=whole))
    sizes, expected = sorted_edges(recipe.tensor(recipe([*map(from_structure, structures)])))
    our_sizes, ours = sorted_edges(builder(settings)(request_of(structures)))
    assert our_sizes == sizes
    np.testing.assert_allclose(ours, expected, 0, 1e-6)


@st.composite
def crystals(draw):
    elements = draw(st.sampled_from([["Li", "O", "Fe", "Ba"], ["Cs", "H"], ["Si"]]))
    base = random_structure(draw(st.integers(0, 10**6)), draw(st.integers(1, 12)), elements)
    stretch = np.diag(draw(st.sampled_from([[1, 1, 1], [1, 1, -9], [0.3, 6, 6]])))
    if draw(st.booleans()):  # atoms on the cell's faces, and many equal distances
        cell = Lattice.hexagonal(3, 5)
        base = Structure(cell, [*elements, "C"][:2], [[0, 0, 0], [1 / 3, 2 / 3, 0.5]]) * (2, 1, 3)
    lattice = stretch @ base.lattice.matrix
    a, b, c, d = draw(st.lists(st.integers(-20, 20), min_size=4, max_size=4))
    change = np.array([[1, a, b], [0, 1, c], [0, 0, 1]]) @ [[1, 0, 0], [0, 1, 0], [d % 3, 0, 1]]
    positions = base.frac_coords @ lattice
    return Structure(change @ lattice, base.species, positions, coords_are_cartesian=True)


@given(st.lists(crystals(), min_size=1, max_size=4), st.sampled_from(SETTINGS))
def test_any_batch_of_any_cells(structures, settings):
    assert_same_edges(structures, settings)


@EACH_RULE
def test_ties_lone_atoms_vacuum_and_a_large_cell(settings):
    corner = np.indices((3, 3, 3)).reshape(3, -1).T / 40
    assert_same_edges(
        [
            random_structure(1) * 5,
            Structure(Lattice.orthorhombic(3.0, 3.1, 3.2), ["Cu"], [[0, 0, 0]]),
            Structure(Lattice.cubic(20), ["Cs", "He"], [[0, 0, -1e-20], [0.55, 0.5, 0.5]]),
            Structure(Lattice.cubic(90), ["Au"] * 27, corner),
            binary("Na", "Cl"),
        ],
        settings,
    )


@EACH_RULE
def test_the_reference_crystals(settings):
    items = shared_json("reference/cgnn-graphs.json.gz")
    assert_same_edges(
        [Structure(item["lattice"], item["atomic_numbers"], item["frac_coords"]) for item in items],
        settings,
    )


def cluster(count, spacing, side):
    grid = np.indices((count,) * 3).reshape(3, -1).T * spacing / side
    return Structure(Lattice.cubic(side), ["C"] * len(grid), grid)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("lattice", np.ones((3, 3)), "singular"),
        ("lattice", np.zeros((3, 3)), "singular"),
        ("lattice", np.full((3, 3), np.nan), "lattice is not finite"),
        ("lattice", 1e200 * np.eye(3), "Check its units"),
        ("lattice", np.diag([1e-3, 1e-3, 1e6]), "periodic images"),
        ("frac_coords", np.inf, "frac_coords is not finite"),
        ("frac_coords", 0.25, "overlap"),
        *(("atomic_numbers", z, "outside the table") for z in (0, -1, 87, 119, 2**31 - 1)),
        *(("num_atoms", count, "num_atoms is out of range") for count in (0, -1, 3, 2**31 - 1)),
    ],
)
@EACH_RULE
def test_a_faulty_crystal_is_refused_with_its_position(name, value, cause, settings):
    request = request_of([binary("Na", "Cl")] * 3)
    request[name][1] = value
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"crystal 1: .*{cause}"):
        builder(settings)(request)


@pytest.mark.parametrize(
    ("shape", "settings", "cause"),
    [
        ((32, 2, 64), SETTINGS[0], "30,000 atoms"),
        ((10, 1e-4, 30), SETTINGS[0], "overlap"),
        ((14, 0.2, 100), SETTINGS[0], "candidate pairs"),
        ((10, 0.2, 100), SETTINGS[2], "500,000 edges"),
        ((10, 1e-4, 30), SETTINGS[3], "overlap"),
        ((14, 0.2, 100), SETTINGS[3], "candidate pairs"),
    ],
)
def test_a_request_past_a_limit_is_refused(shape, settings, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"crystal 1: .*{cause}"):
        builder(settings)(request_of([binary("Na", "Cl"), cluster(*shape)]))


def test_tensors_of_different_lengths_are_refused():
    request = request_of([binary("Na", "Cl")] * 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="shapes disagree"):
        builder(SETTINGS[0])(request | {"lattice": request["lattice"][:1]})
