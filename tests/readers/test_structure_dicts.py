"""The dicts of pymatgen, JARVIS, ASE and OPTIMADE, as objects, as text and as files."""

import json

import ase.io
import numpy as np
import pytest
from ase.io.jsonio import encode

from tests.support import random_structure
from tfcgnn import InputError, InputWarning
from tfcgnn.readers.structures.formats import NotAStructureError, crystals_in, is_structure

pytestmark = pytest.mark.filterwarnings("ignore:.*too close")
STRUCTURE = random_structure(1)
ATOMS = ase.Atoms(STRUCTURE.atomic_numbers, STRUCTURE.cart_coords, cell=STRUCTURE.lattice.matrix)
CELL, SYMBOLS = STRUCTURE.lattice.matrix.tolist(), ATOMS.get_chemical_symbols()
JARVIS = {"lattice_mat": CELL, "elements": SYMBOLS}
OPTIMADE = {
    "lattice_vectors": CELL,
    "cartesian_site_positions": ATOMS.positions.tolist(),
    "species_at_sites": [f"{symbol}_a" for symbol in SYMBOLS],
    "species": [
        {"name": f"{symbol}_a", "chemical_symbols": [symbol], "concentration": [1.0]}
        for symbol in sorted(set(SYMBOLS))
    ],
}
DICTS = {
    "pymatgen": STRUCTURE.as_dict(),
    "jarvis": JARVIS | {"coords": STRUCTURE.frac_coords.tolist(), "cartesian": False},
    "cartesian jarvis": JARVIS | {"coords": ATOMS.positions.tolist(), "cartesian": True},
    "ase": json.loads(encode(ATOMS)),
    "ase in pymatgen": STRUCTURE.to_ase_atoms().as_dict(),
    "optimade": OPTIMADE,
    "optimade entry": {"id": "a", "type": "structures", "attributes": OPTIMADE},
}


def assert_is_the_structure(source, count=1):
    crystals = crystals_in(source)
    assert len(crystals) == count
    for crystal in crystals:
        np.testing.assert_allclose(crystal.lattice, CELL, atol=1e-9)
        np.testing.assert_allclose(crystal.frac_coords, STRUCTURE.frac_coords, atol=1e-9)
        assert tuple(crystal.sites.atomic_numbers) == STRUCTURE.atomic_numbers


@pytest.mark.parametrize("form", [dict, json.dumps, str])
@pytest.mark.parametrize("kind", DICTS)
def test_a_cell_of_any_kind_and_form_gives_the_crystal(kind, form):
    assert is_structure(form(DICTS[kind]))
    assert_is_the_structure(form(DICTS[kind]))


def test_numpy_values_are_taken():
    assert_is_the_structure(ATOMS.todict())
    coords = [list(row) for row in STRUCTURE.frac_coords]
    assert_is_the_structure(str(JARVIS | {"coords": coords, "cartesian": np.False_, "x": np.nan}))


@pytest.mark.parametrize("cell", [1.5, None, "NaCl", "{'a': 1}", {"sites": 4}, {"positions": [1]}])
def test_other_cells_hold_no_structure(cell):
    assert not is_structure(cell)


def test_files_with_one_structure_or_several(tmp_path):
    path, entry = tmp_path / "a.json", DICTS["optimade entry"]
    ase.io.write(path, [ATOMS] * 3)
    assert_is_the_structure(path, 3)
    for content, count in [
        ({"data": entry}, 1),
        ({"data": [entry] * 2, "meta": {}}, 2),
        ([DICTS["pymatgen"]] * 2, 2),
        ({"energy": -1.0, "structure": DICTS["pymatgen"]}, 1),
    ]:
        path.write_text(json.dumps(content))
        assert_is_the_structure(path, count)
    for other in ("[]", "7", '{"train": [0]}', '{"data": [[1, 2]]}'):
        path.write_text(other)
        with pytest.raises(NotAStructureError):
            crystals_in(path)


def test_optimade_disorder_and_missing_atoms():
    mixed = {"name": "M", "chemical_symbols": ["Fe", "vacancy"], "concentration": [0.75, 0.25]}
    content = OPTIMADE | {"species": [mixed], "species_at_sites": ["M"] * len(SYMBOLS)}
    assert crystals_in(content)[0].sites.occupancies.tolist() == [0.75] * len(SYMBOLS)
    with pytest.warns(InputWarning, match="no positions"):
        crystals_in(OPTIMADE | {"structure_features": ["implicit_atoms"]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (JARVIS | {"coords": [[0, 0, 0]] * 5}, "Cartesian"),
        (JARVIS | {"coords": [[0, 0, 0]] * 4, "cartesian": True}, "not as many positions"),
        (OPTIMADE | {"lattice_vectors": [[None] * 3] * 3}, "without a periodic cell"),
        (OPTIMADE | {"assemblies": [{"sites_in_groups": [[0], [1]]}]}, "alternatives"),
        ("{'sites': print('run')}", "cannot be read"),
    ],
)
def test_what_would_be_a_guess_is_refused(content, cause, capsys):
    with pytest.raises(InputError, match=cause):
        crystals_in(content)
    assert not capsys.readouterr().out
