"""What must not change a prediction, for every preset on crystals."""

import numpy as np
import pytest
from ase.build import bulk
from pymatgen.core import Lattice, Structure
from scipy.spatial.transform import Rotation

import tfcgnn
from tests.support import binary, random_structure
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.runs.weights import load_weights, weights_file
from tfcgnn.settings.presets import PRESETS

CRYSTALS = [
    *(random_structure(seed) for seed in range(3)),
    binary({"Fe": 0.5, "Ni": 0.3}, "O"),
    Structure(Lattice.orthorhombic(3.0, 3.1, 3.2), ["Cu"], [[0, 0, 0]]),
    Structure(Lattice.cubic(20), ["Cs", "Cs", "He"], [[0, 0, 0], [0.1, 0, 0], [0.55, 0.5, 0.5]]),
]


def moved(structure, matrix=None, shift=0):
    lattice = structure.lattice if matrix is None else matrix
    return Structure(lattice, structure.species_and_occu, structure.frac_coords + shift)


CHANGES = {
    "atom order": lambda s: Structure.from_sites(s.sites[::-1]),
    "origin": lambda s: moved(s, shift=[0.37, -2.81, 5.5]),
    "rotation": lambda s: moved(s, s.lattice.matrix @ Rotation.from_rotvec([1, 2, 3]).as_matrix()),
    "choice of cell": lambda s: s * [[1, 7, -4], [0, 1, 9], [0, 0, 1]],
    "supercell": lambda s: s * [[2, 1, 0], [0, 1, 0], [0, 0, 3]],
    "volume": lambda s: moved(s, 1.37 * s.lattice.matrix),
}


@pytest.fixture(scope="module", params=[name for name in PRESETS if name.startswith("cgnn")])
def model(request):
    tf.keras.utils.set_random_seed(0)
    model = tfcgnn.CGNN(request.param)
    # Fresh weights give every crystal nearly the same output, which would hide a fault.
    for _ in range(15):
        model(tfcgnn.crystal_graphs(CRYSTALS, model.preset), training=True)
    outputs = predictions(model, CRYSTALS)
    model.regression.dense.kernel.assign(model.regression.dense.kernel * 0.1 / outputs.std())
    assert np.diff(np.sort(predictions(model, CRYSTALS)[:, 0])).min() > 2e-4
    return model


def predictions(model, structures):
    return model(tfcgnn.crystal_graphs(structures, model.preset)).numpy()


def assert_same(first, second):
    np.testing.assert_allclose(first, second, atol=1e-4, rtol=0)


def outputs_and_gradients(model, graph):
    kept = model.get_weights()
    with tf.GradientTape() as tape:
        outputs = model(graph, training=True)[: len(CRYSTALS)]
        loss = tf.reduce_mean(outputs**2)
    gradients = tape.gradient(loss, model.trainable_weights)
    statistics = [weight.numpy() for weight in model.non_trainable_weights]
    model.set_weights(kept)
    return [outputs, *map(tf.convert_to_tensor, gradients), *statistics]


def assert_same_in_training(model, first, second):
    for ours, theirs in zip(
        *(outputs_and_gradients(model, g) for g in (first, second)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-3 * max(1, np.abs(theirs).max()))


@pytest.mark.parametrize("change", CHANGES)
def test_the_description_of_a_crystal(model, change):
    changed = [CHANGES[change](structure) for structure in CRYSTALS]
    before, after = predictions(model, CRYSTALS), predictions(model, changed)
    if change == "volume" and model.preset == "cgnn-distance":
        assert np.abs(after - before).min() > 2e-4
    else:
        assert_same(after, before)


def test_the_other_crystals_in_the_batch(model):
    alone = np.concatenate([predictions(model, [structure]) for structure in CRYSTALS])
    assert_same(alone, predictions(model, CRYSTALS))


def test_padding(model):
    graph = tfcgnn.crystal_graphs(CRYSTALS, model.preset)
    room = [
        {name: int(piece.total_size) + 9 for name, piece in pieces.items()}
        for pieces in (graph.node_sets, graph.edge_sets)
    ]
    sizes = tfgnn.SizeConstraints(len(CRYSTALS) + 3, *room)
    padded, _ = tfgnn.pad_to_total_sizes(graph, sizes)
    assert_same(model(padded)[: len(CRYSTALS)], model(graph))
    assert_same_in_training(model, padded, graph)


def test_the_quotient(model):
    doubled = [structure * (2, 1, 1) for structure in CRYSTALS]
    reduced = tfcgnn.crystal_graphs(doubled, model.preset)
    full = tfcgnn.crystal_graphs(doubled, model.preset, quotient=False)
    for edges in full.edge_sets.values():
        assert set(edges["multiplicity"].numpy()) == {1}
    for name, nodes in full.node_sets.items():
        assert set(nodes["multiplicity"].numpy()) == {1}
        assert nodes.total_size >= 2 * reduced.node_sets[name].total_size
    assert_same_in_training(model, reduced, full)


@pytest.mark.parametrize(
    "pair",
    [
        (bulk("ZnS", "zincblende", 5.4), bulk("ZnS", "wurtzite", 5.4 / 2**0.5, u=3 / 8)),
        (bulk("Co", "fcc", 3.5), bulk("Co", "hcp", 3.5 / 2**0.5, covera=(8 / 3) ** 0.5)),
    ],
    ids=["zinc blende and wurtzite", "fcc and hcp"],
)
def test_only_sets_and_angles_tell_stackings_apart(model, pair):
    if model.preset != "cgnn-distance":
        differ = model.preset in ("cgnn-ksets", "cgnn-smooth")
        first, second = model.embed(tfcgnn.crystal_graphs(list(pair), model.preset)).numpy()
        assert (np.abs(first - second).max() > 1e-5) == differ
        assert (np.ptp(predictions(model, list(pair))) > 1e-5) == differ


def test_saving_and_reloading(model):
    copy = tf.keras.models.model_from_json(model.to_json(), {"CGNN": tfcgnn.CGNN})
    load_weights(copy, weights_file(model))
    assert_same(predictions(copy, CRYSTALS), predictions(model, CRYSTALS))


def test_an_extensive_output_grows_with_the_cell():
    single, sixfold = predictions(
        tfcgnn.CGNN(extensive=True), [CRYSTALS[0], CRYSTALS[0] * (1, 2, 3)]
    )
    np.testing.assert_allclose(sixfold, 6 * single, rtol=1e-5)
