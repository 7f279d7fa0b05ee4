import dataclasses
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Element
from scipy.optimize import linprog

import tfcgnn
from tfcgnn.graphs.crystals.crystal import CrystalGraph, Sites
from tfcgnn.readers.tables.references import read_references
from tfcgnn.runs.hull import Hull
from tfcgnn.runs.stored import StoredModel, find_model

ELEMENTS = ["Li", "O", "Fe", "P"]
AMOUNTS = st.lists(st.integers(0, 3), min_size=4, max_size=4).filter(any)
TABLE = "formula,formation_energy\nLi2O,-2.0\nLi4O2,-1.9\nFeO,-1.5\nFe2(PO4)3,-2.25\nFe,0\n"


def graph_of(amounts):
    numbers = [Element(name).Z for name, count in zip(ELEMENTS, amounts, strict=True) if count]
    return CrystalGraph(
        Sites.ordered(numbers), np.array([*filter(None, amounts)]), *[np.zeros(0)] * 3
    )


def references_in(text, folder):
    (folder / "references.csv").write_text(text)
    return read_references(folder / "references.csv", "utf-8", "formation_energy")


@given(st.lists(st.tuples(AMOUNTS, st.integers(-300, 50)), min_size=1, max_size=12), AMOUNTS)
def test_the_hull_is_the_lowest_mixture(known, amounts):
    known = [(own, energy / 100 * (np.count_nonzero(own) > 1)) for own, energy in known]
    formulas = [
        "".join(f"{e}{n}" for e, n in zip(ELEMENTS, own, strict=True) if n) for own, _ in known
    ]
    energies = [energy for _, energy in known]
    table = pd.DataFrame({"formula": formulas, "e_form": energies})
    found = Hull("e", read_references(table, "utf-8", "e")).columns("a", [graph_of(amounts)], [-1])
    shares = np.array([*(np.divide(own, sum(own)) for own, _ in known), *np.eye(4)])
    lowest = linprog([*energies, 0, 0, 0, 0], A_eq=shares.T, b_eq=np.divide(amounts, sum(amounts)))
    assert found["e_above_hull"][0] == pytest.approx(-1 - lowest.fun, abs=1e-5)


def test_phases_are_named_and_thin_systems_reported(tmp_path):
    hull = Hull("e", references_in(TABLE, tmp_path))
    found = hull.columns("ab", [graph_of([2, 1, 0, 0]), graph_of([2, 3, 2, 0])], [-2.1, -1.5])
    assert found["decomposes_to"].tolist() == ["Li2O", "FeO + Li2O"]
    assert found["e_above_hull"].tolist() == pytest.approx([-0.1, 12 / 7 - 1.5])
    with pytest.warns(tfcgnn.InputWarning, match=r"thin for b \(only binary compounds\)\."):
        hull.warn()


@pytest.mark.parametrize(
    "text",
    [
        TABLE.partition("\n")[2],
        "From our paper\n\n" + TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace("formula,formation_energy", "Phase,Formation Energy (eV/atom)"),
    ],
)
def test_a_table_as_people_save_it(text, tmp_path):
    assert references_in(text, tmp_path) == references_in(TABLE, tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Fe,0", "Fe,-8.3", "line 6: Fe has .* in eV per atom, with the elements at 0"),
        ("-1.5", "-272", "line 4: FeO has .* in eV per atom"),
        ("FeO", "feo", "line 4: 'feo' is no formula"),
        ("FeO", "XyO", "line 4: 'XyO' is no formula"),
        ("formation_energy", "energy_above_hull", "name the column with the formation energies"),
    ],
)
def test_a_table_that_would_mislead_is_refused(old, new, message, tmp_path):
    with pytest.raises(tfcgnn.InputError, match=message):
        references_in(TABLE.replace(old, new), tmp_path)


def test_a_phase_without_an_energy_is_not_dropped_in_silence(tmp_path):
    with pytest.warns(tfcgnn.InputWarning, match="built without LiO"):
        assert references_in(f"{TABLE}LiO,\n", tmp_path) == references_in(TABLE, tmp_path)


def test_energy_scales_are_never_mixed_in_silence(tmp_path):
    references_in(TABLE, tmp_path)
    older, own = StoredModel.read(find_model("formation_energy")), tmp_path / "references.csv"
    with pytest.raises(tfcgnn.InputError, match="no reference energies come with this model"):
        Hull.for_model(older, True)
    with pytest.warns(tfcgnn.InputWarning, match="nothing shows whether"):
        Hull.for_model(older, own)
    with pytest.raises(tfcgnn.InputError, match="This model has band_gap"):
        Hull.for_model(StoredModel.read(find_model("band_gap")), own)

    model, table = dataclasses.replace(older, references=own), pd.read_csv(own)
    with warnings.catch_warnings(action="error"):
        Hull.for_model(model, table)
    table["formation_energy"] += 0.025
    with pytest.warns(tfcgnn.InputWarning, match="another scale.* 0.025 eV/atom apart on 3"):
        Hull.for_model(model, table)


def test_only_a_formation_energy_per_atom_is_taken():
    def taken(**columns):
        found = read_references(
            pd.DataFrame({"formula": ["NaCl"], **columns}), "", "formation_energy"
        )
        return next(iter(found.values()))[0]

    assert taken(formation_energy=-4.2, formation_energy_per_atom=-2.1) == -2.1
    assert taken(e_form=-2.1, deformation_energy=-1, vacancy_formation_energy=-1, E_F=-1) == -2.1
    with pytest.raises(tfcgnn.InputError, match="no other like it"):
        taken(e_form=-2.1, e_form_uncorrected=-1.8, energy_per_atom=-3.4)
