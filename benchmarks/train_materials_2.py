"""Trains the shipped model `materials_2`, which starts from a part of `materials`.

    python benchmarks/train_materials_2.py mp-large mp --out materials_2

It goes on where it was stopped. The model is in OUT/final.
"""

import argparse
import dataclasses
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
from materials_data import (
    MODULI,
    OTHER_SCALES,
    TARGETS,
    graphs_of,
    read_table,
    split_of,
    tested_in,
    without_extra_tasks,
    write_references,
)
from pymatgen.analysis.structure_matcher import StructureMatcher
from pymatgen.core import Structure

import tfcgnn
from tfcgnn.data.dataset import DataSet
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.graphs.crystals.shells import STANDARD_SPACING
from tfcgnn.runs.stored import StoredModel, find_model
from tfcgnn.settings.resolve import resolve

ENERGY = TARGETS[0]
# A target counts in the loss once for each copy of its column.
COPIES = {ENERGY: 4, **dict.fromkeys(OTHER_SCALES, 2), **dict.fromkeys(MODULI, 3)}
SIZES = ["spacing", "shortest_bond"]
ROWS_PER_SIZE = 4
EPOCHS = 28
SHARED = {"skip_invalid": True, "resume": True, "batch_size": 128}
RENEWED = re.compile(r"(block|pool|mix)_[23]/")

Rows = dict[str, np.ndarray]


def twins_of_tested(table: pd.DataFrame, tested: dict[str, list[Crystal]]) -> list[int]:
    """The rows that match a tested crystal or, if none matches it, all those of its formula."""
    matcher, twins = StructureMatcher(primitive_cell=False), []
    for formula, rows in table[table["formula"].isin(tested)].groupby("formula")["structure"]:
        ours = [Structure.from_ase_atoms(atoms).get_primitive_structure() for atoms in rows]
        for crystal in tested[formula]:
            theirs = Structure(crystal.lattice, crystal.sites.atomic_numbers, crystal.frac_coords)
            theirs = theirs.get_primitive_structure()
            matches = [len(one) == len(theirs) and bool(matcher.fit(one, theirs)) for one in ours]
            twins += (rows[matches] if any(matches) else rows).index.tolist()
    return twins


def sizes_of(data: DataSet) -> pd.DataFrame:
    """In angstrom. The model never sees them, so they teach it how large the atoms are."""
    sizes = np.full((len(data), 2), np.nan)
    for row, graph in list(enumerate(graphs_of(data)))[::ROWS_PER_SIZE]:
        if graph:
            sizes[row] = graph.spacing[0], graph.spacing[0] * graph.lengths.min() / STANDARD_SPACING
    return pd.DataFrame(sizes, columns=SIZES)


def with_bounded_states(folder: Path) -> None:
    """`materials` with tanh in its MFCNets, and with new weights in its last two blocks.

    With SiLU, their states grew to thousands in training, and the pooling's gates saturated.
    """
    stored, random = StoredModel.read(find_model("materials")), np.random.default_rng(0)
    weights = dict(np.load(io.BytesIO(stored.weights)))
    for name in filter(RENEWED.search, weights):
        shape = weights[name].shape
        weights[name] = (random.uniform(-1, 1, shape) / np.sqrt(shape[0])).astype(np.float32)
    np.savez(content := io.BytesIO(), **weights)
    changes = {"mfc_activation": "tanh", "intervals": False}
    settings = resolve(stored.config.settings.as_dict() | changes)
    config = dataclasses.replace(stored.config, settings=settings)
    StoredModel(folder, config, content.getvalue(), None).write(folder)


def train(table: pd.DataFrame, sizes: pd.DataFrame, split: Rows, out: Path) -> None:
    copies = {f"{name}_{copy}": table[name] for name in COPIES for copy in range(1, COPIES[name])}
    every = table.assign(**copies, **sizes)
    with_bounded_states(out / "start")
    tfcgnn.fit(
        every,
        out=out / "all",
        target=[*TARGETS, *OTHER_SCALES, *copies, *SIZES],
        log_target=[name for name in every if name.startswith((*MODULI, *SIZES))],
        fine_tune=out / "start",
        split=split,
        epochs=EPOCHS,
        optimizer="muon",
        learning_rate=5e-3,
        weight_decay=0.06,
        warmup=0.03,
        **SHARED,
    )


def calibrate(table: pd.DataFrame, split: Rows, out: Path) -> None:
    """One slow epoch on the four targets alone, which gives them their intervals."""
    without_extra_tasks(out / "all", out / "four")
    tfcgnn.fit(
        table,
        out=out / "final",
        target=TARGETS,
        log_target=MODULI,
        fine_tune=out / "four",
        split=split,
        epochs=1,
        optimizer="adamw",
        learning_rate=1e-5,
        intervals=True,
        **SHARED,
    )
    write_references(table, out / "final")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mp_large", type=Path, help="structures.npz and targets.csv.gz")
    parser.add_argument("mp", type=Path, help="whose test rows are not trained on")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    table = read_table(arguments.mp_large)
    data = tfcgnn.read_data(table)
    split, sizes = split_of(table, data), sizes_of(data)
    del data  # and its graphs, which training holds again
    split["train"] = np.setdiff1d(split["train"], twins_of_tested(table, tested_in(arguments.mp)))
    train(table, sizes, split, arguments.out)
    calibrate(table, split, arguments.out)


if __name__ == "__main__":
    main()
