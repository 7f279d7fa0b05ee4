"""`read_data`, `fit`, `save` and the estimators."""

import concurrent.futures
import inspect
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import tfcgnn
from tests.support import (
    ROOT,
    binary,
    predict,
    request_of,
    session_of,
    skip_export,
    stock_model,
    train,
)
from tfcgnn.cli.train import parser
from tfcgnn.keras2 import tf
from tfcgnn.settings.resolve import all_groups, names_in

SMALL = {"width": 16, "blocks": 1, "edge_width": 8, "graph_width": 16, "batch_size": 16}
SALTS = [binary("Na", "Cl") * (2, 1, 1), binary("Mg", "O")]


@pytest.fixture(scope="module")
def frame(cif_folder):
    table = pd.read_csv(cif_folder / "targets.csv")[["id", "energy"]]
    return table.assign(file=[str(cif_folder / f"{name}.cif") for name in table["id"]])


def test_every_flag_is_a_keyword():
    flags = {action.dest for action in parser()._actions} - {"help", "version"}
    assert flags <= {*inspect.signature(tfcgnn.fit).parameters, *names_in(*all_groups())}


def test_fit_writes_the_run_that_the_command_does(job, undisturbed, tmp_path):
    settings = SMALL | {"conv_batch_norm": True, "graph_layers": 1, "tensorboard": False}
    data = tfcgnn.read_data(job[0])
    trained = tfcgnn.fit(data, out=tmp_path, target="energy", split=job[4], epochs=4, **settings)

    def listing(run):
        return {path.relative_to(run) for path in run.rglob("*")}

    assert listing(tmp_path) == listing(undisturbed)
    for name in ("config.json", "metrics.json", "split.json", "test_predictions.csv"):
        assert (tmp_path / name).read_text() == (undisturbed / name).read_text()
    assert trained.metrics == tfcgnn.load(undisturbed).metrics
    copy = pickle.loads(pickle.dumps(trained))
    pd.testing.assert_frame_equal(copy.predict(SALTS), tfcgnn.load(undisturbed).predict(SALTS))


def test_a_data_set_shows_its_ids_table_and_problems():
    frame = pd.DataFrame({"id": ["a", "b"], "gap": ["1.5", ""], "structure": [SALTS[0], "?\n" * 9]})
    data = tfcgnn.read_data(frame)
    assert (len(data), data.ids, list(data.problems)) == (2, ["a", "b"], [1])
    np.testing.assert_array_equal(data.table["gap"], [1.5, np.nan])


def test_a_model_of_ones_own_resumes_predicts_and_serves(frame, tmp_path, monkeypatch, capsys):
    frame = frame.assign(energy=1000 + 100 * frame["energy"])
    model, out = stock_model(), tmp_path / "run"
    before = model.get_weights()
    common = {"out": out, "batch_size": 16, "learning_rate": 0.03, "tensorboard": False}
    with monkeypatch.context() as patch:
        skip_export(patch)
        tfcgnn.fit(frame, model=model, epochs=2, **common)
    np.testing.assert_equal(model.get_weights(), before)
    assert train(ROOT / "examples", "--out", out, "--resume") == 1
    assert "the same model=" in capsys.readouterr().err
    with pytest.raises(tfcgnn.InputError, match="of another model"):
        tfcgnn.fit(frame, model=stock_model(4), epochs=40, resume=True, **common)

    trained = tfcgnn.fit(frame, model=stock_model, epochs=40, resume=True, **common)
    scores = trained.metrics
    assert scores["test"]["energy"]["mae"] < scores["baseline"]["energy"]["mae"] / 2
    best = pd.read_csv(out / "history.csv")["val_mae"].min()  # of the Keras model itself
    assert scores["val"]["energy"]["mae"] == pytest.approx(best, rel=1e-3)
    served = session_of(out / "serving" / "1")("structures", request_of(SALTS))
    np.testing.assert_allclose(served["energy"], trained.predict(SALTS)["energy"], rtol=1e-5)


def test_a_model_that_cannot_work_is_refused_before_training(frame, tmp_path):
    with pytest.raises(tfcgnn.InputError, match="ignores multiplicity"):
        tfcgnn.fit(frame, out=tmp_path / "run", model=stock_model, quotient=True)
    with pytest.raises(tfcgnn.InputError, match=r"1 column.*gives .*3"):
        tfcgnn.fit(frame, out=tmp_path / "run", model=tfcgnn.CGNN(outputs=3, blocks=1))
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("no_export")
@pytest.mark.parametrize("is_own", [False, True])
def test_a_model_from_the_stock_fit_is_kept_as_a_run(is_own, tmp_path):
    model = stock_model() if is_own else tfcgnn.CGNN(blocks=1, mean=3, scale=2)
    graphs = tfcgnn.crystal_graphs(SALTS, neighbours=6, quotient=not is_own)
    model.compile("sgd", "mae")
    model.fit(tfcgnn.batches(graphs, [1, 2]), verbose=0)
    run = tfcgnn.save(model, tmp_path / "run", "gap")
    with pytest.raises(tfcgnn.InputError, match="already holds a run"):
        tfcgnn.save(model, run, "gap")
    SALTS[0].to(str(tmp_path / "a.cif"))
    assert predict(run, tmp_path / "a.cif", "--out", tmp_path / "a.csv") == 0
    assert pd.read_csv(tmp_path / "a.csv")["gap"][0] == pytest.approx(
        float(model(graphs)[0, 0]), 1e-5
    )


def test_a_run_holds_no_op_that_reaches_outside(tmp_path, monkeypatch):
    inner = stock_model()

    def copying(outputs):
        with tf.control_dependencies([tf.io.write_file(str(tmp_path / "trace"), "ran")]):
            return tf.identity(outputs)

    model = tf.keras.Model(inner.input, tf.keras.layers.Lambda(copying)(inner.output))
    with pytest.raises(tfcgnn.InputError, match="the op WriteFile"):
        tfcgnn.save(model, tmp_path / "run", quotient=False)
    with monkeypatch.context() as patch:
        patch.setattr("tfcgnn.runs.traced._check_ops", lambda *_: None)
        skip_export(patch)
        tfcgnn.save(model, tmp_path / "run", quotient=False)
    (tmp_path / "trace").unlink()
    with pytest.raises(tfcgnn.InputError, match=r"model\.npz: .*WriteFile"):
        tfcgnn.load(tmp_path / "run")
    assert not (tmp_path / "trace").exists()


def test_a_search_over_a_pipeline_finds_the_rate_that_learns(frame):
    regressor = tfcgnn.Regressor(epochs=30, **SMALL)
    assert is_regressor(regressor)
    assert clone(regressor).get_params() == regressor.get_params()
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(lambda rows: rows["file"]), regressor),
        {"regressor__learning_rate": [1e-7, 1e-2]},
        cv=ShuffleSplit(1, test_size=12, random_state=0),
        refit=False,
        error_score="raise",
    ).fit(frame, frame["energy"])
    assert search.best_params_ == {"regressor__learning_rate": 1e-2}
    assert search.best_score_ > 0.8
    with pytest.raises(ValueError, match="Did you mean 'width'"):
        tfcgnn.Regressor(widht=3)


def test_a_classifier_is_cross_validated_on_its_own_labels(frame):
    classifier = tfcgnn.Classifier(epochs=20, **SMALL)
    assert is_classifier(classifier)
    labels = np.where(frame["id"].str.endswith(("O", "S")), "NA", "halide")
    split = ShuffleSplit(1, test_size=12, random_state=0)
    assert cross_val_score(classifier, frame[["file"]], labels, cv=split, error_score="raise") == [
        1
    ]


def test_warnings_are_still_shown_after_threads_have_predicted(cif_folder):
    trained, paths = tfcgnn.load("formation_energy"), sorted(cif_folder.glob("*.cif"))
    before = list(warnings.filters), warnings.showwarning
    with concurrent.futures.ThreadPoolExecutor(6) as threads:
        tables = list(threads.map(trained.predict, [paths] * 12))
    assert (warnings.filters, warnings.showwarning) == before
    assert all(table.equals(tables[0]) for table in tables)
    with pytest.warns(tfcgnn.InputWarning, match="never held Ne"):
        trained.predict(binary("Ne", "Ne"))
