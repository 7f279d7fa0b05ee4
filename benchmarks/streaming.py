"""How streamed training grows with the data, and how soon a run on cached raw data starts.

    python benchmarks/streaming.py mp --target formation_energy

DATA is a folder of structure files with a table. It is prepared once as it is, and once with each
row ten times.
"""

import argparse
import dataclasses
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from tfcgnn.cli.console import configure_tensorflow
from tfcgnn.data.reading import read_data

REPEATS = (1, 10)


def prepare_repeated(data: Path, folder: Path) -> None:
    configure_tensorflow()
    from tfcgnn.data.preparing import prepare

    once = read_data(data)
    for times in REPEATS:
        entries = [
            dataclasses.replace(entry, id=f"{entry.id}-{copy}")
            for copy in range(times)
            for entry in once.entries
        ]
        columns = {name: cells * times for name, cells in once.cells.columns.items()}
        table = dataclasses.replace(once.cells, columns=columns, places=once.cells.places * times)
        ids = [entry.id for entry in entries]
        repeated = dataclasses.replace(once, ids=ids, cells=table, rows=entries)
        prepare(repeated, folder / str(times), {}, overwrite=False, skip_invalid=False)


def two_epochs(data: Path, target: str, out: Path) -> tuple[float, float, float]:
    """Seconds to the first step, seconds of the second epoch, and the peak memory in GB."""
    command = [Path(sys.executable).with_name("tfcgnn-train"), data, "--target", target]
    started = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--epochs", "2", "--out", out],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
    )
    while not (out / "history.csv").exists() and process.poll() is None:
        time.sleep(0.05)
    first_epoch_ended = time.perf_counter() - started
    _, _, usage = os.wait4(process.pid, 0)
    epoch = pd.read_csv(out / "history.csv")["seconds"][1]
    return first_epoch_ended - epoch, epoch, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--prepare-in", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.prepare_in:
        prepare_repeated(arguments.data, arguments.prepare_in)
        return

    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, as a child inherits its parent's peak memory.
        subprocess.run([sys.executable, *sys.argv, "--prepare-in", folder], check=True)
        cases = {f"Prepared, {times} x": Path(folder, str(times)) for times in REPEATS}
        print("| Data | To the first step, s | Epoch, s | Peak memory, GB |\n|---|---|---|---|")
        for name, data in ({"Raw, cached": arguments.data} | cases).items():
            figures = two_epochs(data, arguments.target, Path(folder, name))
            print("| {} | {:.0f} | {:.1f} | {:.2f} |".format(name, *figures), flush=True)


if __name__ == "__main__":
    main()
