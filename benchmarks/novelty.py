"""How many crystals `novelty` flags, of a kind that training never saw and of the others.

    python benchmarks/novelty.py mp

Each line is a run of its own, on a sample of the crystals without those of one kind.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import tfcgnn
from tfcgnn.graphs.crystals.crystal import site_names
from tfcgnn.readers.structures.formats import crystals_in

KINDS = {"Zn": {"Zn"}, "P with O": {"P", "O"}}
TRAINING_ROWS, OTHER_ROWS, EPOCHS = 4000, 2000, 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="CIFs, and a targets.csv with formation_energy")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", tfcgnn.InputWarning)
    table = pd.read_csv(arguments.data / "targets.csv").sample(10_000, random_state=0)
    table["file"] = [arguments.data / f"{name}.cif" for name in table.pop("id")]
    elements = [set(site_names(crystals_in(path)[0].sites)) for path in table["file"]]

    print("| Held out | Crystals | Flagged | Of the others | MAE | Of the others |\n" + "|---" * 6)
    for name, kind in KINDS.items():
        is_held_out = np.array([kind <= own for own in elements])
        rest = table[~is_held_out]
        trained = tfcgnn.fit(
            rest[:TRAINING_ROWS],
            target="formation_energy",
            preset="cgnn-smooth",
            epochs=EPOCHS,
            intervals=True,
            verbose=False,
        )
        shares, errors = [], []
        for rows in (table[is_held_out], rest[TRAINING_ROWS:][:OTHER_ROWS]):
            found = trained.predict(rows["file"])
            shares.append(f"{np.mean(found['novelty'] > 1):.1%}")
            misses = found["formation_energy"] - rows["formation_energy"].to_numpy()
            errors.append(f"{misses.abs().mean():.3f}")
        print(f"| {name} | {is_held_out.sum()} | {' | '.join(shares + errors)} |", flush=True)


if __name__ == "__main__":
    main()
