"""Real tfcgnn-train processes, which can be killed at a chosen moment."""

import json
import os
import socket
import subprocess
import sys

import pandas as pd

# Sends the process a signal just before a file of that name takes its place for the n-th time.
_DRIVER = """
import os, pathlib, signal, sys
from tfcgnn.cli.train import main

name, count, signal_name = sys.argv[1].split(":")
replace, seen = pathlib.Path.replace, []

def interrupted(draft, path):
    seen.append(path.name)
    if path.name == name and seen.count(name) == int(count):
        if draft.is_file():
            os.truncate(draft, draft.stat().st_size // 2)
        os.kill(os.getpid(), getattr(signal, signal_name))
    return replace(draft, path)

pathlib.Path.replace = interrupted
if name != "1":  # the export takes longer than the rest, so it is skipped unless it is the moment
    from tfcgnn.cli.console import configure_tensorflow
    configure_tensorflow()
    from tfcgnn.train import run
    run.Predictor.export = run.Assessment.write_plots = run.write_report = lambda *_, **__: None
sys.exit(main(sys.argv[2:]))
"""


def start(*arguments, stop_at="::", output=None, **environment):
    command = [sys.executable, "-c", _DRIVER, stop_at, *map(str, arguments)]
    return subprocess.Popen(
        command,
        stdout=output or subprocess.DEVNULL,
        stderr=output or subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )


def finish(*processes):
    """Each one's exit status and messages."""
    try:
        messages = [process.communicate(timeout=240)[1] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert not any("Traceback" in text for text in messages), messages
    return [(process.returncode, text) for process, text in zip(processes, messages, strict=True)]


def two_workers():
    """The environment of each worker of a cluster on loopback."""
    with (
        socket.create_server(("localhost", 0)) as one,
        socket.create_server(("localhost", 0)) as two,
    ):
        cluster = {"worker": [f"localhost:{end.getsockname()[1]}" for end in (one, two)]}
    return [
        {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})}
        for index in range(2)
    ]


def assert_same_run(run, expected, tolerance):
    for name in ("test_predictions.csv", "history.csv"):
        ours, theirs = (
            pd.read_csv(folder / name).drop(columns="seconds", errors="ignore")
            for folder in (run, expected)
        )
        pd.testing.assert_frame_equal(ours, theirs, atol=tolerance, rtol=0)
