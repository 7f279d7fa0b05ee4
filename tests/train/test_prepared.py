import shutil

import numpy as np
import pandas as pd
import pytest

import tfcgnn
from tests.support import AWKWARD_NAME, prepare, random_structure, session_of, train
from tests.train.processes import assert_same_run
from tfcgnn.data import record_writing
from tfcgnn.keras2 import tf, tfgnn


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, cif_folder):
    out = tmp_path_factory.mktemp("prepared")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record_writing, "SHARD_RECORDS", 25)
        assert prepare(cif_folder, "--out", out) == 0
    return out


def test_stock_readers_get_the_graphs_ids_and_targets(prepared, cif_folder):
    schema = tfgnn.read_schema(str(prepared / "graph_schema.pbtxt"))
    spec = tfgnn.create_graph_spec_from_schema_pb(schema)
    shards = sorted(map(str, prepared.glob("graphs-*.tfrecord")))
    records = next(iter(tf.data.TFRecordDataset(shards).batch(100)))
    graph = tfgnn.parse_example(spec, records).merge_batch_to_components()
    table = pd.read_csv(cif_folder / "targets.csv")
    assert len(shards) == 3
    assert [name.decode() for name in graph.context["id"].numpy()] == table["id"].tolist()
    np.testing.assert_allclose(graph.context[AWKWARD_NAME], table[AWKWARD_NAME], rtol=1e-6)
    model = tfcgnn.CGNN(blocks=1)
    direct = tfcgnn.crystal_graphs([cif_folder / f"{name}.cif" for name in table["id"]])
    np.testing.assert_allclose(model(graph), model(direct), atol=1e-6)


@pytest.mark.usefixtures("no_export")
def test_streaming_trains_as_the_raw_data_does(prepared, job, undisturbed, tmp_path):
    assert train(prepared, *job[1:], "--out", tmp_path) == 0
    assert_same_run(tmp_path, undisturbed, 1e-6)


def test_a_truncated_shard_other_settings_and_an_overwrite_are_refused(
    prepared, job, tmp_path, capsys
):
    assert train(prepared, *job[1:], "--out", tmp_path / "run", "--shell-gap", 0.1) == 1
    assert "was prepared with shell_gap = 0.03, not 0.1" in capsys.readouterr().err
    assert prepare(job[0], "--out", prepared) == 1
    assert "holds prepared data" in capsys.readouterr().err

    copy = shutil.copytree(prepared, tmp_path / "copy")
    shard = copy / "graphs-00001.tfrecord"
    shard.write_bytes(shard.read_bytes()[:-9])
    assert train(copy, *job[1:], "--out", tmp_path / "run") == 1
    assert "graphs-00001.tfrecord is missing, cut short or changed" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("preset", ["cgnn-smooth", "cgnn-ksets"])
def test_the_other_presets_stream_pad_resume_and_serve(preset, job, tmp_path, request):
    flags = ["--preset", preset, "--schedule", "constant", "--warmup", 0]
    raw, data, streamed = (tmp_path / name for name in ("raw", "data", "streamed"))
    assert train(*job, *flags, "--out", raw) == 0
    request.getfixturevalue("no_export")
    assert prepare(job[0], "--out", data, "--preset", preset) == 0
    assert train(data, *job[1:], *flags, "--out", streamed, "--epochs", 2, "--pad-batches") == 0
    assert train(data, *job[1:], *flags, "--out", streamed, "--resume") == 0
    assert_same_run(streamed, raw, 1e-3)

    trained, crystal = tfcgnn.load(raw), random_structure(0)
    example = tfgnn.write_example(trained.graphs(crystal)).SerializeToString()
    served = session_of(raw / "serving" / "1")("serving_default", {"examples": [example]})
    np.testing.assert_allclose(served["energy"], trained.predict(crystal)["energy"], atol=1e-4)
