"""Trains the shipped model `materials`.

    python benchmarks/train_materials.py mp-large mp --out materials

It goes on where it was stopped. The model is in OUT/final.
"""

import argparse
import collections
import dataclasses
import io
import json
from pathlib import Path

import ase
import numpy as np
import pandas as pd
from pymatgen.core import Composition

import tfcgnn
from tfcgnn.data.dataset import DataSet
from tfcgnn.data.groups import groups_of
from tfcgnn.data.splits import Rule, random_split
from tfcgnn.graphs.crystals.elements import symbol
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.structures.formats import crystals_in
from tfcgnn.runs.folder import REFERENCES
from tfcgnn.runs.stored import StoredModel
from tfcgnn.settings.resolve import resolve

PRESET = "cgnn-smooth"
MODULI = ["bulk_modulus", "shear_modulus"]
TARGETS = ["formation_energy", "band_gap", *MODULI]
OTHER_SCALES = ["formation_energy_b", "formation_energy_2019"]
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
MOST_BONDS = 1000  # the few training rows with more would take a quarter of the time


def read_table(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "targets.csv.gz", keep_default_na=False, na_values=[""])
    arrays = dict(np.load(folder / "structures.npz"))
    numbers, coordinates = (
        np.split(arrays[name], arrays["offsets"][1:-1])
        for name in ("atomic_numbers", "frac_coords")
    )
    crystals = [
        ase.Atoms(own, scaled_positions=places, cell=lattice, pbc=True)
        for own, places, lattice in zip(numbers, coordinates, arrays["lattice"], strict=True)
    ]
    return table.assign(
        structure=pd.Series(crystals, dtype=object),
        formula=[*map(reduced_formula, numbers)],
        weight=np.where(table[MODULI[0]].notna(), MODULI_WEIGHT, 1),
    )


def reduced_formula(numbers: np.ndarray) -> str:
    elements, counts = np.unique(numbers, return_counts=True)
    counts //= np.gcd.reduce(counts)
    return "".join(f"{symbol(z)}{count}" for z, count in zip(elements, counts, strict=True))


def volumes_tested_in(mp: Path) -> dict[str, list[float]]:
    """Per atom, by formula. `mp` has no ids to go by, and `mp-substituted` has the same rows."""
    volumes = collections.defaultdict(list)
    for row in json.loads((mp / "split.json").read_text())["test"]:
        (crystal,) = crystals_in(mp / f"{row}.cif")
        volume = abs(np.linalg.det(crystal.lattice)) / len(crystal.sites)
        volumes[reduced_formula(crystal.sites.atomic_numbers)].append(volume)
    return volumes


def other_polymorphs(table: pd.DataFrame, tested: dict[str, list[float]]) -> list[int]:
    """The rows of those formulas that are too far in volume to be the tested crystals."""
    found = []
    for formula, rows in table[table["formula"].isin(tested)].groupby("formula")["structure"]:
        volumes = [atoms.get_volume() / len(atoms) for atoms in rows]
        gaps = np.abs(np.log(np.divide.outer(volumes, tested[formula])))
        found += rows.index[
            (gaps > np.maximum(gaps.min(axis=0), OTHER_VOLUME)).all(axis=1)
        ].tolist()
    return found


def split_of(table: pd.DataFrame, data: DataSet) -> dict[str, np.ndarray]:
    graphs = data.graphs(GraphRecipe(resolve({"preset": PRESET}))).by_row
    bonds = np.array([len(graph.senders) if graph else 0 for graph in graphs])
    parts = random_split(bonds > 0, Rule(0, groups=groups_of(table["formula"].tolist()))).parts()
    return parts | {"train": parts["train"][bonds[parts["train"]] <= MOST_BONDS]}


def without_other_scales(run: Path, folder: Path) -> None:
    stored, kept = StoredModel.read(run), len(TARGETS)
    weights = {
        name: values[..., :kept] if name.startswith("output/") else values
        for name, values in np.load(io.BytesIO(stored.weights)).items()
    }
    np.savez(content := io.BytesIO(), **weights)
    config = dataclasses.replace(stored.config, targets=stored.config.targets[:kept])
    StoredModel(folder, config, content.getvalue(), None).write(folder)


def references_in(table: pd.DataFrame) -> pd.DataFrame:
    """The lowest energy of each compound."""
    lowest = table.groupby("formula")["formation_energy"].min().dropna().round(4)
    compositions = [*map(Composition, lowest.index)]
    names = [composition.reduced_formula for composition in compositions]
    references = pd.DataFrame({"formula": names, "formation_energy": lowest.to_numpy()})
    return references[[len(composition) > 1 for composition in compositions]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mp_large", type=Path, help="structures.npz and targets.csv.gz")
    parser.add_argument("mp", type=Path, help="whose test rows are not trained on")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    out, table = arguments.out, read_table(arguments.mp_large)
    data = tfcgnn.read_data(table)
    split, tested = split_of(table, data), volumes_tested_in(arguments.mp)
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
    without_other_scales(out / "all", out / "four")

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
    compression = {"method": "gzip", "mtime": 0}
    references_in(table).to_csv(out / "final" / REFERENCES, index=False, compression=compression)


if __name__ == "__main__":
    main()
