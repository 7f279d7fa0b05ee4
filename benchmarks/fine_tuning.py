"""The error from a few training rows, with and without fine-tuning, over five seeds.

    python benchmarks/fine_tuning.py matbench_phonons.json.gz materials_2

Each seed draws its training and validation rows from one part of the data, and is tested on the
other. With --tune it is tested on the rest of the first part instead, for choosing a schedule.
Training from nothing takes the defaults of the model's preset for so few rows.
"""

import argparse
import warnings

import numpy as np

import tfcgnn
from tfcgnn.data.dataset import DataSet
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.stored import find_model
from tfcgnn.settings.presets import for_fine_tuning, for_size

TRAINING_ROWS, VALIDATION_ROWS, SEEDS = 200, 50, 5
TUNING_SHARE = 0.45


def error(data: DataSet, seed: int, is_tuning: bool, **settings: object) -> float:
    rows = np.random.default_rng(0).permutation(len(data))
    tuning, test = np.split(rows, [round(TUNING_SHARE * len(data))])
    order = np.random.default_rng(seed).permutation(tuning)
    train, val, rest = np.split(order, [TRAINING_ROWS, TRAINING_ROWS + VALIDATION_ROWS])
    split = {"train": train, "val": val, "test": rest if is_tuning else test}
    metrics = tfcgnn.fit(data, split=split, seed=seed, verbose=False, **settings).metrics
    return next(iter(metrics["test"].values()))["mae"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("model")
    parser.add_argument("--tune", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", tfcgnn.InputWarning)
    data, few = tfcgnn.read_data(arguments.data), TRAINING_ROWS + VALIDATION_ROWS
    preset = RunConfig.read(find_model(arguments.model)).settings.preset
    starts = {
        "From nothing": {"preset": preset, **for_size(preset, few)},
        "Fine-tuned": {"fine_tune": arguments.model, **for_fine_tuning(preset, few)},
    }
    for name, settings in starts.items():
        found = np.array([error(data, seed, arguments.tune, **settings) for seed in range(SEEDS)])
        print(f"| {name} | {found.mean():.3g} ± {found.std():.2g} |", flush=True)


if __name__ == "__main__":
    main()
