"""CIFs as the databases and the programs write them."""

import itertools

import gemmi
import numpy as np
import pytest
import spglib
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Lattice, SymmOp

from tests.readers.structure_samples import cif, operations, read
from tfcgnn import InputError
from tfcgnn.readers.structures.formats import crystals_in

TYPED = "label type_symbol"
SPINEL = ("Zn .125 .125 .125", "Ga .5 .5 .5", "O .261 .261 .261")
ANTIMONY = ((4.51,) * 3 + (57.1,) * 3, "Sb .233 .233 .233")
BRUCITE = (3.15, 3.15, 4.77, 90, 90, 120)
MONOCLINIC = (5.1, 6.2, 7.3, 90, 100, 90)
INVERSION = operations("x,y,z", "-x,-y,-z")
PYMATGEN_FORMULA = """_chemical_formula_structural Fe
_chemical_formula_sum Fe2
_cell_formula_units_Z 2"""
IRON = cif(2.87, "Fe 0 0 0", group="I m -3 m")


def tin(site="Sn .125 .125 .125", **items):
    return cif(6.49, site, **{"group": "F d -3 m"} | items)


def pair(*rows, **items):
    return cif(4.3, *rows, group="P m -3 m", **items)


def assert_read_back(hall_number, seed):
    """In one of spglib's 530 settings, by its operations and by each kind of symbol."""
    rng, group = np.random.default_rng(seed), spglib.get_spacegroup_type(hall_number)
    symmetry = spglib.get_symmetry_from_database(hall_number)
    rotations, shifts = symmetry["rotations"], symmetry["translations"]
    # Large, so that no two copies of the random site merge.
    vectors = 900 * (np.diag([1, 1.3, 1.7]) + rng.uniform(0.1, 0.2, (3, 3)))
    metric = (rotations.transpose(0, 2, 1) @ vectors @ vectors.T @ rotations).mean(axis=0)
    cell = Lattice(np.linalg.cholesky(metric)).parameters
    general = rng.random(3)
    expected = np.concatenate([rotations @ general + shifts, np.unique(shifts % 1, axis=0)])
    triplets = [
        f"'{SymmOp.from_rotation_and_translation(*step).as_xyz_str()}'"
        for step in zip(rotations, shifts, strict=True)
    ]
    choice = group.choice[:1] if group.choice[:1] in ("1", "2") else None
    full = group.international_full
    ways = [
        {"extra": operations(*triplets)},
        {"hall": group.hall_symbol.replace("=", '"')},
        {"group": gemmi.find_spacegroup_by_ops(gemmi.symops_from_hall(group.hall_symbol)).xhm()},
    ]
    if "e" not in full:  # such a symbol stands for two settings
        ways.append({"group": full, "code": choice})
    for way in ways:
        (crystal,) = crystals_in(cif(cell, "O {} {} {}".format(*general), "Fe 0 0 0", **way))
        assert len(crystal.sites) == len(expected), (full, way)
        steps = crystal.frac_coords[:, None] - expected
        apart = np.abs(steps - steps.round()).max(axis=2)
        assert apart.min(axis=0).max() < 1e-6, (full, way)
        is_oxygen = apart.argmin(axis=1) < len(shifts)
        assert (crystal.sites.atomic_numbers == np.where(is_oxygen, 8, 26)).all()


@pytest.mark.filterwarnings("error::tfcgnn.InputWarning", "ignore:.*too close")
def test_a_crystal_in_each_setting_is_read_back_with_and_without_operations():
    for hall_number in range(1, 531):
        assert_read_back(hall_number, seed=hall_number)


@pytest.mark.filterwarnings("error::tfcgnn.InputWarning", "ignore:.*too close")
@given(st.integers(1, 530), st.integers(0, 2**32))
def test_any_cell_and_site_are_read_back(hall_number, seed):
    assert_read_back(hall_number, seed)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((cif(*ANTIMONY, group=name), "Sb2") for name in ("R -3 m", "R-3mR", "R -3 2/m :R")),
        (cif(*ANTIMONY, number=166), "Sb2"),
        (cif(*ANTIMONY, group="R -3 m", hall='-R 3 2"'), "Sb2"),
        (cif((4.31, 4.31, 11.27, 90, 90, 120), "Sb 0 0 .233", group="R -3 m"), "Sb6"),
        (tin(hall="-F 4vw 2vw 3"), "Sn8"),
        (tin(code=2), "Sn8"),
        (tin(group=None, number=227, code=2), "Sn8"),
        (tin(formula="Sn", z=8), "Sn8"),
        (tin(formula="Sn", z=16), "Sn16"),
        (tin("Sn .8a .125 .125 .125", columns="label Wyckoff_symbol"), "Sn8"),
        *(
            (tin(group=f"F d -3 m{end}"), "Sn8")
            for end in (":2", " Z", " O2", " (origin choice 2)")
        ),
        *((tin("Sn 0 0 0", group=name), "Sn8") for name in ("F d -3 m :1", "Fd3m S")),
        (cif(8.33, *SPINEL, group="Fd-3m"), "Zn8 Ga16 O32"),
        *(
            (cif(MONOCLINIC, "Hf .27 .04 .21", group=name), "Hf4")
            for name in ("P 21/c", "P2_1/n", "P2(1)/a", "P 1 21/C 1", "P21/c (No. 14)", "14")
        ),
        (cif((5.1, 6.2, 7.3, 90, 90, 100), "Hf .27 .04 .21", group="P 21/b"), "Hf4"),
        (cif((4.7, 4.7, 3.2), "Sn 0 0 0", "O .31 .31 0", hall="-P 4n 2n"), "Sn2 O4"),
        (IRON.replace("loop_", operations("?") + "\nloop_"), "Fe2"),
        (cif(9.0, "Fe .1 .2 .3", extra=operations("x, y, z", "-x, -y, -z")), "Fe2"),
        (cif(15.0, "Fe 0 0 0", extra=operations(*(f"x+{i}/5,y,z" for i in range(5)))), "Fe5"),
        # Copies that are listed too
        (cif(6.0, "Br1 0 0 .19", "Br1A 0 0 -.19", extra=INVERSION), "Br2"),
        (cif(2.87, "Fe1 0 0 0", "Fe2 .5 .5 .5", "Fe3 1 0 0", group="I m -3 m"), "Fe2"),
        (
            cif(
                6.0,
                *("Br 1 0 0 .19", "Br 1 0 0 -.19", "K .3 .5 .5 .2", "K .3 .5 .5 .8"),
                columns="label occupancy",
                extra=INVERSION,
            ),
            "Br2 K0.6",
        ),
        (cif(6.0, "K .5 0 0 .2", "K .5 0 0 .8", columns="label occupancy", extra=INVERSION), "K2"),
        # Numbers and labels
        (pair("Rb . . .", "I .5 .5 .5"), "Rb1 I1"),
        (pair("Re . . .", "O .5 . .", formula="O3 Re"), "Re1 O3"),
        (pair("Rb 0 0 0", "I 1/2 \N{MINUS SIGN}0.5(1 5E-1"), "Rb1 I1"),
        (pair("SrA .5 .5 .5", "Fe3+B 0 0 0", "Oa .5 0 0"), "Sr1 Fe1 O3"),
        (pair("KA .5 .5 .5", "Nbm 0 0 0", "Os1 .5 0 0", formula="K Nb O3"), "K1 Nb1 O3"),
        (pair("CL1 0 0 0", "C1 .5 .5 .5", formula="C Cl"), "Cl1 C1"),
        (pair("SB1 0 0 0", "Pb .5 .5 .5", formula="Pb S"), "S1 Pb1"),
        (pair("Li 0 0 0", "T1 .5 .5 .5", formula="Li T"), "Li1 H1"),
        (pair("T '0.75(2)Cr + 0.25V' 0 0 0", columns=TYPED), "Cr0.75 V0.25"),
        (pair("M '0.5Cr + 0.5V' .8 0 0 0", columns=f"{TYPED} occupancy"), "Cr0.4 V0.4"),
        # Formulas
        (pair("Rb 0 0 0", "I .5 .5 .5", formula="I RB", z=1), "Rb1 I1"),
        (pair("Al 0 0 0", "O .5 0 0", "H .5 .5 0", formula="Al (O H)3"), "Al1 O3 H3"),
        (pair("Rb 0 0 0", "I .5 .5 .5", formula="Rb1-x I3", z="?"), "Rb1 I1"),
        (IRON.replace("loop_", f"{PYMATGEN_FORMULA}\nloop_"), "Fe2"),
        # Syntax
        (IRON.replace("loop_", "_note\n;\ndata_reduction\nloop_\n;\nloop_"), "Fe2"),
        (IRON.replace("loop_", "loop_\n_citation_id\n_citation_year\na 1 b\nloop_"), "Fe2"),
        (
            IRON.replace("loop_", "_title 'it's open\n_author Jos\xe9 N\n_x\n;\ndata_\n;\nloop_"),
            "Fe2",
        ),
        (IRON.replace("'I m -3 m'", "I m -3 m"), "Fe2"),
        (IRON.replace("data_sample", ""), "Fe2"),
        (IRON.replace("data_sample", "Downloaded today\ndata_two words"), "Fe2"),
        (IRON + cif(2.48, "? ? ? ?", group=""), "Fe2"),
    ],
)
def test_a_clear_file_is_read_without_a_warning(text, expected):
    assert read(text) == ([expected], [])


@pytest.mark.parametrize(
    ("text", "expected", "cause"),
    [
        (tin(), "Sn8", "nothing in it decides between the settings F d -3 m:1 and F d -3 m:2"),
        (tin("Sn 0 0 0"), "Sn8", "It is read in F d -3 m:1"),
        (cif(MONOCLINIC, "Hf .27 .04 .21", group="P 21/n", hall="-P 2ybc"), "Hf4", "decides"),
        (cif(2.87, "Fe 0 0 0", group="?"), "Fe1", "left blank"),
        (cif(5.0, "Cl 0 0 .2", "Cl 0 0 .8", formula="Cl2", z=2), "Cl2", "but its Z is 2"),
        (tin(code=1, formula="Sn", z=8), "Sn16", "16 formula units, but its Z is 8"),
        (cif(2.87, "Fe 0 0 0", formula="Fe", z=2), "Fe1", "1 formula units, but its Z is 2"),
        (IRON.replace("loop_", operations("x,y,z") + "\nloop_"), "Fe1", "only 1 of the 96"),
        (cif((5, 6, 7), "Fe .1 .4 0", extra=operations("x,y,z", "y,x,z")), "Fe2", "shape"),
        (pair("Re 0 0 0", "O .5 0 0", formula="O Re", z=1), "Re1 O3", "too much O"),
        (pair("Re 0 0 0", "O .5 0 0", "W1 .5 .5 .5", formula="O3 Re"), "Re1 O3 W1", "too much W"),
        (pair("Li 0 0 0", "H .5 0 0", formula="H Li"), "Li1 H3", "too much H"),
        (pair("Re 0 0 0", "O .5 0 0", formula="Na O3 Re"), "Re1 O3", "the Na in its formula"),
        *(
            (
                cif(BRUCITE, "Mg 0 0 0", f"{label} .3333 .6667 .22", group="P-3m1"),
                "Mg1 O2",
                "hydrogen",
            )
            for label in ("O-H", "O-H2", "OH1", "Wat1", "WatX")
        ),
        (pair("N1 NH4 0 0 0", "Cl Cl .5 .5 .5", columns=TYPED), "N1 Cl1", "hydrogen"),
        (pair("Cl .5 .5 .5", "H1 . . ."), "Cl1", "no positions for the sites H1"),
        (pair("Cl 0 0 0", "Li1 . . ."), "Cl1", "no positions for the sites Li1"),
        (cif(4.0, "Na 0 0 0", "F 0 0 .1"), "Na1 F1", "too close"),
        (IRON + IRON.replace("sample", "cut")[:-4], "Fe2", "block 'cut' is left out"),
        (IRON.replace("2.87", "?", 1) + IRON, "Fe2", "is left out, and not counted"),
    ],
)
def test_a_doubtful_file_is_read_with_one_warning(text, expected, cause):
    formulas, (warning,) = read(text)
    assert formulas == [expected]
    assert cause in warning


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pair("T1 0 0 0", "O1 .5 0 0"), "'T1' names a kind of site"),
        (pair("A T 0 0 0", columns=TYPED, formula="H O2 Si"), "'T' names a kind of site"),
        (pair("Si/Al 0 0 0"), "several elements without their shares"),
        *((pair(f"{label} 0 0 0"), "not an element") for label in ("M1", "Centre", "Q1", "KA")),
        (pair("Cg1 0 0 0", formula="C"), "molecule or a group"),
        (cif(*ANTIMONY, group="R -3 m :H"), "does not have the shape"),
        (cif(*ANTIMONY, group="F m -3 m"), "does not have the shape"),
        (cif(4.0, "Fe 0 0 0", group="P m -3 m :2", number=221), "is not known"),
        (cif(4.0, "Fe 0 0 0", hall="P 2 (x/24,y/24,z/24)"), "is not known"),
        (IRON + pair("Cu 0 0 0").removeprefix("data_sample"), "twice"),
        (cif(9.0, "Fe 0 0 0", extra=operations(*["x,y,z"] * 20_001)), "more than 20,000"),
        (IRON + "_x 1\n" * 1_000_001, "more than 1,000,000 lines"),
    ],
    ids=lambda value: value[:40],
)
def test_a_guess_or_a_fault_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        crystals_in(text)


@pytest.mark.parametrize("kind", [None, "Cartn", "fract"])
def test_cartesian_sites_follow_the_files_matrix_or_the_usual_axes(kind):
    cell, fractions = (5, 6, 7, 80, 95, 105), [0.1, 0.2, 0.7]
    vectors = Lattice.from_parameters(*cell, vesta=kind is None).matrix
    matrix = vectors.T if kind == "Cartn" else np.linalg.inv(vectors.T)
    items = [
        f"_atom_sites_{kind}_tran_matrix_{i + 1}{j + 1} {matrix[i, j]}"
        for i, j in itertools.product(range(3), repeat=2)
    ]
    row = "Fe {} {} {}".format(*fractions @ vectors)
    (crystal,) = crystals_in(cif(cell, row, axes="Cartn", extra="\n".join(items * bool(kind))))
    np.testing.assert_allclose(crystal.frac_coords, [fractions], atol=1e-9)
