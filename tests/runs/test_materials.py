"""The shipped models `materials` and `materials_2`."""

import io

import numpy as np
import pandas as pd
import pytest
from pymatgen.core import Lattice, Structure

import tfcgnn
from benchmarks.smoothness import largest_step, strained, symmetric_cells
from tests.support import ROOT, predict, random_structure
from tfcgnn.keras2 import tf
from tfcgnn.runs.predictor import Predictor

TARGETS = ["formation_energy", "band_gap", "bulk_modulus", "shear_modulus"]
INPUTS = [ROOT / "examples", ROOT / "tests" / "stored_runs" / "crystals.extxyz"]


@pytest.fixture(scope="module", params=["materials", "materials_2"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return tfcgnn.load(name)


def test_it_predicts_as_it_did_when_it_was_shipped(name, capsys):
    assert predict(name, *INPUTS, "--hull") == 0
    found = pd.read_csv(io.StringIO(capsys.readouterr().out))
    bounds = [f"{target}_{end}" for target in TARGETS for end in ("lower", "upper")]
    assert list(found) == ["id", *TARGETS, *bounds, "novelty", "e_above_hull", "decomposes_to"]
    expected = pd.read_csv(ROOT / "tests" / "runs" / f"{name}_predictions.csv")
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=1e-3)
    assert found["decomposes_to"][0] == "NaCl"
    assert abs(found["e_above_hull"][0]) < 0.1


@pytest.mark.filterwarnings("ignore::tfcgnn.InputWarning")
def test_gaps_are_never_negative_and_moduli_are_positive(model):
    metals = [random_structure(seed, 3, ["Cu", "Fe", "Al"]) for seed in range(20)]
    found = model.predict([*symmetric_cells(), *metals])
    assert found.filter(like="band_gap").min().tolist() == [0, 0, pytest.approx(0, abs=0.2)]
    assert (found.filter(like="modulus") > 0).all(axis=None)


def test_strain_makes_no_step_in_real_crystals(model):
    def energies(structures):
        return model.model(model.graphs(structures)).numpy()[:, 0]

    assert largest_step(energies, symmetric_cells(), steps=4) < 0.002


@pytest.mark.filterwarnings("ignore::tfcgnn.InputWarning")
def test_a_long_prediction_is_traced_and_gives_the_same(monkeypatch):
    model, crystals = tfcgnn.load("materials_2"), symmetric_cells()
    expected, judged, eager = model.predict(crystals), Predictor.judged, []

    def watched(self, graph):
        eager.append(tf.executing_eagerly())
        return judged(self, graph)

    monkeypatch.setattr(Predictor, "judged", watched)
    monkeypatch.setattr("tfcgnn.runs.prediction._BYTES_AT_ONCE", 1)
    pd.testing.assert_frame_equal(model.predict(crystals), expected, atol=1e-4, rtol=1e-4)
    assert eager == [True, True, True, False]


def test_impossible_crystals_are_novel_and_ordinary_ones_are_not(model):
    salt = symmetric_cells()[2]
    lone = Structure(Lattice.cubic(15), ["Fe"], [[0, 0, 0]])
    halved, unrelaxed = (strained(salt, by * np.eye(3)) for by in (-0.5, -0.1))
    with pytest.warns(tfcgnn.InputWarning, match="for 1, 2: a novelty above 1"):
        model.predict([salt, lone, halved, unrelaxed])
