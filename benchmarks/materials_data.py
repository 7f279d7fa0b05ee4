"""The data of the shipped `materials` models, and what their two training scripts share."""

import collections
import dataclasses
import io
import json
from pathlib import Path

import ase
import numpy as np
import pandas as pd
from pymatgen.core import Composition

from tfcgnn.data.dataset import DataSet
from tfcgnn.data.groups import groups_of
from tfcgnn.data.splits import Rule, random_split
from tfcgnn.graphs.crystals.crystal import Crystal, CrystalGraph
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
        structure=pd.Series(crystals, dtype=object), formula=[*map(reduced_formula, numbers)]
    )


def reduced_formula(numbers: np.ndarray) -> str:
    elements, counts = np.unique(numbers, return_counts=True)
    counts //= np.gcd.reduce(counts)
    return "".join(f"{symbol(z)}{count}" for z, count in zip(elements, counts, strict=True))


def tested_in(mp: Path) -> dict[str, list[Crystal]]:
    """By formula. `mp` has no ids to go by, and `mp-substituted` has the same rows."""
    crystals = collections.defaultdict(list)
    for row in json.loads((mp / "split.json").read_text())["test"]:
        (crystal,) = crystals_in(mp / f"{row}.cif")
        crystals[reduced_formula(crystal.sites.atomic_numbers)].append(crystal)
    return crystals


def graphs_of(data: DataSet) -> list[CrystalGraph | None]:
    return data.graphs(GraphRecipe(resolve({"preset": PRESET}))).by_row


def split_of(table: pd.DataFrame, data: DataSet) -> dict[str, np.ndarray]:
    bonds = np.array([len(graph.senders) if graph else 0 for graph in graphs_of(data)])
    parts = random_split(bonds > 0, Rule(0, groups=groups_of(table["formula"].tolist()))).parts()
    return parts | {"train": parts["train"][bonds[parts["train"]] <= MOST_BONDS]}


def without_extra_tasks(run: Path, folder: Path) -> None:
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


def write_references(table: pd.DataFrame, run: Path) -> None:
    compression = {"method": "gzip", "mtime": 0}
    references_in(table).to_csv(run / REFERENCES, index=False, compression=compression)
