"""The error from a few training rows, with and without fine-tuning, over five seeds.

    python benchmarks/fine_tuning.py matbench_phonons.json.gz formation_energy

Each seed draws its own training and validation rows, and all the other rows are its test rows.
"""

import argparse
import contextlib
import io
import json
import tempfile
from pathlib import Path

import numpy as np

from tfcgnn.cli import train
from tfcgnn.readers.layouts.data_sets import read_collection
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.stored import find_model

TRAINING_ROWS, VALIDATION_ROWS, SEEDS = 200, 50, 5


def errors(flags: list[str], rows: int, seed: int) -> list[float]:
    order = np.random.default_rng(seed).permutation(rows)
    parts = np.split(order, [TRAINING_ROWS, TRAINING_ROWS + VALIDATION_ROWS])
    split = {
        name: part.tolist() for name, part in zip(("train", "val", "test"), parts, strict=True)
    }
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        (path := Path(folder, "rows.json")).write_text(json.dumps(split))
        if train.main([*flags, "--split", str(path), "--seed", str(seed), "--out", folder]):
            raise SystemExit(1)
        metrics = json.loads(Path(folder, "metrics.json").read_text())
    return [next(iter(metrics[part].values()))["mae"] for part in ("val", "test")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to tfcgnn-train.")
    parser.add_argument("data")
    parser.add_argument("model")
    arguments, others = parser.parse_known_args()
    rows = len(read_collection(Path(arguments.data), TableOptions()).entries)
    starts = {
        "From nothing": ["--preset", RunConfig.read(find_model(arguments.model)).settings.preset],
        "Fine-tuned": ["--fine-tune", arguments.model],
        "Fine-tuned, body frozen": ["--fine-tune", arguments.model, "--freeze-body"],
    }
    print("| Start | Validation MAE | Test MAE |\n|---|---|---|")
    for name, flags in starts.items():
        found = np.array([errors([arguments.data, *flags, *others], rows, s) for s in range(SEEDS)])
        cells = [f"{column.mean():.3g} ± {column.std():.2g}" for column in found.T]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
