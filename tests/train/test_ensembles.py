import json

import numpy as np
import pandas as pd
import pytest

import tfcgnn
from tests.support import AWKWARD_NAME, TINY, binary, request_of, session_of, train
from tests.train.processes import assert_same_run
from tfcgnn.models.ensemble import Intervals


def test_intervals_cover_as_asked_and_widen_with_the_spread():
    rng = np.random.default_rng(0)
    noise = rng.uniform(0.1, 2, (4000, 2)) * [1, 100]
    members, truth = rng.normal(0, noise, (5, 4000, 2)), rng.normal(0, noise)
    truth[::3, 1] = np.nan
    intervals = Intervals(2, "intervals")
    intervals.calibrate(members[:, :2000], abs(members.mean(axis=0) - truth)[:2000], 0.8)
    margins = intervals(members[:, 2000:]).numpy()
    errors = np.abs(members.mean(axis=0) - truth)[2000:]
    held = np.sum(errors <= margins, axis=0) / np.isfinite(errors).sum(axis=0)
    np.testing.assert_allclose(held, 0.8, atol=0.05)
    assert np.corrcoef(margins[:, 0], noise[2000:, 0])[0, 1] > 0.5


def test_an_ensemble_loads_predicts_and_serves_as_one_model(cif_folder, tmp_path):
    flags = ["--preset", "cgnn-distance", "--ensemble", 2, "--epochs", 10, "--coverage", 0.5]
    targets = ["--target", "energy", AWKWARD_NAME]
    assert train(cif_folder, "--out", tmp_path, *targets, *TINY, *flags) == 0
    trained, salts = tfcgnn.load(tmp_path), [binary("Na", "Cl"), binary("Mg", "O") * (1, 1, 2)]
    table, graphs = trained.predict(salts), trained.graphs(salts)
    bounds = [f"{name}_{end}" for name in targets[1:] for end in ("lower", "upper")]
    assert list(table) == ["id", *targets[1:], *bounds]
    first, second = (member(graphs).numpy() for member in trained.model.members)
    assert np.abs(first - second).min() > 1e-4
    np.testing.assert_allclose(table[targets[1:]], (first + second) / 2, rtol=1e-5)
    np.testing.assert_allclose(table[targets[1:]], trained.model(graphs), rtol=1e-5)
    assert (table["energy_lower"] < table["energy"]).all()
    assert trained.embeddings(salts).shape == (2, 32)
    served = session_of(tmp_path / "serving" / "1")("structures", request_of(salts))
    for name in table.columns[1:]:
        np.testing.assert_allclose(served[name], table[name], rtol=1e-5, atol=1e-4)

    metrics = json.loads((tmp_path / "metrics.json").read_text())
    tested = pd.read_csv(tmp_path / "test_predictions.csv")
    held = tested["energy_true"].between(tested["energy_lower"], tested["energy_upper"])
    assert metrics["test"]["energy"]["coverage"] == pytest.approx(held.mean())
    assert metrics["val"]["energy"]["coverage"] >= 0.5
    alone = [member["energy"]["mae"] for member in metrics["members"]]
    assert metrics["test"]["energy"]["mae"] <= np.mean(alone) + 1e-6
    assert len(set(alone)) == 2


@pytest.mark.usefixtures("no_export")
def test_an_ensemble_resumes_after_its_intervals_were_set(job, tmp_path):
    flags = [*job, "--ensemble", 2, "--schedule", "constant", "--warmup", 0, "--edge-layers", 0]
    flags += ["--no-conv-batch-norm", "--mfc-layers", 0]
    assert train(*flags, "--out", tmp_path / "whole") == 0
    assert train(*flags, "--out", tmp_path / "halves", "--epochs", 2) == 0
    assert train(*flags, "--out", tmp_path / "halves", "--resume") == 0
    assert_same_run(tmp_path / "halves", tmp_path / "whole", 1e-5)
