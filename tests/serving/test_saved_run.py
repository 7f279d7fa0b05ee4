import json
import shutil

import numpy as np
import pytest

import tfcgnn
from tests.support import AWKWARD_NAME, binary, random_structure
from tfcgnn.keras2 import tf, tfgnn

STRUCTURES = [
    binary("Na", "Cl") * 2,
    binary({"K": 0.5, "Rb": 0.5}, "O"),
    random_structure(0, elements=["Li", "O", "S"]),
]


def example(structure):
    return tfgnn.write_example(tfcgnn.crystal_graphs(structure))


@pytest.fixture(scope="module")
def serve(run):
    loaded = tf.saved_model.load(str(run / "serving" / "1"))

    def call(examples):
        serialized = tf.constant([item.SerializeToString() for item in examples], tf.string)
        return loaded.signatures["serving_default"](examples=serialized)

    return call


def test_the_signature_has_an_output_per_target_in_its_units(run, serve):
    expected = tfcgnn.load(run).predict(STRUCTURES)
    outputs = serve(map(example, STRUCTURES))
    assert set(outputs) == {"energy", AWKWARD_NAME}
    for name, values in outputs.items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-5, atol=1e-5)


def test_an_absent_multiplicity_means_one(serve):
    explicit, absent = example(binary("Na", "Cl")), example(binary("Na", "Cl"))
    explicit.features.feature["edges/bonds.multiplicity"].float_list.value[:] = [1, 1]
    del absent.features.feature["edges/bonds.multiplicity"]
    del absent.features.feature["nodes/atoms.multiplicity"]
    first, second, third = serve([absent, example(binary("Na", "Cl")), explicit])["energy"].numpy()
    assert first == pytest.approx(third, abs=1e-6)
    assert abs(first - second) > 1e-3


@pytest.mark.parametrize(
    ("key", "values", "cause"),
    [
        ("edges/bonds.#source", [0, 2], "an edge of"),
        ("edges/bonds.#target", [0, 2**32], "an edge of"),
        ("nodes/atoms.#size", [10**9], "#size.* entries"),
    ],
)
def test_a_damaged_request_is_refused_with_its_position(serve, key, values, cause):
    good, bad = example(binary("Na", "Cl")), example(binary("Na", "Cl"))
    bad.features.feature[key].int64_list.value[:] = values
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"graph 1: .*{cause}"):
        serve([good, bad, good])


def test_the_stored_radii_decide_the_graph(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    config = json.loads((copy / "config.json").read_text())
    config["radii"]["Cl"] = 5.0
    (copy / "config.json").write_text(json.dumps(config))
    before, after = (tfcgnn.load(folder).predict(STRUCTURES)["energy"] for folder in (run, copy))
    assert (before == after).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("weights.npz", b"PK", "weights.npz: it cannot be read"),
        ("config.json", b'{"format_version": 99}', "Upgrade tfcgnn"),
        ("config.json", b"[]", "config.json: it cannot be read"),
    ],
)
def test_a_damaged_run_is_refused(run, tmp_path, name, content, cause):
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / name).write_bytes(content)
    with pytest.raises(tfcgnn.InputError, match=cause):
        tfcgnn.load(copy)
