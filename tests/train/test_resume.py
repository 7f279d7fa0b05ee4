import errno
import os
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from tests.support import AWKWARD_NAME, train
from tests.train.processes import assert_same_run, finish, start
from tfcgnn.keras2 import tf


def test_a_run_that_is_killed_again_and_again_ends_as_an_undisturbed_one(job, tmp_path, request):
    job = [*job, "--dropout", 0.2]
    resumed = [*job, "--out", tmp_path / "run", "--resume"]
    for moment in ("history.csv:1", "epoch-3.npz:1", "1:1"):  # the last is the export
        ((status, messages),) = finish(start(*resumed, stop_at=f"{moment}:SIGKILL"))
        assert status == -signal.SIGKILL, messages
    assert train(*resumed) == 0
    request.getfixturevalue("no_export")
    assert train(*job, "--out", tmp_path / "calm") == 0
    assert_same_run(tmp_path / "run", tmp_path / "calm", 1e-5)
    assert (tmp_path / "run/serving/1/saved_model.pb").exists()
    assert not list(tmp_path.rglob(".draft*"))


def full_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.usefixtures("no_export")
def test_signals_a_full_disk_and_a_damaged_checkpoint(
    job, undisturbed, tmp_path, monkeypatch, capsys
):
    write = Path.write_bytes
    mishaps = {
        "epoch-2.npz": lambda: signal.raise_signal(signal.SIGINT),
        "epoch-3.npz": lambda: signal.raise_signal(signal.SIGTERM),
        "epoch-4.npz": full_disk,
    }

    def failing(path, content):
        write(path, content[:100])
        mishaps.pop(path.name[-11:], lambda: None)()
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", failing)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    resumed = [*job, "--out", tmp_path, "--resume"]
    for status, cause in [(130, "Stopped."), (143, "Stopped."), (1, "epoch-4.npz: No space left")]:
        assert train(*resumed) == status
        messages = capsys.readouterr().err
        assert cause in messages
        assert messages.endswith(f"--out {tmp_path} --resume\n")

    last = tmp_path / "checkpoints" / "epoch-3.npz"
    content = bytearray(last.read_bytes())
    content[-2000] ^= 1
    last.write_bytes(content)
    assert train(*resumed) == 0
    messages = capsys.readouterr().err
    assert "epoch-3.npz is damaged" in messages
    assert "Resuming after epoch 2" in messages
    assert_same_run(tmp_path, undisturbed, 1e-5)


def test_another_experiment_is_refused_by_name(job, undisturbed, tmp_path, capsys):
    def refusal(data, *flags):
        assert train(data, *job[1:], "--out", undisturbed, "--resume", *flags) == 1
        return capsys.readouterr().err

    assert "width = 16, not 4" in refusal(job[0], "--width", 4)
    assert AWKWARD_NAME in refusal(job[0], "--target", AWKWARD_NAME)
    assert "has run 4 epochs" in refusal(job[0], "--epochs", 2)
    (tmp_path / "split.json").write_text('{"train": [0, 1], "val": [2], "test": [3]}')
    assert "another split" in refusal(job[0], "--split", tmp_path / "split.json")

    data = shutil.copytree(job[0], tmp_path / "data")
    pd.read_csv(data / "targets.csv").round(1).to_csv(data / "targets.csv", index=False)
    assert "other target values" in refusal(data)
    shutil.copy(data / "KF.cif", data / "KI.cif")
    assert "other structures" in refusal(data)


def test_a_finished_run_is_left_alone_or_extended(job, undisturbed, tmp_path, capsys):
    run = shutil.copytree(undisturbed, tmp_path / "run")
    assert train(job[0], "--out", run, "--resume") == 0
    assert "finished already" in capsys.readouterr().err
    assert train(job[0], "--out", run, "--resume", "--epochs", 6) == 0
    assert pd.read_csv(run / "history.csv")["epoch"].tolist() == [1, 2, 3, 4, 5, 6]
    assert sorted(path.name for path in (run / "serving").iterdir()) == ["1", "2"]


def test_tensorboard_has_the_history(run):
    (path,) = (run / "tensorboard").iterdir()
    logged = [
        float(tf.make_ndarray(value.tensor))
        for event in EventFileLoader(str(path)).Load()
        for value in event.summary.value
        if value.tag == "val_loss"
    ]
    assert logged == pytest.approx(pd.read_csv(run / "history.csv")["val_loss"].tolist())
