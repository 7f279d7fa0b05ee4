import json

import numpy as np
import pandas as pd
import pytest

import tfcgnn
from tests.support import AWKWARD_NAME, binary, train, write_tu_folder

pytestmark = pytest.mark.usefixtures("no_export")
STILL = ["--epochs", 1, "--learning-rate", 1e-12]


@pytest.fixture(scope="module")
def new_data(tmp_path_factory):
    """Its cations come before, between and after those that the run knows."""
    folder, rows = tmp_path_factory.mktemp("new"), []
    for size, cation in enumerate(["H", "Na", "Al", "Ag", "Cs", "Pb"]):
        for anion in ("F", "Cl", "O"):
            binary(cation, anion).to(str(folder / f"{cation}{anion}.cif"))
            rows.append({"id": cation + anion, "size": size, "energy": -size, AWKWARD_NAME: size})
    pd.DataFrame(rows).to_csv(folder / "targets.csv", index=False)
    return folder


@pytest.mark.filterwarnings("ignore::tfcgnn.InputWarning")
def test_it_starts_as_the_trained_model_with_new_elements_too(run, new_data, tmp_path):
    flags = ["--fine-tune", run, "--target", "energy", AWKWARD_NAME, "--ensemble", 2]
    assert train(new_data, "--out", tmp_path, *flags, *STILL) == 0
    salts = [binary("Ba", "I"), binary("Ag", "Cl"), binary("H", "F")]
    before, after = (tfcgnn.load(folder).predict(salts) for folder in (run, tmp_path))
    pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-5)
    assert {1, 47, 56} < set(
        json.loads((tmp_path / "config.json").read_text())["vocabulary"]["labels"]
    )


def test_a_frozen_body_stays_while_a_new_target_is_learned_and_resumed(run, new_data, tmp_path):
    flags = ["--fine-tune", run, "--target", "size", "--freeze-body", "--epochs", 5]
    assert train(new_data, "--out", tmp_path, *flags) == 0
    assert train(new_data, "--out", tmp_path, "--resume", "--epochs", 30) == 0
    old, new = (np.load(folder / "weights.npz") for folder in (run, tmp_path))
    for name in set(old) - {"embedding/kernel"}:
        assert np.array_equal(old[name], new[name]) != name.startswith(("graph_net", "output"))
    losses = pd.read_csv(tmp_path / "history.csv")["loss"]
    assert len(losses) == 30
    assert losses.iloc[-1] < 0.8 * losses[0]


def test_a_kgnn_is_fine_tuned_from_classes_to_a_quantity(tmp_path):
    networks = write_tu_folder(tmp_path / "data")
    model = ["--preset", "1-2-gnn", "--node-layers", 1, "--set-layers", 0, "--epochs", 2]
    assert train(tmp_path / "data", "--out", tmp_path / "old", *model) == 0
    flags = ["--fine-tune", tmp_path / "old", "--target", "attribute_1", *STILL]
    assert train(tmp_path / "data", "--out", tmp_path / "new", *flags) == 0
    old, new = (tfcgnn.load(tmp_path / name).embeddings(networks) for name in ("old", "new"))
    np.testing.assert_allclose(new, old, atol=1e-5)


def test_what_cannot_be_fine_tuned_is_refused(run, new_data, tmp_path, capsys):
    for flags, cause in [
        (["--fine-tune", run, "--width", 4], "width = 16, which fine-tuning cannot change"),
        (["--fine-tune", run, "--preset", "1-gnn"], "preset = cgnn"),
        (["--fine-tune", tmp_path / "gone"], "not a run folder"),
        (["--fine-tune", run, "--out", run, "--overwrite"], "is the model to fine-tune"),
        (["--freeze-body"], "needs --fine-tune"),
    ]:
        assert train(new_data, "--target", "size", "--out", tmp_path / "out", *flags) == 1
        assert cause in capsys.readouterr().err
