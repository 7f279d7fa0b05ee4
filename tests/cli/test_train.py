import json
import shutil

import numpy as np
import pandas as pd
import pytest

import tfcgnn
from tests.support import AWKWARD_NAME, TINY, train
from tfcgnn.keras2 import tf
from tfcgnn.train.loop.optimizers import Schedule


def read(path):
    return json.loads(path.read_text())


def test_the_run_folder_holds_honest_test_errors(run, cif_folder):
    assert {path.name for path in run.iterdir()} == {
        *("config.json", "weights.npz", "history.csv", "test_predictions.csv", "metrics.json"),
        *("split.json", "learning_curves.png", "parity.png", "serving"),
        *("checkpoints", "tensorboard", "report.html"),
    }
    table, split = pd.read_csv(cif_folder / "targets.csv"), read(run / "split.json")
    test, metrics = table.iloc[split["test"]], read(run / "metrics.json")
    fresh = tfcgnn.load(run).predict([cif_folder / f"{name}.cif" for name in test["id"]])
    stored = pd.read_csv(run / "test_predictions.csv")
    assert stored["id"].tolist() == test["id"].tolist()
    for name in ("energy", AWKWARD_NAME):
        errors = fresh[name].to_numpy() - test[name].to_numpy()
        guessed = (test[name] - table[name].iloc[split["train"]].mean()).abs().mean()
        np.testing.assert_allclose(stored[name], fresh[name], rtol=1e-6)
        assert metrics["test"][name]["mae"] == pytest.approx(np.nanmean(np.abs(errors)))
        assert metrics["test"][name]["rmse"] == pytest.approx(np.sqrt(np.nanmean(errors**2)))
        assert metrics["baseline"][name]["mae"] == pytest.approx(guessed)
        assert metrics["test"][name]["mae"] < guessed / 3


@pytest.mark.usefixtures("no_export")
def test_early_stopping_keeps_the_best_epoch(cif_folder, tmp_path, capsys):
    erratic = ["--learning-rate", 0.1, "--schedule", "constant", "--patience", 2, "--loss", "mse"]
    assert train(cif_folder, "--out", tmp_path, "--target", "ENERGY", *TINY, *erratic) == 0
    history, metrics = pd.read_csv(tmp_path / "history.csv"), read(tmp_path / "metrics.json")
    assert history["epoch"].tolist() == list(range(1, metrics["best_epoch"] + 3))
    assert metrics["val"]["energy"]["mae"] == pytest.approx(history["val_mae"].min(), rel=1e-4)
    assert (history["seconds"] > 0).all()
    assert "always guessing the mean" in capsys.readouterr().out


@pytest.mark.usefixtures("no_export")
def test_a_nan_loss_stops_the_run_and_keeps_the_best_weights(
    cif_folder, tmp_path, capsys, monkeypatch
):
    def rate(self, step):  # three steps make an epoch
        return tf.where(tf.cast(step, tf.int32) >= 6, 1e30, 1e-3)

    monkeypatch.setattr(Schedule, "__call__", rate)
    assert train(cif_folder, "--out", tmp_path, "--target", "energy", *TINY) == 1
    assert "NaN or infinite in epoch 3" in capsys.readouterr().err
    assert np.isfinite(tfcgnn.load(tmp_path).predict(cif_folder)["energy"]).all()


@pytest.mark.usefixtures("no_export")
def test_folds_can_be_run_one_by_one_and_one_seed_gives_one_result(cif_folder, tmp_path, capsys):
    common = [cif_folder, "--out", tmp_path, "--target", "energy", *TINY, "--epochs", 1]
    assert train(*common, "--folds", 2) == 0
    together = read(tmp_path / "metrics.json")["test"]["energy"]["mae"]
    each = [read(tmp_path / f"fold-{i}/metrics.json")["test"]["energy"]["mae"] for i in (0, 1)]
    assert together == pytest.approx(np.mean(each))

    shutil.rmtree(tmp_path / "fold-1")
    assert train(*common, "--folds", 2, "--fold", 1, "--width", 4) == 1
    assert "was trained with width = 16" in capsys.readouterr().err
    assert train(*common, "--folds", 2, "--fold", 0) == 1
    assert train(*common, "--folds", 2, "--fold", 1) == 0
    assert read(tmp_path / "metrics.json")["test"]["energy"]["mae"] == pytest.approx(together)


@pytest.mark.usefixtures("no_export")
def test_overwrite_skip_invalid_and_settings_from_a_config(run, cif_folder, tmp_path):
    out, data = shutil.copytree(run, tmp_path / "run"), shutil.copytree(cif_folder, tmp_path / "d")
    (out / "notes.txt").write_text("mine")
    (data / "LiCl.cif").write_text("broken")
    arguments = [data, "--out", out, "--target", "energy", "--config", run / "config.json"]
    assert train(*arguments, "--epochs", 1, "--extensive", "--overwrite", "--skip-invalid") == 0
    changed = {"epochs": 1, "extensive": True}
    assert read(out / "config.json")["settings"] == read(run / "config.json")["settings"] | changed
    assert pd.read_csv(out / "skipped.csv")[["row", "id"]].to_numpy().tolist() == [[1, "LiCl"]]
    assert all(1 not in rows for rows in read(out / "split.json").values())
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "flags", "causes"),
    [
        ({"targets.csv": "id,e\nLiF,1\nnone,2"}, [], ["line 3", "no structure file", "'none'"]),
        ({"targets.csv": "id,e\nLiF,1\nLiF,2"}, [], ["line 3", "duplicate of", "line 2"]),
        ({"targets.csv": "id,e\nLiF,1\nKF,high"}, [], ["line 3", "'high' in column 'e'"]),
        ({"targets.csv": "id,e\nx,1\nKF,high\nKI,2"}, [], ["2 problems", "--skip-invalid"]),
        ({"targets.csv": "id,e\nLiF,1\nKF,2"}, [], ["leaves no row"]),
        ({}, [], ["--target", "energy"]),
        ({}, ["--target", "enrgy"], ["no column 'enrgy'", "Did you mean 'energy'"]),
        ({"c.yaml": "widht: 3"}, ["--config", "c.yaml"], ["c.yaml", "Did you mean 'width'"]),
        ({"c.yaml": "epochs: yes"}, ["--config", "c.yaml"], ["c.yaml", "'epochs'"]),
        ({}, ["--config", "c.yaml"], ["c.yaml", "no such file"]),
        ({}, ["--epochs", "0"], ["'epochs'", "greater than or equal to 1"]),
        ({}, ["--mfc-activation", "swoosh"], ["'mfc_activation'", "softplus"]),
        ({}, ["--preset", "best"], ["unknown preset", "cgnn-complete"]),
        ({}, ["--folds", 5, "--fold", 5], ["from 0 to 4"]),
        ({}, ["--example"], ["either DATA or --example"]),
        (
            {"s.json": '{"train": [0, 1], "val": [2], "test": [1]}'},
            ["--target", "energy", "--split", "s.json"],
            ["s.json", "row 1 is in 'train' and again in 'test'"],
        ),
        (
            {"s.json": '{"train": [0], "val": [2], "test": [60]}'},
            ["--target", "energy", "--split", "s.json"],
            ["s.json", "0 to 59"],
        ),
    ],
)
def test_bad_input_gets_a_short_error_and_no_run(
    cif_folder, tmp_path, capsys, monkeypatch, files, flags, causes
):
    monkeypatch.chdir(shutil.copytree(cif_folder, tmp_path / "data"))
    for name, text in files.items():
        (tmp_path / "data" / name).write_text(text)
    assert train(".", "--out", tmp_path / "run", *flags) == 1
    message = capsys.readouterr().err
    assert all(cause in message for cause in causes), message
    assert not (tmp_path / "run").exists()


def test_neither_a_run_nor_a_users_file_is_replaced(run, cif_folder, tmp_path, capsys):
    assert train(cif_folder, "--out", run) == 1
    assert "already holds a run" in capsys.readouterr().err
    (tmp_path / "config.json").write_text("{}")
    assert train(cif_folder, "--out", tmp_path, "--overwrite") == 1
    assert "has a config.json that a run would replace" in capsys.readouterr().err
