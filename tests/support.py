"""Inputs that several test files share."""

import gzip
import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pymatgen.core import Element, Lattice, Structure

from tfcgnn.cli import predict as predict_command
from tfcgnn.cli import train as train_command
from tfcgnn.graphs.crystal import CrystalGraph

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
AWKWARD_NAME = "gap $E_g$ / eV"
TINY = ["--width", 16, "--blocks", 1, "--edge-width", 8, "--graph-width", 16, "--batch-size", 16]


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"needs {name} from the folder of reference material beside the checkout")
    return SHARED / name


def shared_json(name):
    return json.loads(gzip.decompress(shared(name).read_bytes()))


def train(*arguments):
    return train_command.main([str(argument) for argument in arguments])


def predict(*arguments):
    return predict_command.main([str(argument) for argument in arguments])


def binary(cation, anion):
    return Structure(Lattice.cubic(3.5), [cation, anion], [[0, 0, 0], [0.5, 0.5, 0.5]])


def random_structure(seed, sites=5, elements=("Li", "O", "Fe", "Ba")):
    rng = np.random.default_rng(seed)
    lattice = np.diag(rng.uniform(3, 6, 3)) + rng.uniform(-1, 1, (3, 3))
    return Structure(lattice, list(rng.choice(elements, sites)), rng.random((sites, 3)))


def unreduced(bonded):
    """The full graph, in the form of a quotient."""
    nodes, edges = np.ones(len(bonded.sites)), np.ones(len(bonded.senders))
    return CrystalGraph(bonded.sites, nodes, bonded.senders, bonded.receivers, edges)


def write_cif_folder(folder):
    """Sixty salts, with targets that follow from their elements."""
    cations = ["Li", "Na", "K", "Rb", "Mg", "Ca", "Sr", "Ba", "Zn", "Cu"]
    rows = []
    for cation, anion in itertools.product(cations, ["F", "Cl", "Br", "I", "O", "S"]):
        binary(cation, anion).to(str(folder / f"{cation}{anion}.cif"))
        difference = Element(anion).X - Element(cation).X
        gap = 100 * Element(anion).X if len(rows) % 4 else None
        rows.append({"id": cation + anion, "energy": -difference, AWKWARD_NAME: gap})
    pd.DataFrame(rows).to_csv(folder / "targets.csv", index=False)
    return folder
