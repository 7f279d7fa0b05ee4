"""Molecules as chemists have them. Equal digests mean equal graphs, and so equal predictions."""

import ase.io
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem

import tfcgnn
from tests.support import binary
from tfcgnn.cli import inspect
from tfcgnn.data.reading import read_inputs
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.node_kind import MOLECULES
from tfcgnn.settings.resolve import resolve

NEUTRAL = ["CC(=O)Oc1ccccc1C(=O)O", "C[C@H](N)C(=O)O", "C/C=C\\CO", "C"]
AWKWARD = [
    *("[Na+].[Cl-]", "C[N+](C)(C)C.[Br-]", "[CH3]", "[He]", "[H][H]", "[2H]O", "*CC*"),
    *("C12C3C4C1C5C2C3C45", "C1C2CC3CC1CC(C2)C3", "C1CC2C3CC1C23", "O=[N+]([O-])c1ccc2[nH]ccc2c1"),
    *("C[C@H]1CC[C@@H](O)CC1", "OC[C@H]1O[C@@H](O)[C@H](O)[C@@H](O)[C@@H]1O", "C1CCCCCCCCCCC1"),
]


def recipe(**changes):
    settings = resolve({"preset": "molecules", "orders": [1, 2, 3], "cache": False, **changes})
    return GraphRecipe(settings, node_kind=MOLECULES)


def digests(inputs, **changes):
    return [*map(graph_digest, read_inputs(inputs, None, MOLECULES).all_graphs(recipe(**changes)))]


def placed(smiles):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    assert AllChem.EmbedMolecule(mol, randomSeed=1) == 0
    AllChem.MMFFOptimizeMolecule(mol)
    return mol


@given(st.sampled_from(NEUTRAL + AWKWARD), st.integers(1, 10**6), st.booleans(), st.booleans())
def test_any_smiles_of_a_molecule_gives_one_graph(smiles, seed, is_kekule, has_hydrogens):
    mol = Chem.MolFromSmiles(smiles)
    mol = Chem.AddHs(mol) if has_hydrogens else mol
    if is_kekule:
        Chem.Kekulize(mol, clearAromaticFlags=True)
    (other,) = Chem.MolToRandomSmilesVect(mol, 1, seed, kekuleSmiles=is_kekule)
    assert digests(other) == digests(mol) == digests(smiles)


def test_isomers_ions_and_radicals_differ():
    different = [
        *("C[C@H](N)O", "C[C@@H](N)O", "CC(N)O", "F/C=C/F", "F/C=C\\F", "FC=CF"),
        *("C[C@H]1CC[C@@H](O)CC1", "C[C@H]1CC[C@H](O)CC1", "[CH3]", "[CH3+]", "[CH3-]", "C"),
        *("C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1", "C1CC1.C1CC1", "C1CCCCC1"),
    ]
    assert len(set(digests(different, orders=[1]))) == len(different)


@pytest.mark.parametrize(
    "smiles", [*NEUTRAL, "C[NH3+]", "NC12CC3CC(CC(C3)C1)C2", "COP(=O)(O)OCC", "CS(C)=O"]
)
def test_files_and_objects_give_the_graph_of_the_smiles(smiles, tmp_path):
    mol, flat = placed(smiles), Chem.MolFromSmiles(smiles)
    AllChem.Compute2DCoords(flat)
    count, _, atoms = Chem.MolToXYZBlock(mol).split("\n", 2)
    charge = Chem.GetFormalCharge(mol)
    (tmp_path / "a.xyz").write_text(
        f"{count}\n{f'Charge={charge}' if charge else 'by hand'}\n{atoms}"
    )
    (tmp_path / "b.MOL").write_text(Chem.MolToMolBlock(mol), newline="\r\n")
    (tmp_path / "c.sdf").write_text(Chem.MolToMolBlock(flat, forceV3000=True) + "$$$$\n")
    numbers = [atom.GetAtomicNum() for atom in mol.GetAtoms()]
    objects = ase.Atoms(numbers, mol.GetConformer().GetPositions(), info={"charge": charge})
    assert digests([tmp_path, objects, Chem.MolToMolBlock(flat)]) == digests(smiles) * 5
    (tmp_path / "targets.csv").write_text("id,y\na,1\nb,2\nc,3\n")
    assert tfcgnn.read_data(tmp_path).node_kind == MOLECULES


def test_distances_need_coordinates_and_tell_conformers_apart():
    anti, gauche, moved = (placed("CCCC") for _ in range(3))
    for mol, angle in (anti, 180), (gauche, 60), (moved, 180):
        AllChem.SetDihedralDeg(mol.GetConformer(), 0, 1, 2, 3, angle)
    moved.GetConformer().SetPositions(moved.GetConformer().GetPositions()[:, [1, 2, 0]])
    first, other, same = digests([anti, gauche, moved], distances=True)
    assert first == same != other
    assert len(set(digests([anti, gauche]))) == 1
    with pytest.raises(tfcgnn.InputError, match="no coordinates in three dimensions"):
        digests("CCCC", distances=True)


ROWS = [("CCO", 1.5), ("c1ccccc1", -2.0), ("[Na+].[Cl-]", 0.25), ("CCO", 1.0), ("C#N", 3.0)]
BODY = "".join(f"{smiles},{value}\n" for smiles, value in ROWS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", f"smiles,y\n{BODY}"),
        ("a.csv", f"Compound,y\n{BODY}"),
        ("a.csv", BODY),
        ("a.csv", f"Solubilities of 2020\n\nSMILES;y\n{BODY.replace(',', ';')}\n"),
        ("a.txt", BODY.replace(",", " ")),
        ("a.smi", f"SMILES y\n{BODY.replace(',', ' ')}"),
    ],
)
def test_the_column_is_found_by_name_or_content(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    data = tfcgnn.read_data(tmp_path / name)
    assert [*zip(data.ids, data.table.iloc[:, 0], strict=True)] == ROWS
    assert (data.default_preset, data.problems) == ("molecules", {})


@pytest.mark.parametrize("header", ["", "smiles\n", "molecule\n"])
def test_a_bare_list_loses_no_row(header, tmp_path):
    (tmp_path / "a.txt").write_text(header + "\n".join(NEUTRAL))
    assert read_inputs(tmp_path / "a.txt").ids == NEUTRAL


def test_a_doubt_is_settled_by_the_user_and_files_come_first(tmp_path):
    pairs = pd.DataFrame({"solute_smiles": NEUTRAL, "solvent_smiles": "CCO", "grade": list("BCBC")})
    with pytest.raises(tfcgnn.InputError, match=r"solute_smiles, solvent_smiles.*--structure-col"):
        tfcgnn.read_data(pairs)
    assert tfcgnn.read_data(pairs, structure_column="Solute SMILES").ids == NEUTRAL
    binary("C", "O").to(str(tmp_path / "CO.cif"))
    (tmp_path / "CO.mol").write_text(Chem.MolToMolBlock(placed("CO")))
    (tmp_path / "a.csv").write_text("id,smiles,y\nCO,c1ccccc1,1\n")
    assert tfcgnn.read_data(tmp_path).default_preset == "cgnn"
    assert tfcgnn.read_data(tmp_path, structure_column="smiles").default_preset == "molecules"


def test_faulty_rows_are_named_with_their_lines(tmp_path, capfd):
    cells = ["CCO", "C1CC", "CN(C)(C)C", "CC O", "", "CCOé", "c1cccc1", "C" * 6000]
    (tmp_path / "a.csv").write_text("smiles,y\n" + "".join(f"{cell},1\n" for cell in cells))
    problems = tfcgnn.read_data(tmp_path / "a.csv").problems
    causes = ["no SMILES", "valence", "no SMILES", "empty", "no SMILES", "kekulize", "6,000 atoms"]
    assert list(problems) == [*range(1, 8)]
    for (row, problem), cause in zip(problems.items(), causes, strict=True):
        assert f"a.csv, line {row + 2}: " in problem
        assert cause in problem
    assert not capfd.readouterr().err


def test_an_sd_file_is_a_table(tmp_path):
    blocks = [Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)) for smiles in NEUTRAL]
    blocks[2] = blocks[2].replace("V2000", "V2000\nnonsense")
    items = [">  <logS>  (1)\n-1.5\n\n> <note>\ntwo\nlines\n\n", "", "> <logS>\n2\n\n", ""]
    records = [
        f"m{i}{block}{own}$$$$\n" for i, (block, own) in enumerate(zip(blocks, items, strict=True))
    ]
    (tmp_path / "a.sdf").write_text("".join(records))
    data = tfcgnn.read_data(tmp_path)
    assert data.ids == ["m0", "m1", "m2", "m3"]
    assert data.table["logS"].fillna(9).tolist() == [-1.5, 9, 2, 9]
    line = "".join(records[:2]).count("\n") + 1
    assert list(data.problems) == [2]
    assert f"a.sdf, line {line}: it is no MOL block" in data.problems[2]


def test_scaffolds_are_rings_with_their_linkers():
    smiles = ["Cc1ccccc1", "Oc1ccccc1Cl", "c1ccccc1Cc1ccccc1", "CCO", "CC", "C1CC"]
    table = tfcgnn.read_data(pd.DataFrame({"smiles": smiles})).with_scaffolds().table
    assert pd.factorize(table["scaffold"])[0].tolist() == [0, 0, 1, 2, 2, 3]


def test_inspection_lists_counts_and_draws(tmp_path, capsys):
    (tmp_path / "a.csv").write_text(f"smiles,y\n{BODY}")
    assert inspect.main(["CC(=O)[O-]", str(tmp_path), "--plot", str(tmp_path / "a.png")]) == 0
    shown = capsys.readouterr().out
    assert "CC(=O)[O-]: C2H3O2-" in shown
    assert "0 (single), 2 (double), 3 (single)" in shown
    assert f"5 molecules in {tmp_path}" in shown
    assert (tmp_path / "a.png").stat().st_size > 10_000


@pytest.mark.parametrize("smiles", ["[CH2]c1ccccc1", "C=C[CH2]", "C[C]=O", "[N]=O", "[CH3]"])
def test_a_radical_keeps_its_multiple_bonds_in_xyz(smiles, tmp_path):
    (tmp_path / "a.xyz").write_text(Chem.MolToXYZBlock(placed(smiles)))
    with pytest.warns(tfcgnn.InputWarning, match="odd number of electrons"):
        assert digests(tmp_path) == digests(f"{smiles}\n")


def test_the_files_of_qm9_are_read_alone_and_joined(tmp_path):
    water = (
        "3\ngdb 3\t799.5\t437.9\t282.9\t1.85\t\n"
        "O\t 2.1997*^-6\t 0.98\t 0.0\t-0.59\n"
        "H\t 0.0\t 0.02\t 0.0\t 0.29\nH\t 0.93\t 1.22\t 0.0\t 0.29\n"
        "1671.4\t3803.6\t3907.6\nO\tO\t\nInChI=1S/H2O/h1H2\tInChI=1S/H2O/h1H2\n"
    )
    (tmp_path / "a.xyz").write_text(water)
    (tmp_path / "b.xyz").write_text(2 * water)
    assert digests(tmp_path) == digests(["O", "O", "O"])


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("a.smi", "C1CC 7\nOCCO 1,2-ethane diol\n\nCC\t9\n", ["7", "1,2-ethane diol", "9"]),
        ("a.txt", "C1CC\nCCO\nCCN\nCCC\nCCS\n", ["C1CC", "CCO", "CCN", "CCC", "CCS"]),
        ("a.csv", "name,smiles\nx,C1CC\nx,CCO\n,CCN\n", ["C1CC", "CCO", "CCN"]),
        ("a.csv", "name,smiles\nstray,C1CC\nb,CCO\nc,CCN\n", ["stray", "b", "c"]),
    ],
)
def test_only_the_faulty_first_row_is_faulty(name, text, ids, tmp_path):
    (tmp_path / name).write_text(text)
    binary("C", "O").to(str(tmp_path / "stray.cif"))
    data = tfcgnn.read_data(tmp_path / name)
    assert (data.ids, list(data.problems)) == (ids, [0])


def test_smiles_beside_crystals_are_not_taken_for_the_data(tmp_path):
    ase.io.write(tmp_path / "b.extxyz", [binary("Na", "Cl").to_ase_atoms()] * 2)
    (tmp_path / "a.csv").write_text("id,smiles,y\nb.extxyz#0,CCO,1\nb#1,CCN,2\n")
    assert tfcgnn.read_data(tmp_path).default_preset == "cgnn"
    (tmp_path / "a.csv").write_text("name,cell,linker_smiles\nx,b#0,CCO\ny,b#1,CCN\n")
    with pytest.raises(tfcgnn.InputError, match="linker_smiles, cell"):
        tfcgnn.read_data(tmp_path)
    with pytest.raises(tfcgnn.InputError, match="solute, solvent_smiles"):
        tfcgnn.read_data(pd.DataFrame({"solute": NEUTRAL, "solvent_smiles": "O"}))


def test_records_are_never_mixed(tmp_path):
    first, second = (Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)) for smiles in NEUTRAL[:2])
    (tmp_path / "a.sdf").write_text(f"{first}> <Name>\nx\n\n$$$$\n\n{second}$$$$\n")
    assert read_inputs(tmp_path / "a.sdf").ids == ["a#0", "a#1"]
    assert digests(tmp_path / "a.sdf") == digests(NEUTRAL[:2])
    (tmp_path / "a.sdf").write_text(f"{first}> <y>\n1\n\n{second}> <y>\n2\n\n")
    with pytest.raises(tfcgnn.InputError, match="line 1 holds two molecules"):
        tfcgnn.read_data(tmp_path / "a.sdf")
