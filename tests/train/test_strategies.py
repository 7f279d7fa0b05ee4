import json
import signal

import numpy as np
import pandas as pd
import pytest

import tfcgnn
from tests.support import prepare, train, write_tu_folder
from tests.train.processes import assert_same_run, finish, start, two_workers
from tfcgnn.cpu_tuning import cores
from tfcgnn.keras2 import tf
from tfcgnn.settings.fields import RuntimeSettings
from tfcgnn.train.loop import devices


def test_two_mirrored_replicas_train_as_one_device(job, undisturbed, tmp_path):
    ((status, messages),) = finish(start(*job, "--out", tmp_path, "--strategy", "mirrored"))
    assert status == 0, messages
    assert "CPU:0, CPU:1 (mirrored)" in messages
    assert_same_run(tmp_path, undisturbed, 1e-4)


def test_two_workers_train_as_one_device_though_one_is_killed(job, undisturbed, tmp_path):
    def cluster(*flags, stop_at="::"):
        chief, other = two_workers()
        return finish(
            start(*job, "--out", tmp_path / "chief", *flags, stop_at=stop_at, **chief),
            start(*job, "--out", tmp_path / "other", *flags, **other),
        )

    killed, survivor = cluster(stop_at="epoch-3.npz:1:SIGKILL")
    assert (killed[0], survivor[0]) == (-signal.SIGKILL, 1)
    assert "lost contact with another worker" in survivor[1]
    for status, messages in cluster("--resume"):
        assert status == 0, messages
        assert "2 replicas on 2 workers" in messages
        assert "Resuming after epoch 2" in messages
    assert_same_run(tmp_path / "chief", undisturbed, 1e-5)
    assert not (tmp_path / "other").exists()


def test_slurm_describes_the_cluster(monkeypatch):
    def resolved(job):
        step = {"STEP_NUM_TASKS": 3, "STEP_NODELIST": "node[9-10]", "STEP_TASKS_PER_NODE": "2,1"}
        for name, value in (step | {"NODEID": 1, "LOCALID": 0, "JOB_ID": job}).items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))
        return devices._resolver()

    resolver, other = resolved(0), resolved(1)
    ours, theirs = (one.cluster_spec().as_dict()["worker"] for one in (resolver, other))
    assert ours == ["node9:12000", "node9:12001", "node10:12000"]
    assert not set(ours) & set(theirs)
    assert (resolver.task_type, resolver.task_id) == ("worker", 2)
    assert resolver.num_accelerators() == {"GPU": len(tf.config.get_visible_devices("GPU"))}
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "6")
    assert cores() == 6


def test_a_gpu_that_tensorflow_cannot_use_is_reported(monkeypatch, tmp_path):
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr(devices, "_DEVICE_FILES", tmp_path)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: [])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.warns(tfcgnn.InputWarning, match="GPU that TensorFlow cannot use"):
        devices.connect(RuntimeSettings())


@pytest.mark.parametrize(
    ("described", "cause"),
    [("", "needs a cluster"), ("{", "TF_CONFIG"), ('{"cluster": {"ps": ["a:1"]}}', "workers only")],
)
def test_a_faulty_cluster_is_refused(job, tmp_path, monkeypatch, capsys, described, cause):
    monkeypatch.setenv("TF_CONFIG", described)
    assert train(*job, "--out", tmp_path, "--strategy", "multi-worker") == 1
    assert cause in capsys.readouterr().err


@pytest.mark.usefixtures("no_export")
def test_xla_on_padded_batches_changes_nothing(job, undisturbed, tmp_path):
    assert train(*job, "--out", tmp_path, "--xla") == 0
    assert_same_run(tmp_path, undisturbed, 1e-4)


@pytest.mark.usefixtures("no_export")
def test_mixed_precision_is_close_and_stores_float32(job, undisturbed, tmp_path):
    assert train(*job, "--out", tmp_path, "--mixed-precision", "--pad-batches") == 0
    ours, theirs = (pd.read_csv(run / "history.csv")["loss"] for run in (tmp_path, undisturbed))
    assert 1e-6 < (ours - theirs).abs().max() < 0.05
    assert {array.dtype.name for array in np.load(tmp_path / "weights.npz").values()} == {"float32"}


@pytest.mark.usefixtures("no_export")
def test_a_kgnn_learns_from_prepared_data_with_xla_and_mixed_precision(tmp_path):
    write_tu_folder(tmp_path / "raw")
    graphs = ["--preset", "1-2-gnn", "--neighbourhood", "split"]
    assert prepare(tmp_path / "raw", "--out", tmp_path / "data", *graphs) == 0
    model = ["--width", 16, "--node-layers", 1, "--set-layers", 1, "--learning-rate", 0.02]
    flags = ["--xla", "--mixed-precision", "--epochs", 40, "--dropout", 0.1]
    assert train(tmp_path / "data", "--out", tmp_path / "run", *model, *flags) == 0
    assert json.loads((tmp_path / "run/metrics.json").read_text())["test"]["label"]["accuracy"] == 1
