"""A trained `cgnn-smooth` has no steps, and sees neither the volume nor a slab's vacuum."""

import ase.build
import numpy as np
import pytest
from pymatgen.core import Structure

import tfcgnn
from benchmarks import smoothness
from tests.support import random_structure, request_of
from tfcgnn.graph_schema.recipe_mark import marked
from tfcgnn.keras2 import tf
from tfcgnn.models.cgnn.in_graph.bonds import bonded_graphs
from tfcgnn.models.family import FAMILIES
from tfcgnn.readers.node_kind import NodeKind

CRYSTALS = [*smoothness.symmetric_cells(), *(random_structure(seed, 4) for seed in range(2))]


@pytest.fixture(scope="module")
def trained():
    return tfcgnn.load("materials")


@pytest.fixture(scope="module")
def energies(trained):
    def predict(structures):
        return trained.model(trained.graphs(structures)).numpy()[:, 0]

    assert predict(CRYSTALS).std() > 0.3  # or any limit would be easy to keep
    return predict


def test_strain_makes_no_step(energies):
    assert smoothness.largest_step(energies, CRYSTALS, steps=12) < 0.005


def test_a_shell_comes_and_goes_without_a_step(trained, energies):
    """From bcc to fcc, iron loses two of its fourteen neighbours, and passes many ties."""
    path = [smoothness.strained(CRYSTALS[0], np.diag([0, 0, 1.0005**i - 1])) for i in range(700)]
    ends = trained.graphs([path[0], path[-1]]).edge_sets["bonds"]
    counts = np.split(ends["multiplicity"].numpy(), ends.sizes.numpy()[:1])
    assert [own.sum() for own in counts] == [14, 12]
    assert np.abs(np.diff(energies(path))).max() < 0.005


def test_rounded_coordinates(energies):
    assert smoothness.from_rounding(energies, CRYSTALS) < 0.002


@pytest.mark.filterwarnings("ignore:.*too close")
def test_the_volume(energies):
    assert smoothness.from_scaling(energies, CRYSTALS) < 1e-4


def test_the_vacuum(energies):
    assert smoothness.from_vacuum(energies) < 1e-4


def test_the_checks_catch_a_model_that_jumps():
    shipped = tfcgnn.load("formation_energy_distance")

    def predict(structures):
        return shipped.model(shipped.graphs(structures)).numpy()[:, 0]

    assert smoothness.largest_step(predict, CRYSTALS[:3], steps=12) > 0.005
    assert smoothness.from_scaling(predict, CRYSTALS[:3]) > 0.1


def test_the_graphs_that_are_served_give_the_same(trained, energies):
    request = {name: tf.constant(values) for name, values in request_of(CRYSTALS).items()}
    recipe = trained.model.graph_recipe
    graphs = marked(bonded_graphs(request, recipe), recipe.settings.recipe_mark())
    np.testing.assert_allclose(trained.model(graphs)[:, 0], energies(CRYSTALS), atol=1e-4)


def test_stackings_differ(energies):
    def both(formula, *kinds):
        return [Structure.from_ase_atoms(ase.build.bulk(formula, kind, a)) for kind, a in kinds]

    for pair in (
        both("ZnS", ("zincblende", 5.41), ("wurtzite", 3.825)),
        both("Cu", ("fcc", 3.61), ("hcp", 2.553)),
    ):
        assert np.ptp(energies(pair)) > 2e-4


def test_absolute_lengths_see_the_volume():
    cells = [CRYSTALS[0], smoothness.strained(CRYSTALS[0], 0.1 * np.eye(3))]
    graph = tfcgnn.crystal_graphs(cells, "cgnn-smooth", absolute_lengths=True)
    before, after = np.sort(graph.edge_sets["bonds"]["length"].numpy().reshape(2, 2))
    np.testing.assert_allclose([before, after / 1.1], [[2.87 * 3**0.5 / 2, 2.87]] * 2, atol=1e-4)


def test_its_defaults_follow_the_size_of_the_data():
    def chosen(rows, **asked):
        training = FAMILIES["cgnn"].settings_for(asked, NodeKind(), rows).training
        return training.epochs, training.batch_size

    sizes = (1, 200, 1265, 36737, 10**7)
    assert [chosen(rows, preset="cgnn-smooth") for rows in sizes] == [
        (358, 16),
        (284, 16),
        (153, 32),
        (50, 128),
        (8, 128),
    ]
    assert chosen(200, preset="cgnn-smooth", epochs=3) == (3, 16)
    assert chosen(200, preset="cgnn") == chosen(36737, preset="cgnn") == (100, 128)
