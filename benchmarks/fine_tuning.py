"""The error from a few training rows, with and without fine-tuning, over five seeds.

    python benchmarks/fine_tuning.py matbench_phonons.json.gz materials

Each seed draws its own training and validation rows, and all the other rows are its test rows.
Training from nothing takes the defaults of the model's preset for so few rows.
"""

import argparse
import warnings

import numpy as np

import tfcgnn
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.stored import find_model
from tfcgnn.settings.presets import for_fine_tuning, for_size

TRAINING_ROWS, VALIDATION_ROWS, SEEDS = 200, 50, 5


def errors(data: object, rows: int, seed: int, **settings: object) -> list[float]:
    order = np.random.default_rng(seed).permutation(rows)
    parts = np.split(order, [TRAINING_ROWS, TRAINING_ROWS + VALIDATION_ROWS])
    split = dict(zip(("train", "val", "test"), parts, strict=True))
    metrics = tfcgnn.fit(data, split=split, seed=seed, verbose=False, **settings).metrics
    return [next(iter(metrics[part].values()))["mae"] for part in ("val", "test")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("model")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", tfcgnn.InputWarning)
    data, few = tfcgnn.read_data(arguments.data), TRAINING_ROWS + VALIDATION_ROWS
    preset = RunConfig.read(find_model(arguments.model)).settings.preset
    starts = {
        "From nothing": {"preset": preset, **for_size(preset, few)},
        "Fine-tuned": {"fine_tune": arguments.model, **for_fine_tuning(preset, few)},
    }
    print("| Start | Validation MAE | Test MAE |\n|---|---|---|")
    for name, settings in starts.items():
        found = np.array([errors(data, len(data), seed, **settings) for seed in range(SEEDS)])
        cells = [f"{column.mean():.3g} ± {column.std():.2g}" for column in found.T]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
