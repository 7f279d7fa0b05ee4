"""Seconds per epoch of the original CGNN and of tfcgnn, on the same data and models.

    python benchmarks/original_speed.py DATA --original PATH --python INTERPRETER

DATA is a folder in the original's four-file layout. PATH is a copy of github.com/Tony-Y/cgnn, and
INTERPRETER is a Python that can run it. Run this on an otherwise idle machine.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

_BENCHMARK = (
    "--batch_size 512 --n_hidden_feat 96 --n_graph_feat 192 --n_conv 4 --n_fc 2 --use_batch_norm "
    "--full_pooling --gated_pooling --weight_decay 1e-6 --milestones 250 --device cpu"
)
_NO_EDGENET = f"{_BENCHMARK} --n_postconv_net_layers 2 --use_postconv_net_batch_norm"
_COMPLETE = (
    f"{_NO_EDGENET} --n_edge_net_layers 1 --n_edge_net_feat 144 --use_fast_edge_network "
    "--fast_edge_network_type 1 --use_edge_net_shortcut"
)
ORIGINAL_FLAGS = {
    "cgnn-benchmark": _BENCHMARK,
    "cgnn-no-edgenet": _NO_EDGENET,
    "cgnn-complete": _COMPLETE,
}


def output_of(command: list[object], folder: Path) -> str:
    done = subprocess.run(
        [*map(str, command)], cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{command[:2]} failed:\n{done.stderr}")
    return done.stdout


def original_epochs(arguments: argparse.Namespace, preset: str, folder: Path) -> list[float]:
    data = arguments.data.absolute()
    features = len(json.loads((data / "config.json").read_text())["node_vectors"][0])
    command = [
        *(arguments.python.absolute(), arguments.original.absolute() / "src" / "cgnn.py"),
        *ORIGINAL_FLAGS[preset].split(),
        *("--n_node_feat", features, "--num_epochs", arguments.epochs + 1),
        *("--dataset_path", data, "--split_file", data / "split.json"),
        *("--target_name", arguments.target),
    ]
    times = re.findall(r"^Elapsed time \(sec.\): (\S+)", output_of(command, folder), re.MULTILINE)
    return [float(seconds) for seconds in times]


def our_epochs(arguments: argparse.Namespace, preset: str, folder: Path) -> list[float]:
    data = arguments.data.absolute()
    command = [
        *(Path(sys.executable).with_name("tfcgnn-train"), data, "--out", "run", "--preset", preset),
        *("--epochs", arguments.epochs + 1, "--split", data / "split.json"),
        *("--target", arguments.target),
    ]
    output_of(command, folder)
    return pd.read_csv(folder / "run" / "history.csv")["seconds"].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--original", type=Path, required=True)
    parser.add_argument("--python", type=Path, default=Path(sys.executable))
    parser.add_argument("--target", default="formation_energy_per_atom")
    parser.add_argument("--epochs", type=int, default=5, help="timed, after one of warm-up")
    arguments = parser.parse_args()

    print("| Preset | Original, s | tfcgnn, s | Ratio |\n|---|---|---|---|")
    for preset in ORIGINAL_FLAGS:
        with tempfile.TemporaryDirectory() as folder:
            both = [
                run(arguments, preset, Path(folder))[1:] for run in (original_epochs, our_epochs)
            ]
        theirs, ours = map(statistics.median, both)
        cells = [f"{statistics.median(t):.2f} ({min(t):.2f} to {max(t):.2f})" for t in both]
        print(f"| `{preset}` | {' | '.join(cells)} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
