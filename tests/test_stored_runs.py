"""What each format version stored still opens, and gives the predictions that it gave then."""

import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import tfcgnn
from tests.support import ROOT, binary, train
from tfcgnn.graphs.arrays import ADDED_LATER, graph_digest
from tfcgnn.keras2 import tf
from tfcgnn.runs.checkpoints import Checkpoint
from tfcgnn.runs.config import RunConfig
from tfcgnn.settings.presets import PRESETS
from tfcgnn.settings.stored import FORMAT_VERSION

STORED = ROOT / "tests" / "stored_runs"
SALT = binary("Na", "Cl")
RUNS = sorted(path.parent for path in STORED.glob("*/*/config.json"))


@pytest.mark.filterwarnings("ignore::tfcgnn.InputWarning")
@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_stored_run_predicts_as_it_did(folder, monkeypatch):
    expected, config = pd.read_csv(folder / "predictions.csv"), RunConfig.read(folder)
    inputs = STORED / "crystals.extxyz" if config.node_kind.is_crystal else expected["id"]
    if config.features:
        inputs = pd.DataFrame({"id": ["a", "b"], "structure": [SALT] * 2, "kelvin": [310, 320]})
    model = tfcgnn.load(folder)
    for eager_parts in (1, 0):  # the later parts of a long prediction are traced
        monkeypatch.setattr("tfcgnn.runs.predictor._EAGER_PARTS", eager_parts)
        predicted = model.predict(inputs, sites=bool(config.site_targets))
        pd.testing.assert_frame_equal(predicted, expected, check_dtype=False, atol=1e-5, rtol=1e-5)


@pytest.mark.usefixtures("no_export")
@pytest.mark.parametrize("version", sorted(path.name for path in STORED.glob("format-*")))
def test_a_stored_run_resumes_on_stored_prepared_data(version, tmp_path):
    run = shutil.copytree(STORED / version / "cgnn", tmp_path / "run")
    before = pd.read_csv(run / "history.csv")
    assert train(STORED / version / "prepared", "--out", run, "--resume", "--epochs", 4) == 0
    after = pd.read_csv(run / "history.csv")
    pd.testing.assert_frame_equal(after[:-1], before)


@pytest.mark.usefixtures("no_export")
@pytest.mark.parametrize(
    "expected",
    sorted(STORED.glob("*/*/resumed_history.csv")),
    ids=lambda path: f"{path.parent.parent.name}/{path.parent.name}",
)
def test_a_stored_run_resumes_on_raw_data_as_it_did(expected, tmp_path):
    run = shutil.copytree(expected.parent, tmp_path / "run")
    assert train(STORED / "training.extxyz", "--out", run, "--resume", "--epochs", 3) == 0
    ours, theirs = (
        pd.read_csv(path).drop(columns="seconds") for path in (run / "history.csv", expected)
    )
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-4, rtol=1e-3)


def test_the_current_versions_are_stored():
    for pattern in ("*/*/config.json", "*/*/manifest.json"):
        stored = {json.loads(path.read_text())["format_version"] for path in STORED.glob(pattern)}
        assert stored == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_stored_run_takes_no_setting_from_todays_preset(folder, monkeypatch):
    before = RunConfig.read(folder).settings
    changed = {"quotient": not before.graph.quotient, "epochs": 77, "width": 77}
    monkeypatch.setitem(PRESETS, before.preset, changed)
    assert RunConfig.read(folder).settings == before


def test_a_new_field_of_a_graph_leaves_digests_alone_while_it_is_empty():
    old = dataclasses.make_dataclass("Old", ["labels"])
    later = ("angles", object, dataclasses.field(metadata=ADDED_LATER))
    new = dataclasses.make_dataclass("New", ["labels", later])
    graphs = old(np.ones(2)), new(np.ones(2), np.ones(0)), new(np.ones(2), np.ones(1))
    first, same, other = map(graph_digest, graphs)
    assert first == same != other


def test_a_checkpoint_gives_each_variable_its_own_value_in_any_order():
    saved = Checkpoint.of({"a": tf.Variable([1.0]), "b": tf.Variable([2.0])}, [], b"")
    swapped = {"b": tf.Variable([0.0]), "a": tf.Variable([0.0])}
    Checkpoint.from_bytes(saved.to_bytes()).restore(swapped)
    assert {name: value.numpy()[0] for name, value in swapped.items()} == {"a": 1, "b": 2}
