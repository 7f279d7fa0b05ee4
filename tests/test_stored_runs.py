"""What each format version stored still opens, and gives the predictions that it gave then."""

import shutil

import pandas as pd
import pytest

import tfcgnn
from tests.support import ROOT, train

STORED = ROOT / "tests" / "stored_runs"
RUNS = sorted(path.parent for path in STORED.glob("*/*/config.json"))


@pytest.mark.filterwarnings("ignore::tfcgnn.InputWarning")
@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_stored_run_predicts_as_it_did(folder):
    predicted = tfcgnn.load(folder).predict(STORED / "crystals.extxyz")
    expected = pd.read_csv(folder / "predictions.csv")
    pd.testing.assert_frame_equal(predicted, expected, check_dtype=False, atol=1e-5, rtol=0)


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
