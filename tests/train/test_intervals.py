"""Intervals and novelty for a single model, and targets that cannot be negative."""

import json

import numpy as np
import pandas as pd
import pytest

import tfcgnn
from tests.support import binary, request_of, session_of
from tfcgnn.train.calibrating import _widths


@pytest.mark.parametrize("rows", [25, 1500])
def test_widths_cover_new_rows_and_follow_their_difficulty(rows):
    rng, covered = np.random.default_rng(0), []
    for _ in range(3000 // rows):
        clues = rng.normal(size=(rows + 2000, 6))
        noise = np.exp(clues[:, 0])
        errors = np.abs(rng.normal(0, noise))
        line, limits = _widths(
            clues[:rows], np.where(np.arange(rows) % 5, errors[:rows], np.nan), 0.8
        )
        margins = np.exp(np.clip(clues[rows:] @ line[:-1] + line[-1], *limits))
        covered.append(np.mean(errors[rows:] <= margins))
    assert np.mean(covered) == pytest.approx(0.8, abs=0.03)
    slope = np.polyfit(clues[rows:, 0], np.log(margins), 1)[0]
    assert slope == pytest.approx(0.9 if rows > 30 else 0, abs=0.1)


def test_a_run_gives_and_serves_intervals_novelty_and_no_negative_gap(cif_folder, tmp_path):
    table = pd.read_csv(cif_folder / "targets.csv")
    table["file"] = [str(cif_folder / f"{name}.cif") for name in table.pop("id")]
    table["gap"] = (-table["energy"] - 1.9).clip(0)
    small = {"width": 16, "edge_width": 16, "blocks": 1, "epochs": 20, "tensorboard": False}
    targets = ["energy", "gap"]
    trained = tfcgnn.fit(
        table, out=tmp_path, target=targets, preset="cgnn-smooth", intervals=True, **small
    )
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert all(metrics["val"][name]["coverage"] >= 5 / 6 for name in targets)

    dense = binary("Na", "Cl")
    dense.scale_lattice(dense.volume / 8)
    salts = [binary("Cu", "I"), binary("Na", "Cl") * (2, 1, 1), dense, binary("Na", "Au")]
    with pytest.warns(tfcgnn.InputWarning, match="2, 3: a novelty above 1"):
        found = trained.predict(salts)
    bounds = [f"{name}_{end}" for name in targets for end in ("lower", "upper")]
    assert list(found) == ["id", *targets, *bounds, "novelty"]
    assert trained.model(trained.graphs(salts[0]))[0, 1] < 0 == found["gap"][0]
    assert found["gap_lower"][0] == 0 < found["gap_upper"][0]
    assert found["energy"][1] == pytest.approx(found["energy"][2], abs=1e-4)
    assert found["novelty"][2] == pytest.approx(np.log(2) / np.log(1.25), rel=0.02)
    served = session_of(tmp_path / "serving" / "1")("structures", request_of(salts))
    for name in found.columns[1:]:
        np.testing.assert_allclose(served[name], found[name], rtol=1e-3, atol=1e-4)
