import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymatgen.core import Structure

from tests.support import binary, random_structure
from tfcgnn import InputError
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.structures.objects import from_structure
from tfcgnn.settings.resolve import resolve


@pytest.mark.parametrize(
    "preset", ["cgnn", "cgnn-smooth", "cgnn-distance", "cgnn-ksets", "1-2-gnn"]
)
@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 1000), st.integers(1, 8)), max_size=4), st.randoms())
def test_a_crystal_is_built_alike_whatever_comes_with_it(preset, drawn, rng):
    salt = binary("Na", "Cl")
    disordered = salt.copy().replace_species({"Na": {"Na": 0.5, "K": 0.5}})
    structures = [salt, salt * 2, salt * 6, disordered, *(random_structure(*one) for one in drawn)]
    crystals = [from_structure(s) for s in structures if len(s) < 100 or preset == "cgnn"]
    crystals.append(dataclasses.replace(crystals[0], frac_coords=np.zeros((len(salt), 3))))
    rng.shuffle(crystals)
    recipe = GraphRecipe(resolve({"preset": preset}))

    def summaries(graphs):
        return [str(g) if isinstance(g, InputError) else graph_digest(g) for g in graphs]

    alone = summaries(recipe([crystal])[0] for crystal in crystals)
    assert summaries(recipe(crystals)) == alone
    assert any("overlap" in str(summary) for summary in alone)


def test_a_crystal_past_a_limit_does_not_take_the_others_with_it(monkeypatch):
    monkeypatch.setattr("tfcgnn.graphs.crystals.periodic_sets.MAX_PATHS", 5000)
    salt = binary("Na", "Cl")
    small, large = GraphRecipe(resolve({"preset": "cgnn-ksets"}))(
        [from_structure(salt), from_structure(salt * 3)]
    )
    assert small.multiplicity.sum() == len(salt)
    assert "paths along bonds" in str(large)


@pytest.mark.parametrize("preset", ["cgnn", "cgnn-smooth"])
def test_rounding_errors_do_not_reorder_the_edges_of_a_full_graph(preset):
    crystal = from_structure(binary("Na", "Cl") * [2, 1, 1])
    noise = np.random.default_rng(0).normal(0, 1e-11, crystal.frac_coords.shape)
    shaken = dataclasses.replace(crystal, frac_coords=crystal.frac_coords + noise)
    graphs = GraphRecipe(resolve({"preset": preset, "quotient": False}))([crystal, shaken])
    assert graph_digest(graphs[0]) == graph_digest(graphs[1])


def test_a_crystal_that_is_kept_whole_is_built_alike_beside_others():
    chain = Structure(np.diag([2.5, 6, 6]), ["C"], [[0, 0, 0]]) * [250, 1, 1]
    crystals = [*map(from_structure, (binary("Na", "Cl"), chain.replace(0, "N")))]
    recipe = GraphRecipe(resolve({}))
    (alone,), (_, beside) = recipe(crystals[1:]), recipe(crystals)
    assert len(alone.multiplicity) == 250  # though it has a mirror plane
    assert graph_digest(alone) == graph_digest(beside)
