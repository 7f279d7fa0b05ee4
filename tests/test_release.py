"""A program written against a release keeps working, and its shipped models keep their answers."""

import json

import pandas as pd
import pytest

import tfcgnn
from tests.interface import public_interface
from tests.support import ROOT

RELEASE = ROOT / "tests" / "release_0_1_0"
SHIPPED = pd.read_csv(RELEASE / "shipped_predictions.csv", index_col="id")


def positional(parameters):
    return [name for name, form in parameters.items() if form.startswith("POSITIONAL")]


def test_names_signatures_flags_and_presets_have_only_grown():
    now = public_interface()
    for name, before in json.loads((RELEASE / "interface.json").read_text()).items():
        assert before.items() <= now[name].items(), name
        assert positional(now[name])[: len(positional(before))] == positional(before), name
        added = [form for key, form in now[name].items() if key not in before]
        assert not {"POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY"} & set(added), f"{name} needs more"


@pytest.mark.parametrize("name", SHIPPED.columns)
def test_a_shipped_model_predicts_as_it_did(name):
    inputs = [ROOT / "examples", ROOT / "tests" / "stored_runs" / "crystals.extxyz"]
    predicted = tfcgnn.load(name).predict(inputs).set_index("id").iloc[:, 0]
    assert predicted.to_dict() == pytest.approx(SHIPPED[name].to_dict(), abs=1e-5)
