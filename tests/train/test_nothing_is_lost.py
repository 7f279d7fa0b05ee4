"""Whatever happens to --overwrite, the old run or the new one is whole."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tfcgnn
from tests.support import predict, train
from tests.train.processes import finish, start
from tfcgnn.runs.folder import Destination
from tfcgnn.runs.stored import read_models

USERS = ["notes.txt", "serving/models.config", "serving/7/saved_model.pb", "checkpoints/mine.npz"]


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path.read_bytes() for name, path in named.items() if name[0] != "."}


@pytest.fixture
def old(undisturbed, tmp_path):
    out = shutil.copytree(undisturbed, tmp_path / "run")
    for name in USERS:
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_text("mine")
    return out


def test_a_failed_a_raced_and_a_killed_overwrite_leave_the_old_run(job, old, capsys):
    before, again = contents(old), [*job, "--out", old, "--width", 4]
    assert train(*again, "--overwrite", "--learning-rate", 1e30) == 1
    assert contents(old) == before

    process = start(*again, "--overwrite", stop_at="epoch-2.npz:1:SIGSTOP")
    os.waitpid(process.pid, os.WUNTRACED)
    for flags in (["--overwrite"], ["--resume"], ["--overwrite", "--folds", 2, "--fold", 1]):
        assert train(*again[:3], "--out", old, *flags) == 1
        assert "another command is writing" in capsys.readouterr().err
    process.kill()
    assert finish(process)[0][0] == -signal.SIGKILL
    assert contents(old) == before

    assert train(*again, "--resume") == 0
    assert "Resuming after epoch 1" in capsys.readouterr().err
    assert tfcgnn.load(old).model.settings.width == 4
    assert [contents(old)[name] for name in USERS] == [b"mine"] * len(USERS)
    assert sorted(path.name for path in (old / "serving").iterdir()) == ["7", "8", "models.config"]
    assert not list(old.glob(".*"))


class Killed(BaseException):
    pass


def test_a_replacement_can_stop_at_any_step(old, run, tmp_path, monkeypatch):
    def replace(out):
        with Destination(out, overwrite=True).claimed() as destination:
            shutil.copytree(run, destination.working_folders[0])
            destination.commit()

    replace(finished := shutil.copytree(old, tmp_path / "finished"))
    states = [contents(old), contents(finished)]
    weights, seen = [state["weights.npz"] for state in states], set()
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for last in itertools.count():
        out, steps = shutil.copytree(old, tmp_path / "out"), iter(range(last))

        def dying(step, steps=steps):
            def counted(*arguments, **options):
                if next(steps, None) is None:
                    raise Killed
                return step(*arguments, **options)

            return counted

        with monkeypatch.context() as patch:
            for name in ("replace", "unlink"):
                patch.setattr(Path, name, dying(getattr(Path, name)))
            try:
                replace(out)
                break
            except Killed:
                pass
        seen.add(which := weights.index(read_models(out)[0].weights))
        with Destination(out, resume=True).claimed():
            assert contents(out) == states[which]
        shutil.rmtree(out)
    assert seen == {0, 1}


@pytest.mark.usefixtures("no_export")
def test_truncated_weights_are_restored_from_a_checkpoint(job, old, capsys):
    whole = (old / "weights.npz").read_bytes()
    (old / "weights.npz").write_bytes(whole[: len(whole) // 2])
    assert predict(old, job[0]) == 1
    assert "--resume restores it" in capsys.readouterr().err
    assert train(job[0], "--out", old, "--resume") == 0
    assert (old / "weights.npz").read_bytes() == whole


def test_predictions_replace_no_input(old, cif_folder, tmp_path, capsys):
    data = shutil.copytree(cif_folder, tmp_path / "data")
    (tmp_path / "link.csv").symlink_to(data / "targets.csv")
    before = contents(tmp_path)
    for source, out in [
        (data / "targets.csv", tmp_path / "link.csv"),
        (data / "targets.csv", data / "KF.cif"),
        (data, data / "targets.csv"),
        (data, old / "config.json"),
    ]:
        assert predict(old, source, "--out", out, "--overwrite") == 1
        assert "is one of the inputs" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_closed_output_stops_no_run(job, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*job[:3], "--out", tmp_path, *job[5:], "--folds", 2, output=writer)
    assert process.wait(timeout=240) == 0
    assert len(read_models(tmp_path)) == 2

    code = "import sys; from tfcgnn.cli.inspect import main; sys.exit(main())"
    command = [sys.executable, "-c", code, job[0]]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    assert done.stderr == b""
    os.close(writer)
