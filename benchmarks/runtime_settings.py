"""Seconds per epoch under each of the settings that are meant for speed.

    python benchmarks/runtime_settings.py --example
    python benchmarks/runtime_settings.py NCI1 --preset 1-2-3-gnn

The arguments go to tfcgnn-train.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

if __name__ == "__main__":
    print("| Flags | First epoch, s | Median of the next four, s |\n|---|---|---|")
    for flags in ("", "--pad-batches", "--xla", "--mixed-precision"):
        with tempfile.TemporaryDirectory() as out:
            command = [
                Path(sys.executable).with_name("tfcgnn-train"),
                *sys.argv[1:],
                *flags.split(),
            ]
            subprocess.run(
                [*command, "--epochs", "5", "--out", out], check=True, capture_output=True
            )
            seconds = pd.read_csv(Path(out, "history.csv"))["seconds"]
        print(f"| {flags or 'none'} | {seconds[0]:.1f} | {seconds[1:].median():.2f} |", flush=True)
