"""The files of VASP, pw.x and LAMMPS, and what holds for every format."""

import subprocess
import sys

import ase.io
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Lattice, Structure

from tests.readers.structure_samples import (
    FILES,
    LAMMPS,
    POSCAR,
    PW_INPUT,
    PW_OUTPUT,
    PW_RELAXATION,
    VASPRUN,
    read,
)
from tests.support import ROOT, random_structure
from tfcgnn import InputError
from tfcgnn.readers.structures.formats import NotAStructureError, crystals_in

BOHR = 0.529177210
OLD_POSCAR = POSCAR.replace("K I\n1 1", "1 1")


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def assert_geometry(source, lattice, frac_coords):
    (crystal,) = crystals_in(source)
    np.testing.assert_allclose(crystal.lattice, lattice, atol=1e-6)
    np.testing.assert_allclose(crystal.frac_coords, frac_coords, atol=1e-6)


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_read_without_a_warning(saved, name):
    assert read(saved(name, FILES[name])) == (["Ga1 As1" if name == "pw.in" else "K1 I1"], [])


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_mutations_give_graphs_or_a_short_error_within_caps(tmp_path):
    command = [sys.executable, "-m", "tests.readers.mutate_structures", tmp_path, "200"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    assert done.returncode == 0, done.stderr
    counts = dict(line.split() for line in done.stdout.splitlines())
    assert counts.keys() == FILES.keys()
    assert all(0 < int(count) < 200 for count in counts.values()), counts


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        (POSCAR.replace("1.0\n", "1 2 3 scales\n"), [4.2, 8.6, 13.2]),
        (POSCAR.replace("1.0\n", "0.2D+01\n").replace("2.15", "21.5d-1"), [8.4, 8.6, 8.8]),
        (POSCAR.replace("1.0\n", f"{-8 * 4.2 * 4.3 * 4.4}\n"), [8.4, 8.6, 8.8]),
        (POSCAR.replace("4.2 0 0", "4.2 0 0 a"), [4.2, 4.3, 4.4]),
        (POSCAR.replace("0 0 0 T T F", "0.0-0.0-0.0"), [4.2, 4.3, 4.4]),
    ],
)
def test_poscar_scales_apply_to_the_cell_and_to_cartesian_positions(text, lengths):
    assert_geometry(text, np.diag(lengths), [[0, 0, 0], [0.5, 0.5, 0.5]])


@pytest.mark.parametrize(
    "text",
    [
        POSCAR.replace("K I\n1 1", "K_sv/1a\nI-\n1\n1") + "\n0 0 0\n0 0 0\n",
        OLD_POSCAR.replace("K I", "Na Cl").replace("T T F", "T T F K").replace("F F F", "F F F I"),
    ],
)
def test_poscar_species_over_several_lines_or_after_the_positions(text):
    assert read(text) == (["K1 I1"], [])


@pytest.mark.parametrize("title", ["K I", "KI", "# K4 I4", "K I relaxed"])
def test_a_poscar_title_gives_the_species_with_a_warning(title):
    formulas, (warning,) = read(OLD_POSCAR.replace("K I", title))
    assert formulas == ["K1 I1"]
    assert "(K I) are taken from its title" in warning


@pytest.mark.parametrize("title", ["K", "K I O", "KI3", "Cubic KI", "POSCAR", ""])
def test_a_poscar_title_that_does_not_fit_the_counts_gives_nothing(title):
    with pytest.raises(InputError, match="no species line"):
        crystals_in(OLD_POSCAR.replace("K I", title))


def test_a_run_gives_its_last_structure(saved):
    assert_geometry(saved("vasprun.xml", VASPRUN), np.eye(3) * 4.5, [[0] * 3, [0.5] * 3])
    cell = np.diag([1, 1, 1.25]) * 8 * BOHR
    assert_geometry(saved("a.out", PW_OUTPUT), cell, [[0] * 3, [0.5, -0.5, 0.5]])
    cell = np.diag([1.1, 1.1, 1.2]) * 8 * BOHR
    assert_geometry(saved("a.out", PW_RELAXATION), cell, [[0] * 3, [0.5, 0.5, 0.4]])


@pytest.mark.parametrize(
    ("name", "text"),
    [("vasprun.xml", VASPRUN[:-60]), ("a.out", PW_RELAXATION.partition("Begin")[0])],
)
def test_a_run_that_was_cut_short_gets_a_warning(saved, name, text):
    formulas, (warning,) = read(saved(name, text))
    assert formulas == ["K1 I1"]
    assert "did not finish" in warning


def test_pw_input_with_arithmetic():
    cell = np.array([[-1, 0, 1], [0, 1, 1], [-1, 1, 0]]) * 5.65 / 2
    assert_geometry(PW_INPUT, cell, [[0, 0, 0], [-0.25, 0.75, -0.25]])


@pytest.mark.parametrize(
    ("ibrav", "parameters", "centring"),
    [
        (1, (5, 5, 5, 90, 90, 90), []),
        (2, (5, 5, 5, 90, 90, 90), [[1, 1, 0], [1, 0, 1], [0, 1, 1]]),
        *((ibrav, (5, 5, 5, 90, 90, 90), [[1, 1, 1]]) for ibrav in (3, -3)),
        (4, (5, 5, 7, 90, 90, 120), []),
        *((ibrav, (5, 5, 5, 70, 70, 70), []) for ibrav in (5, -5)),
        (6, (5, 5, 7, 90, 90, 90), []),
        (7, (5, 5, 7, 90, 90, 90), [[1, 1, 1]]),
        (8, (5, 6, 7, 90, 90, 90), []),
        *((ibrav, (5, 6, 7, 90, 90, 90), [[1, 1, 0]]) for ibrav in (9, -9)),
        (91, (5, 6, 7, 90, 90, 90), [[0, 1, 1]]),
        (10, (5, 6, 7, 90, 90, 90), [[1, 1, 0], [1, 0, 1], [0, 1, 1]]),
        (11, (5, 6, 7, 90, 90, 90), [[1, 1, 1]]),
        (12, (5, 6, 7, 90, 90, 70), []),
        (-12, (5, 6, 7, 90, 80, 90), []),
        (13, (5, 6, 7, 90, 90, 70), [[1, 0, 1]]),
        (-13, (5, 6, 7, 90, 80, 90), [[1, 1, 0]]),
        (14, (5, 6, 7, 100, 80, 70), []),
    ],
)
def test_each_ibrav_spans_its_bravais_lattice(ibrav, parameters, centring):
    bc, ac, ab = np.cos(np.radians([100, 80, 70]))
    shape = f"ibrav={ibrav}, A=5, B=6, C=7, cosAB={ab}, cosAC={ac}, cosBC={bc}"
    (crystal,) = crystals_in(PW_INPUT.replace("ibrav = 2, A = 5.65", shape))
    points = np.array([[0, 0, 0], *centring]) / 2
    conventional = Structure(Lattice.from_parameters(*parameters), ["H"] * len(points), points)

    def distances(structure):
        return sorted(site.nn_distance for site in structure.get_neighbors(structure[0], 9.31))

    primitive = Structure(crystal.lattice, ["H"], [[0, 0, 0]])
    np.testing.assert_allclose(distances(primitive), distances(conventional), atol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.pwi", {"format": "espresso-in"}),
        ("a.in", {"format": "espresso-in", "crystal_coordinates": True}),
        ("a.lmp", {"format": "lammps-data", "masses": True}),
        ("a.data", {"format": "lammps-data", "masses": True, "atom_style": "full"}),
        ("data.a", {"format": "lammps-data", "atom_type_labels": True}),
    ],
)
def test_what_ase_writes_is_read_back(tmp_path, name, options):
    structure = random_structure(3)
    if "espresso" in options["format"]:
        options = options | {"pseudopotentials": dict.fromkeys(structure.symbol_set, "any.upf")}
    ase.io.write(tmp_path / name, structure.to_ase_atoms(), **options)
    (crystal,) = crystals_in(tmp_path / name)
    assert tuple(crystal.sites.atomic_numbers) == structure.atomic_numbers
    ours = Structure(crystal.lattice, structure.species, crystal.frac_coords)
    np.testing.assert_allclose(ours.distance_matrix, structure.distance_matrix, atol=1e-6)


@pytest.mark.parametrize(
    ("mass", "element"),
    [
        ("28", "Si"),
        ("35.5", "Cl"),
        ("208.98", "Bi"),
        ("65.409", "Zn"),
        ("40 # Ar", "Ar"),
        ("1.0 # Fe", "Fe"),
        ("12.011 # Ca", "C"),
    ],
)
def test_a_lammps_type_gets_its_element_from_its_mass_and_its_name(saved, mass, element):
    text = LAMMPS.replace("126.90447", mass).replace(" # charge", "")
    assert read(saved("a.data", text)) == ([f"K1 {element}1"], [])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("POSCAR", POSCAR.replace("1.0\n", "1 2\n"), "neither one scale nor three"),
        ("a.in", PW_INPUT.replace("nat = 2", "nat = 1"), "2 positions for 1 atoms"),
        ("a.in", PW_INPUT.replace("{alat}", "crystal_sg"), "by space group"),
        ("a.in", PW_INPUT.replace("ibrav = 2", "ibrav = 4"), "needs more of celldm"),
        ("a.in", PW_INPUT.replace("1/4", "1+exit()"), "is not a number"),
        ("a.out", PW_RELAXATION[:-40], "1 positions for 2 atoms"),
        ("a.data", LAMMPS.replace("126.90447", "14.027"), "fits no one element"),
        ("a.data", LAMMPS.replace("126.90447", "40"), "fits no one element"),
        ("a.data", LAMMPS.replace("Masses", "Pair Coeffs"), "elements are unknown"),
        ("a.data", LAMMPS.replace("2 atoms", "3 atoms"), "2 positions for 3 atoms"),
        ("a.data", LAMMPS.replace("2 atoms", "9999999999 atoms"), "1 to 100,000"),
        ("a.xyz", FILES["a.xyz"].replace("R:3", "R:999999999"), "10,000 columns"),
    ],
)
def test_a_guess_or_a_fault_is_refused(saved, name, text, cause):
    with pytest.raises(InputError, match=cause):
        crystals_in(saved(name, text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("slurm-1.out", "Done\n"),
        ("job.out", ""),
        ("iris.data", "1,2\n"),
        ("MANIFEST.in", "graft a"),
    ],
)
def test_a_file_that_only_shares_an_extension_is_told_apart(saved, name, text):
    with pytest.raises(NotAStructureError):
        crystals_in(saved(name, text))


@pytest.mark.parametrize("form", ["cif", "poscar", "json", "object", "atoms"])
def test_atoms_that_are_too_close_get_a_warning_in_every_format(form):
    structure = Structure(np.eye(3) * 5, ["Mg", "O", "O"], [[0, 0, 0.95], [0.5] * 3, [0, 0, 0.05]])
    objects = {"object": structure, "atoms": structure.to_ase_atoms()}
    _, (warning,) = read(objects[form] if form in objects else structure.to(fmt=form))
    assert "sites 0 (Mg) and 2 (O) are too close to be real: 0.50 angstrom" in warning


@pytest.mark.parametrize(
    ("species", "distance"), [("HH", 0.74), ("OH", 0.7), ("NN", 1.09), ([{"O": 0.5}] * 2, 0.3)]
)
def test_short_bonds_and_split_sites_get_no_warning(species, distance):
    assert read(Structure(np.eye(3) * 5, list(species), [[0] * 3, [distance / 5, 0, 0]]))[1] == []


@given(st.integers(0, 10**6), st.sampled_from([4, 30, 90]))
def test_too_close_agrees_with_all_distances(seed, count):
    rng = np.random.default_rng(seed)
    lattice = (np.eye(3) + rng.uniform(-0.25, 0.25, (3, 3))) * (6 * count**2) ** (1 / 3)
    structure = Structure(lattice, ["Ba"] * count, rng.uniform(-2, 2, (count, 3)))
    shortest = structure.distance_matrix[np.triu_indices(count, 1)].min()
    assert bool(read(structure)[1]) == (shortest < 1.2)
