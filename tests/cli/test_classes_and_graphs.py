import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import tfcgnn
from tests.support import TINY, binary, predict, train, write_tu_folder
from tfcgnn.keras2 import tf, tfgnn

QUICK = ["--width", 16, "--node-layers", 1, "--set-layers", 1, "--learning-rate", 0.02]


def metrics(run):
    return json.loads((run / "metrics.json").read_text())


def assert_served_alike(run, inputs):
    trained = tfcgnn.load(run)
    examples = [tfgnn.write_example(trained.graphs(item)).SerializeToString() for item in inputs]
    loaded = tf.saved_model.load(str(run / "serving" / "1"))
    outputs = loaded.signatures["serving_default"](examples=tf.constant(examples))
    expected = trained.predict(inputs).drop(columns="id")
    assert set(outputs) == set(expected)
    for name, values in outputs.items():
        if values.dtype == tf.string:
            assert [value.decode() for value in values.numpy()] == expected[name].tolist()
        else:
            np.testing.assert_allclose(values, expected[name], atol=1e-5)


def test_a_tu_folder_is_classified_with_no_flag(tmp_path, capsys):
    networks, run = write_tu_folder(tmp_path / "d"), tmp_path / "run"
    assert train(tmp_path / "d", "--out", run, *QUICK, "--neighbourhood", "split") == 0
    assert metrics(run)["test"] == {"label": {"accuracy": 1.0, "roc_auc": 1.0}}
    assert metrics(run)["baseline"]["label"] == {"accuracy": pytest.approx(1 / 3), "roc_auc": 0.5}
    assert (run / "confusion_matrix.png").exists()

    capsys.readouterr()
    assert predict(run, tmp_path / "d") == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"label": str})
    assert list(table) == ["id", "label", *(f"label_probability_{c}" for c in ("-1", "1", "007"))]
    assert table["label"].tolist()[:3] == ["-1", "007", "1"]
    np.testing.assert_allclose(table.iloc[:, 2:].sum(axis=1), 1, atol=1e-5)
    assert_served_alike(run, networks[:4])
    with pytest.raises(tfcgnn.InputError, match=r"expected graphs with node labels.*not crystals"):
        tfcgnn.load(run).predict(binary("Na", "Cl"))


@pytest.mark.usefixtures("no_export")
def test_regression_on_a_tu_folder(tmp_path, capsys):
    write_tu_folder(tmp_path / "d")
    common = [tmp_path / "d", "--out", tmp_path / "run", "--target", "attribute_1"]
    assert train(*common, "--preset", "cgnn") == 1
    assert "cgnn is for crystals" in capsys.readouterr().err
    assert train(*common, *QUICK, "--preset", "1-gnn", "--readout", "sum", "--dropout", 0) == 0
    ours, guessed = (
        metrics(tmp_path / "run")[p]["attribute_1"]["mae"] for p in ("test", "baseline")
    )
    assert ours < guessed / 3


@pytest.mark.parametrize("model", [TINY, ["--preset", "1-2-gnn", *QUICK]])
def test_crystals_are_classified_in_stratified_folds(cif_folder, tmp_path, model):
    data, run = shutil.copytree(cif_folder, tmp_path / "d"), tmp_path / "run"
    table = pd.read_csv(data / "targets.csv")
    table["kind"] = np.where(table["id"].str.endswith(("O", "S")), "None", "Halide, ionic")
    table["metal"] = np.where(table["id"].str.startswith("Na"), "Na", "other")
    table.loc[::7, "metal"] = ""
    table.to_csv(data / "targets.csv", index=False)
    flags = ["--task", "classification", "--folds", 5, "--fold", 1, "--epochs", 30]
    assert train(data, "--out", run, "--target", "kind", "metal", *model, *flags) == 0

    tested = pd.read_csv(run / "fold-1" / "test_predictions.csv", keep_default_na=False)
    assert tested["kind_true"].value_counts().to_dict() == {"Halide, ionic": 8, "None": 4}
    scores = metrics(run)["test"]["kind"]
    assert scores["accuracy"] == pytest.approx((tested["kind"] == tested["kind_true"]).mean())
    area = roc_auc_score(tested["kind_true"] == "None", tested["kind_probability_None"])
    assert scores["roc_auc"] == pytest.approx(area)
    assert scores["accuracy"] > metrics(run)["baseline"]["kind"]["accuracy"]
    assert_served_alike(run / "fold-1", [binary("Na", "Cl"), binary("Mg", "O")])
