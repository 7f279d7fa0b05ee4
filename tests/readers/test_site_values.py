import ase.io
import numpy as np
import pandas as pd
import pytest

import tfcgnn
from tests.support import binary
from tfcgnn.data.labels import Roles, labels_of
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.resolve import resolve

SALT = binary("Fe", "O") * (2, 1, 1)
VALUES = [1.5, -2, np.nan, 0]
MARKED = SALT.copy(site_properties={"magmom": [1.5, -2, None, 0]})


def labels(source, **roles):
    data = tfcgnn.read_data(source).for_features(roles.get("features"))
    return labels_of(data, GraphRecipe(resolve({"cache": False})), Roles(**roles))


def frame(structure, **cells):
    return pd.DataFrame([{"id": "a", "structure": structure, **cells}], dtype=object)


@pytest.mark.parametrize(
    "cell",
    [
        *(VALUES, np.array(VALUES), (1.5, -2, None, 0), "[1.5, -2, null, 0]", "1.5 -2 NA 0"),
        *("[ 1.5 -2.   nan\n  0. ]", "1,5; \N{MINUS SIGN}2; ; 0", "[np.float64(1.5), -2, None, 0]"),
    ],
)
def test_a_list_as_people_write_it(cell):
    found = labels(frame(SALT, magmom=cell), site_target=["MagMom"]).sites
    np.testing.assert_array_equal(found.values[:, 0], VALUES)


@pytest.mark.parametrize("form", ["object", "dict", "text", "json", "xyz", "xyz files"])
def test_the_structures_own_values(form, tmp_path):
    atoms = SALT.to_ase_atoms()
    atoms.arrays["magmom"] = np.array(VALUES)
    ase.io.write(tmp_path / "a.extxyz", atoms)
    (tmp_path / "a.json").write_text(MARKED.to_json())
    source = {
        "object": frame(MARKED),
        "dict": frame(MARKED.as_dict()),
        "text": frame(MARKED.to_json()),
        "json": pd.DataFrame({"file": [str(tmp_path / "a.json")]}),
        "xyz": tmp_path / "a.extxyz",
        "xyz files": pd.DataFrame({"file": [str(tmp_path / "a.extxyz")]}),
    }[form]
    np.testing.assert_array_equal(labels(source, site_target=["magmom"]).sites.values[:, 0], VALUES)


@pytest.mark.parametrize(
    ("cells", "roles", "cause"),
    [
        ({"m": "[1, 2]"}, {"site_target": ["m"]}, "row 0, 'm': it has 2 values, but .* 4 sites"),
        ({"m": "1,5 2,5 3,5 4"}, {"site_target": ["m"]}, "both commas and spaces"),
        ({"m": "[1, up, 2, 3]"}, {"site_target": ["m"]}, "'up' is not a usable number"),
        ({"m": [[0, 0, 1]] * 4}, {"site_target": ["m"]}, "a vector for each site"),
        ({"m": 1}, {"site_target": ["spin"]}, "is named 'spin'"),
        ({"k": 0}, {"log_target": ["k"]}, "row 0: 'k' is 0, which has no logarithm"),
        ({"k": 1, "w": -1}, {"weights": "w"}, "row 0: the weight in 'w'"),
        ({"k": 1, "g": ""}, {"group_by": "g"}, "row 0: the group in 'g' is empty"),
        ({"k": 1}, {"target": ["k"], "features": ["k"]}, "can be nothing else"),
    ],
)
def test_what_cannot_be_used_is_named(cells, roles, cause):
    with pytest.raises(tfcgnn.InputError, match=cause):
        labels(frame(SALT, **cells), **roles)


def test_a_crystal_may_stand_in_several_rows_once_there_are_features(tmp_path):
    for name in "ab":
        SALT.to(str(tmp_path / f"{name}.cif"))
    (tmp_path / "id_prop.csv").write_text("id,T,k\na,300,1\na,600,2\nb,300,3\nb,600,4\n")
    with pytest.raises(tfcgnn.InputError, match=r"duplicate.*--features"):
        labels(tmp_path, target=["k"])
    found = labels(tmp_path, features=["T"])
    assert found.values[:, 0].tolist() == [1, 2, 3, 4]
    assert found.feature_values["T"].tolist() == [300, 600, 300, 600]
