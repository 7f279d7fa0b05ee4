"""Trains the shipped model `materials`.

    python benchmarks/train_materials.py mp-large mp --out materials

It goes on where it was stopped. The model is in OUT/final.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from materials_data import (
    MODULI,
    OTHER_SCALES,
    PRESET,
    TARGETS,
    read_table,
    split_of,
    tested_in,
    without_extra_tasks,
    write_references,
)

import tfcgnn
from tfcgnn.graphs.crystals.crystal import Crystal

MODULI_WEIGHT = 3  # as only one row in thirteen has them
NETWORK = {
    "width": 96,
    "edge_width": 96,
    "graph_layers": 1,
    "graph_width": 256,
    "graph_activation": "silu",
}
EPOCHS, ENERGY_EPOCHS = 32, 7
LATE_WEIGHT = 3
OTHER_VOLUME = 0.1  # a tested crystal has a row this near, in 99 cases of 100


def other_polymorphs(table: pd.DataFrame, tested: dict[str, list[Crystal]]) -> list[int]:
    """The rows of those formulas that are too far in volume to be the tested crystals."""
    found = []
    for formula, rows in table[table["formula"].isin(tested)].groupby("formula")["structure"]:
        volumes = [atoms.get_volume() / len(atoms) for atoms in rows]
        theirs = [abs(np.linalg.det(one.lattice)) / len(one.sites) for one in tested[formula]]
        gaps = np.abs(np.log(np.divide.outer(volumes, theirs)))
        found += rows.index[
            (gaps > np.maximum(gaps.min(axis=0), OTHER_VOLUME)).all(axis=1)
        ].tolist()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mp_large", type=Path, help="structures.npz and targets.csv.gz")
    parser.add_argument("mp", type=Path, help="whose test rows are not trained on")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    out, table = arguments.out, read_table(arguments.mp_large)
    table["weight"] = np.where(table[MODULI[0]].notna(), MODULI_WEIGHT, 1)
    data = tfcgnn.read_data(table)
    split, tested = split_of(table, data), tested_in(arguments.mp)
    late = np.intersect1d(split["train"], other_polymorphs(table, tested))
    split["train"] = split["train"][~table["formula"][split["train"]].isin(tested)]
    shared = {"log_target": MODULI, "skip_invalid": True, "resume": True}

    every = TARGETS + OTHER_SCALES
    tfcgnn.fit(
        data,
        out=out / "all",
        target=every,
        preset=PRESET,
        epochs=EPOCHS,
        split=split,
        weights="weight",
        **NETWORK,
        **shared,
    )
    without_extra_tasks(out / "all", out / "four")

    # Then mostly the energy, which stability depends on, with enough of the rest to keep them.
    train = split["train"][table.loc[split["train"], [TARGETS[0], MODULI[0]]].notna().any(axis=1)]
    table.loc[np.setdiff1d(train, train[::4]), "band_gap"] = np.nan
    # Without these, whole formulas such as carbon would be missing. They have much to catch up on.
    train, table["weight"] = (
        np.union1d(train, late),
        np.where(table.index.isin(late), LATE_WEIGHT, 1),
    )
    tfcgnn.fit(
        table,
        out=out / "final",
        target=TARGETS,
        fine_tune=out / "four",
        split=split | {"train": train},
        epochs=ENERGY_EPOCHS,
        weights="weight",
        learning_rate=2e-3,
        weight_decay=0.06,
        intervals=True,
        **shared,
    )
    write_references(table, out / "final")


if __name__ == "__main__":
    main()
