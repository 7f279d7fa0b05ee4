import collections
import gzip
import json
import warnings

import ase.io
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Lattice, Molecule, Species, Structure
from pymatgen.io.cif import CifWriter

from tests.support import ROOT, binary, bonds_of, random_structure, shared
from tfcgnn import InputError, InputWarning
from tfcgnn.cli.descriptions import contents
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.readers.structures.formats import crystals_in

ROCK_SALT = (ROOT / "examples" / "NaCl.cif").read_text()
POSCAR = (ROOT / "examples" / "SrTiO3.vasp").read_text()
CELL = ROCK_SALT[: ROCK_SALT.index("loop_")].replace("F m -3 m", "P 1")


def cif(*rows, columns="label", extra=""):
    tags = [*columns.split(), "fract_x", "fract_y", "fract_z"]
    return CELL + extra + "\nloop_\n" + "\n".join([*(f"_atom_site_{tag}" for tag in tags), *rows])


def formulas(source):
    return [contents(crystal.sites) for crystal in crystals_in(source)]


def digest(source):
    (crystal,) = crystals_in(source)
    return graph_digest(bonds_of(crystal).quotient())


def test_real_files_give_their_known_results():
    folder = shared("structures")
    for name, result in pd.read_csv(folder / "INDEX.tsv", sep="\t").iloc[:, :2].to_numpy():
        if "refusal" in result:
            with pytest.warns(InputWarning, match="no species line"):
                assert formulas(folder / name) == [result.split(",")[0]]
            continue
        with warnings.catch_warnings(record=True, action="always") as caught:
            crystals = crystals_in(folder / name)
        causes = ["hydrogen"] * ("warning" in result)
        causes += ["0.39 angstrom apart"] * (name == "CONTCAR_v5_selective_slab")
        assert len(caught) == len(causes), name
        assert all(cause in str(w.message) for cause, w in zip(causes, caught, strict=True)), name
        assert len(crystals) == {"two": 2, "three": 3}.get(result.split()[0], 1), name
        terms = {word.strip(",") for word in result.split() if word.strip(",")[-1].isdigit()}
        for crystal in crystals:
            assert not terms or set(contents(crystal.sites).split()) == terms, name
            assert len(bonds_of(crystal).quotient().senders)


@pytest.mark.filterwarnings("ignore:.*too close")
@pytest.mark.parametrize(
    "name", ["a.cif", "POSCAR", "b.CONTCAR", "a.vasp", "a.xyz", "a.in", "a.json"]
)
def test_every_format_gives_the_same_graph(tmp_path, name):
    structure, path = random_structure(4).get_sorted_structure(), tmp_path / name
    if name.endswith((".xyz", ".in")):
        with warnings.catch_warnings(action="ignore"):
            ase.io.write(path, structure.to_ase_atoms(), "aims" if name == "a.in" else "extxyz")
    else:
        path.write_text(structure.to(fmt={"a.cif": "cif", "a.json": "json"}.get(name, "poscar")))
    windows = tmp_path / f"{name.upper()}.gz"
    windows.write_bytes(gzip.compress(path.read_text().replace("\n", "\r\n").encode("utf-8-sig")))
    assert digest(path) == digest(windows) == digest(structure) == digest(structure.to_ase_atoms())


@given(st.integers(1, 230), st.integers(0, 100))
def test_symmetry_is_expanded_as_pymatgen_does_it(group, seed):
    rng = np.random.default_rng(seed)
    lattice = Lattice.hexagonal(9, 14) if 143 <= group <= 194 else Lattice.cubic(14)
    coordinates = [[0, 0, 0], rng.uniform(0, 0.01, 3) + np.array([0.07, 0.19, 0.36])]
    structure = Structure.from_spacegroup(
        group, lattice, [{"Fe": 0.5, "Ni": 0.5}, "O"], coordinates
    )
    text = str(CifWriter(structure, symprec=1e-3))
    (ours,), theirs = crystals_in(text), Structure.from_str(text, "cif")
    distances = theirs.lattice.get_all_distances(ours.frac_coords, theirs.frac_coords)
    assert sorted(distances.argmin(axis=1)) == list(range(len(theirs)))
    assert distances.min(axis=1).max() < 1e-5
    assert set(contents(ours.sites).split()) == set(theirs.formula.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ROCK_SALT, ["Na4 Cl4"]),
        (ROCK_SALT.upper().replace("F M -3 M", "F m -3 m"), ["Na4 Cl4"]),
        (ROCK_SALT.replace("_cell_", "_cell.").replace("_site_", "_site."), ["Na4 Cl4"]),
        ("data_global\n_journal_year 1\n" + ROCK_SALT * 2, ["Na4 Cl4", "Na4 Cl4"]),
        (cif("D1 0 0 0", "Ow1 .5 0 0", "Fe2a 0 .5(1) 0", "ZN 0 0 .5"), ["H1 O1 Fe1 Zn1"]),
        (cif("CO1 0 0 0", extra="_chemical_formula_sum Co"), ["Co1"]),
        (cif("A CO3+ ? 0 0 0", "B O2- 0 .5 0 0", columns="label type_symbol occupancy"), ["Co1"]),
        (cif("Fe .5 0 0 0", "Ni .5 0 0 0", columns="label occupancy"), ["Fe0.5 Ni0.5"]),
        (POSCAR.replace("Cubic strontium titanate", ""), ["Sr1 Ti1 O3"]),
        (POSCAR.replace("Sr Ti O", "Sr_sv Ti_pv/5f3c O"), ["Sr1 Ti1 O3"]),
    ],
)
def test_unusual_but_clear_files(text, expected):
    assert formulas(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((cif(f"{label} 0 0 0"), f"'{label}'") for label in ("H2O", "NO3", "Ph1")),
        (cif("A NO3- 0 0 0", columns="label type_symbol"), "molecule or a group"),
        (cif("HO1 0 0 0"), "could mean Ho or H"),
        (cif("Fe 1.5 0 0 0", columns="label occupancy"), "total occupancy of 1.5"),
        (cif("Fe1 0 0 0", "Ni2 1 0 0"), "'Fe1' and 'Ni2' overlap"),
        (cif("Fe1 0 ? 0"), "a coordinate of 'Fe1'"),
        (cif("Fe1 0 0 0", extra="_symmetry_equiv_pos_as_xyz 'x,x,z'"), "not a symmetry operation"),
        (ROCK_SALT.replace("F m -3 m", "Q 9"), "space group 'Q 9' is not known"),
        (ROCK_SALT.replace(" 90", " 120"), "flat"),
        (ROCK_SALT.replace("_cell_length_b 5.64", ""), "_cell_length_b is missing"),
        (ROCK_SALT[:-9], "cannot be read as CIF"),
        (POSCAR.replace("Sr Ti O\n", ""), "no species line"),
        (POSCAR.replace("1 1 3", "1 1 4"), "cannot be read as POSCAR"),
        (POSCAR.replace("1 1 3", "1 1 2"), "more positions than"),
        (POSCAR.replace("1 1 3", "1 1"), "3 species but 2 counts"),
        (POSCAR.replace("1 1 3", "1 1 3000000000"), "1 to 100,000"),
        (POSCAR.replace("Sr Ti", "X Ti"), "not an element"),
    ],
)
def test_a_guess_or_a_fault_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        crystals_in(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (cif("N 4 0 0 0", columns="label attached_hydrogens"), "hydrogen"),
        (cif("O1 0 0 0", extra="_chemical_formula_sum 'H2 O'"), "hydrogen in its formula"),
        (cif("O1 0 0 0", "Li1 ? ? ?"), "Li1"),
    ],
)
def test_atoms_that_the_file_leaves_out_get_a_warning(text, cause):
    with pytest.warns(InputWarning, match=cause):
        assert len(crystals_in(text)[0].sites) == 1


def test_a_molecule_is_refused(tmp_path):
    (tmp_path / "h2.xyz").write_text("2\n\nH 0 0 0\nH 0 0 0.7\n")
    for source in (tmp_path / "h2.xyz", Molecule(["He"], [[0, 0, 0]])):
        with pytest.raises(InputError, match="molecule without a periodic cell"):
            crystals_in(source)


def test_oxidation_states_spins_and_isotopes_are_dropped():
    charged = binary({Species("Fe", 2, spin=4): 0.5, Species("Fe", 3): 0.5}, "D")
    assert digest(charged) == digest(charged.as_dict()) == digest(binary("Fe", "H"))


def test_disorder_survives_ase(tmp_path):
    structure = binary({"Fe": 0.75, "Ni": 0.25}, "O")
    structure.to(str(tmp_path / "mixed.cif"))
    assert collections.Counter(formulas(ase.io.read(tmp_path / "mixed.cif"))[0].split()) == {
        "Fe0.75": 1,
        "Ni0.25": 1,
        "O1": 1,
    }


def test_json_imports_nothing_that_it_names(tmp_path, monkeypatch):
    (tmp_path / "named_in_json.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    content = binary("Na", "Cl").as_dict()
    content["sites"][0]["properties"] = {"x": {"@module": "named_in_json", "@class": "X"}}
    assert formulas(json.dumps(content)) == ["Na1 Cl1"]
