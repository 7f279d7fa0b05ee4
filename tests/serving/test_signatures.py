"""A run's SavedModel, through the session loader that TF Serving uses."""

import concurrent.futures
import io
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

import tfcgnn
from tests.support import AWKWARD_NAME, binary, predict, random_structure, request_of, session_of
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.serving import warm_up

STRUCTURES = [
    binary("Na", "Cl") * [[1, 7, -4], [0, 2, 9], [0, 0, 1]],
    binary("U", "Te"),  # which training never saw
    *(random_structure(seed, 3 + seed) for seed in range(4)),
]
pytestmark = pytest.mark.filterwarnings("ignore::tfcgnn.InputWarning")


@pytest.fixture(scope="module")
def serve(run):
    return session_of(run / "serving" / "1")


@pytest.fixture(scope="module")
def trained(run):
    return tfcgnn.load(run)


def test_structures_predict_as_the_command_does_from_eight_threads(serve, trained):
    expected = trained.predict(STRUCTURES)

    def agrees(turn):
        rows = np.roll(range(len(STRUCTURES)), turn)[: 1 + turn % 6]
        outputs = serve("structures", request_of([STRUCTURES[row] for row in rows]))
        assert set(outputs) == {"energy", AWKWARD_NAME}
        for name, values in outputs.items():
            np.testing.assert_allclose(values, expected[name][rows], atol=1e-4, rtol=1e-6)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(agrees, range(48)))


def test_an_empty_batch_gives_empty_outputs(serve):
    nothing = {name: values[:0] for name, values in request_of(STRUCTURES).items()}
    assert serve("structures", nothing)["energy"].shape == (0,)


def test_the_checks_hold_in_a_session(serve):
    request = request_of(STRUCTURES)
    for name in request:
        for wrong in (request[name][..., None], request[name][0], request[name][:-1]):
            with pytest.raises(tf.errors.InvalidArgumentError):
                serve("structures", request | {name: wrong})
    request["num_atoms"][2] = 2**31 - 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="crystal 2: num_atoms"):
        serve("embeddings", request)


def test_graphs_of_another_recipe_or_with_a_wild_index_are_refused(serve):
    def example(**settings):
        return tfgnn.write_example(tfcgnn.crystal_graphs(STRUCTURES[2], **settings))

    wild = example()
    wild.features.feature["edges/bonds.#source"].int64_list.value[0] = 3
    others = [example(preset="cgnn-distance"), example(preset="cgnn-smooth"), example(neighbours=4)]
    for wrong in (wild, *others):
        cause = "a node that its graph does not have" if wrong is wild else "other settings"
        examples = [one.SerializeToString() for one in (example(), wrong, example())]
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"graph 1: .*{cause}"):
            serve("serving_default", {"examples": examples})


def test_embeddings_are_the_same_everywhere(serve, trained, run, tmp_path, capsys):
    vectors, output = trained.embeddings(STRUCTURES), trained.model.regression
    linear = (vectors @ output.dense.kernel + output.dense.bias) * output.scale + output.mean
    np.testing.assert_allclose(linear, trained.predict(STRUCTURES)[trained.targets], atol=1e-3)

    examples = [tfgnn.write_example(trained.graphs(s)).SerializeToString() for s in STRUCTURES]
    for served in (
        serve("embeddings", request_of(STRUCTURES)),
        serve("graph_embeddings", {"examples": examples}),
    ):
        np.testing.assert_allclose(served["embedding"], vectors, atol=1e-4)
    STRUCTURES[2].to(str(tmp_path / "one.json"))
    assert predict(run, tmp_path / "one.json", "--embeddings") == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(table) == ["id", *trained.targets, *(f"embedding_{i}" for i in range(16))]
    np.testing.assert_allclose(table.iloc[0, 3:].astype(float), vectors[2], atol=1e-5)


def test_the_warm_up_file_runs_every_signature(serve, run):
    path = run / "serving/1/assets.extra/tf_serving_warmup_requests"
    signatures = set()
    for record in tf.data.TFRecordDataset(str(path)).as_numpy_iterator():
        request = PredictionLog.FromString(record).predict_log.request
        inputs = {name: tf.make_ndarray(proto) for name, proto in request.inputs.items()}
        outputs = serve(request.model_spec.signature_name, inputs)
        assert all(len(values) == 1 and np.isfinite(values).all() for values in outputs.values())
        signatures.add(request.model_spec.signature_name)
    assert signatures == {"serving_default", "structures", "embeddings", "graph_embeddings"}


def test_keras_3_takes_the_export(run, trained):
    layer = keras.layers.TFSMLayer(str(run / "serving" / "1"), "structures", dtype="float64")
    outputs = layer(request_of(STRUCTURES))
    np.testing.assert_allclose(outputs["energy"], trained.predict(STRUCTURES)["energy"], atol=1e-4)


def test_the_graph_holds_no_python_and_no_xla(run):
    content = (run / "serving/1/saved_model.pb").read_bytes()
    graph = SavedModel.FromString(content).meta_graphs[0].graph_def
    holders = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    ops = {node.op for node in holders}
    assert "Assert" in ops
    assert not [op for op in ops if "PyFunc" in op or "Xla" in op or not hasattr(tf.raw_ops, op)]
    assert not any(item.attr["_XlaMustCompile"].b for item in (*holders, *graph.library.function))


def test_a_version_takes_the_next_number_and_appears_whole(trained, run, tmp_path, monkeypatch):
    shutil.copytree(run / "serving" / "1", tmp_path / "09")
    (tmp_path / "notes").mkdir()
    numbered, write = [], warm_up.write_warm_up

    def watched(*arguments):  # the last step of an export
        write(*arguments)
        numbered.extend(path.name for path in tmp_path.glob("[0-9]*"))

    monkeypatch.setattr(warm_up, "write_warm_up", watched)
    assert trained.export(tmp_path) == tmp_path / "10"
    assert numbered == ["09"]
    assert {path.name for path in tmp_path.iterdir()} == {"09", "10", "notes"}
