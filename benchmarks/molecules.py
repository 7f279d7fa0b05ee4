"""The time to Chemprop's own test error, on the same split and core.

    taskset -c 0 python benchmarks/molecules.py esol.csv --chemprop PATH --seeds 3

PATH is Chemprop's command. It trains with its defaults, and tfcgnn with ever more epochs until it
is as good over the seeds. Times are the CPU seconds of the whole commands, start-up included.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import tfcgnn
from tfcgnn.data.splits import Rule, random_split

EPOCHS = (5, 10, 20, 40)


def seconds_of(*command: object) -> float:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen([*map(str, command)], **quiet).pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime


class Race:
    def __init__(self, path: Path, folder: Path, seeds: int) -> None:
        self.table = pd.read_csv(path).drop(index=list(tfcgnn.read_data(path).problems))
        self.table.to_csv(folder / "data.csv", index=False)
        self.folder, self.targets = folder, list(self.table.columns[1:])
        self.has_classes = self.table[self.targets].nunique().max() == 2
        self.splits = [
            {name: rows.tolist() for name, rows in split.parts().items()}
            for split in (random_split(np.ones(len(self.table)), Rule(s)) for s in range(seeds))
        ]

    def score(self, seed: int, predicted: pd.DataFrame) -> float:
        """The mean ROC AUC, or the negative RMSE, so that higher is better."""
        true = self.table.iloc[self.splits[seed]["test"]][self.targets].to_numpy().T
        pairs = [
            (own[~np.isnan(own)], guess[~np.isnan(own)])
            for own, guess in zip(true, predicted.to_numpy().T, strict=True)
        ]
        if self.has_classes:
            return float(np.mean([roc_auc_score(*pair) for pair in pairs]))
        return -float(np.mean([root_mean_squared_error(*pair) for pair in pairs]))

    def chemprop(self, command: Path, seed: int) -> tuple[float, float]:
        out, split = self.folder / f"chemprop-{seed}", self.folder / "splits.json"
        split.write_text(json.dumps([self.splits[seed]]))
        seconds = seconds_of(
            *(command, "train", "--data-path", self.folder / "data.csv", "--output-dir", out),
            *("--splits-file", split, "--pytorch-seed", seed),
            *("--task-type", "classification" if self.has_classes else "regression"),
        )
        predicted = pd.read_csv(out / "model_0" / "test_predictions.csv")
        return self.score(seed, predicted[self.targets]), seconds

    def ours(self, epochs: int, seed: int) -> tuple[float, float]:
        out, split = self.folder / f"ours-{epochs}-{seed}", self.folder / "split.json"
        split.write_text(json.dumps(self.splits[seed]))
        seconds = seconds_of(
            *(Path(sys.executable).with_name("tfcgnn-train"), self.folder / "data.csv"),
            *("--out", out, "--split", split, "--seed", seed, "--epochs", epochs, "--no-cache"),
            *("--target", *self.targets),
        )
        columns = [name + "_probability_1" * bool(self.has_classes) for name in self.targets]
        predicted = pd.read_csv(out / "test_predictions.csv")
        predicted.columns = predicted.columns.str.removesuffix(".0")
        return self.score(seed, predicted[columns]), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a column of SMILES, and then the targets")
    parser.add_argument("--chemprop", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    with tempfile.TemporaryDirectory() as folder:
        race = Race(arguments.data, Path(folder), arguments.seeds)
        goal, theirs = np.mean([race.chemprop(arguments.chemprop, seed) for seed in seeds], axis=0)
        print(f"Chemprop: {abs(goal):.3f} in {theirs:.0f} s", flush=True)
        for epochs in EPOCHS:
            score, ours = np.mean([race.ours(epochs, seed) for seed in seeds], axis=0)
            print(f"{epochs} epochs: {abs(score):.3f} in {ours:.0f} s", flush=True)
            if score >= goal:
                print(f"That is {ours / theirs:.2f} of Chemprop's time.")
                break


if __name__ == "__main__":
    main()
