"""The example data set. README.md in this folder credits its sources."""

import json
import lzma
from pathlib import Path

import pandas as pd
from pymatgen.core import Structure

TARGET = "formation_energy_per_atom"


def load_example() -> pd.DataFrame:
    """3,938 Materials Project crystals: `id`, `structure` and `formation_energy_per_atom` in eV."""
    columns = json.loads(
        lzma.decompress(Path(__file__).with_name("faber2015.json.xz").read_bytes())
    )
    cells = zip(columns["lattice"], columns["atomic_numbers"], columns["frac_coords"], strict=True)
    structures = pd.Series([Structure(*cell) for cell in cells], dtype=object)
    return pd.DataFrame({"id": columns["id"], "structure": structures, TARGET: columns[TARGET]})
