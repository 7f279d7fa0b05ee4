import io
import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import Descriptors
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

import tfcgnn
from tests.readers.test_molecules import placed
from tests.serving import rest
from tests.support import ROOT, binary, predict, prepare, train

CORES = ["", *(f"C1{'C' * size}1" for size in range(2, 7)), "c1ccccc1", "c1ccncc1", "c1ccoc1"]
CORES += ["C1CCOCC1", "C1CCNCC1", "c1ccsc1"]
TAILS = ["CC", "OC", "NC", "ClC", "C=C", "OCC", "N#C", "CC(=O)", "C=CC=C", "ClCC=C"]
SMILES = [tail + core for core, tail in itertools.product(CORES, TAILS)]
SMALL = {"width": 16, "node_layers": 1, "head": 16, "learning_rate": 0.04, "tensorboard": False}


@pytest.fixture(scope="module")
def table():
    mols = [*map(Chem.MolFromSmiles, SMILES)]
    return pd.DataFrame({"smiles": SMILES, "mass": [*map(Descriptors.MolWt, mols)]})


def test_from_a_csv_to_predictions_shares_and_a_server(table, tmp_path, capsys, monkeypatch):
    table.to_csv(tmp_path / "a.csv", index=False)
    out, flags = tmp_path / "run", ["--width", 16, "--node-layers", 1, "--epochs", 5]
    assert prepare(tmp_path / "a.csv", "--out", tmp_path / "data") == 0
    assert train(tmp_path / "data", "--out", out, "--group-by", "scaffold", *flags) == 0
    parts = json.loads((out / "split.json").read_text()).values()
    scaffolds = [{MurckoScaffoldSmiles(SMILES[row]) for row in rows} for rows in parts]
    assert sum(map(len, scaffolds)) == len(set.union(*scaffolds)) == len(CORES)

    capsys.readouterr()
    long = "C/C=C/" + "C" * 300 + "O"  # far outside the training rows, and too long for a file name
    assert predict(out, long, "OCC", "C1CC", "no.sdf") == 1
    printed = capsys.readouterr()
    assert "input 2: 'C1CC' is no SMILES" in printed.err
    assert "no.sdf: there is no such file" in printed.err
    found = pd.read_csv(io.StringIO(printed.out), index_col="id")["mass"]
    masses = {smiles: Descriptors.MolWt(Chem.MolFromSmiles(smiles)) for smiles in (long, "OCC")}
    assert found.to_dict() == pytest.approx(masses, rel=0.02)

    trained = tfcgnn.load(out)
    shares = trained.predict("OCCCl", explain=True, plot=tmp_path / "shares.png")
    assert shares["element"].tolist() == ["O", "C", "C", "Cl"]
    assert shares["mass_share"].idxmax() == 3
    total = shares["mass_share"].sum() + shares["mass_baseline"][0]
    assert total == pytest.approx(trained.predict("ClCCO")["mass"][0], abs=1e-3)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("urllib.request.urlopen", rest.urlopen)
    exec(re.search(r"```py\n(.*?)```", (ROOT / "docs" / "molecules.md").read_text(), re.S)[1], {})
    served = json.loads(capsys.readouterr().out)
    assert served == pytest.approx(
        [found["OCC"], trained.predict("C1=CC=CC=C1")["mass"][0]], abs=1e-3
    )
    with pytest.raises(tfcgnn.InputError, match="a Structure is not a molecule"):
        trained.predict(binary("Na", "Cl"))


def test_columns_of_0_and_1_with_blanks_are_classes(table):
    tasks = table.assign(
        chlorine=table["smiles"].str.contains("Cl").astype(float).mask(table.index % 3 == 0),
        alkene=table["smiles"].str.contains("C=C").astype(float).mask(table.index % 4 == 0),
    )
    targets = ["chlorine", "alkene"]
    trained = tfcgnn.fit(tasks, target=targets, epochs=30, ensemble=2, verbose=False, **SMALL)
    predicted = trained.predict(["ClCCCC", "CCC=CCC"])
    assert predicted[targets].to_numpy(float).tolist() == [[1, 0], [0, 1]]


def test_an_estimator_learns_from_distances():
    mols, lengths = [placed("CC") for _ in range(40)], np.linspace(1.3, 1.8, 40)
    for mol, length in zip(mols, lengths, strict=True):
        Chem.rdMolTransforms.SetBondLength(mol.GetConformer(), 0, 1, length)
    estimator = tfcgnn.Regressor(distances=True, epochs=80, **SMALL).fit(mols[::2], lengths[::2])
    assert estimator.score(mols[1::2], lengths[1::2]) > 0.9
