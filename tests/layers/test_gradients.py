"""Gradients for a graph's features, against finite differences."""

import networkx as nx
import numpy as np
import pytest

import tfcgnn
from tests.layers.test_kinds import NODES, random_graph
from tests.support import binary, random_structure
from tfcgnn import layers
from tfcgnn.keras2 import tf

CRYSTALS = [binary("Na", "Cl"), binary("Na", "Cl"), binary({"Na": 0.5}, "O"), random_structure(0)]
SMALL = {"width": 4, "blocks": 2, "edge_width": 4, "graph_width": 4}


@pytest.fixture(autouse=True)
def in_float64():
    tf.keras.utils.set_random_seed(0)
    tf.keras.mixed_precision.set_global_policy("float64")
    yield
    tf.keras.mixed_precision.set_global_policy("float32")


def as_function_of_floats(call, graph):
    parts = tf.nest.flatten(graph, expand_composites=True)

    def loss(floats):
        given = iter(floats)
        merged = [next(given) if part.dtype.is_floating else part for part in parts]
        outputs = call(tf.nest.pack_sequence_as(graph, merged, expand_composites=True))
        return tf.reduce_sum(tf.sin(outputs + np.arange(outputs.shape[-1])))

    return loss, [part for part in parts if part.dtype.is_floating]


def gradients(loss, floats):
    with tf.GradientTape() as tape:
        tape.watch(floats)
        value = loss(floats)
    return [*map(tf.convert_to_tensor, tape.gradient(value, floats, unconnected_gradients="zero"))]


def assert_slopes(loss, floats, found):
    """Along a random direction in each feature, in steps that float32 holds exactly."""
    rng, step = np.random.default_rng(0), 2.0**-11
    for place, gradient in enumerate(found):
        direction = rng.choice([-2, -1, 1, 2], gradient.shape) * (floats[place].numpy() != 0)
        up, down = (
            loss([*floats[:place], floats[place] + by * direction, *floats[place + 1 :]]).numpy()
            for by in (step, -step)
        )
        slope = np.sum(gradient.numpy() * direction)
        assert slope == pytest.approx((up - down) / (2 * step), rel=5e-3, abs=1e-5)


def test_cgnn_eagerly_and_within_a_function():
    model = tfcgnn.CGNN(**SMALL)
    loss, floats = as_function_of_floats(model, tfcgnn.crystal_graphs(CRYSTALS))
    found = gradients(loss, floats)
    assert len(found) == 3  # occupancy, and the multiplicities of atoms and bonds
    assert min(np.abs(gradient).max() for gradient in found) > 1e-5
    assert_slopes(loss, floats, found)
    traced = tf.function(lambda floats: gradients(loss, floats), autograph=False)(floats)
    np.testing.assert_allclose(np.concatenate(traced), np.concatenate(found), atol=1e-6)


def test_cgnn_in_training_with_the_tape_around_a_function_where_the_batch_counts_once():
    norms = {f"{part}_batch_norm": True for part in ("conv", "block")}
    model, graph = tfcgnn.CGNN(**SMALL, **norms), tfcgnn.crystal_graphs(CRYSTALS)
    loss, floats = as_function_of_floats(lambda graph: model(graph, training=True), graph)
    start = model.get_weights()
    loss(floats)
    after_one_pass = model.get_weights()
    model.set_weights(start)
    found = gradients(tf.function(loss, autograph=False), floats)
    for ours, theirs in zip(model.get_weights(), after_one_pass, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
    assert_slopes(loss, floats, found)


def test_kgnn():
    settings = {"width": 4, "neighbourhood": "split", "activation": "elu", "aggregation": "mean"}
    settings |= {"node_layers": 1, "set_layers": 1}
    graphs = tfcgnn.kset_graphs([nx.path_graph(5), nx.star_graph(4)], "1-2-gnn", **settings)
    model = tfcgnn.KGNN.for_graphs(graphs, "1-2-gnn", **settings)
    loss, floats = as_function_of_floats(model, graphs)
    assert_slopes(loss, floats, gradients(loss, floats))


@pytest.mark.parametrize("training", [False, True])
def test_each_node_of_a_kind_gets_its_own_gradient(training):
    kinds = np.arange(NODES) % 3
    graph = random_graph(0, 40, hidden_state=np.random.default_rng(0).normal(size=(3, 3))[kinds])
    conv = layers.GatedConv(3, edge_net=layers.FastEdgeLayer(4), use_batch_norm=True)
    block, where = layers.ConvBlock(conv), {"node_set_name": "n", "training": training}
    plain, floats = as_function_of_floats(lambda graph: block(graph, **where), graph)
    hinted, _ = as_function_of_floats(
        lambda graph: block(graph, kinds=tf.constant(kinds), **where), graph
    )
    assert_slopes(plain, floats, gradients(tf.function(hinted, autograph=False), floats))


def test_training_shares_messages_and_passes_over_the_batch_once():
    model, graph = tfcgnn.CGNN(**SMALL), tfcgnn.crystal_graphs(CRYSTALS)
    gate, rows = model.blocks[0].conv.gate, []
    call = gate.call
    gate.call = lambda inputs, *rest: (rows.append(len(inputs)), call(inputs, *rest))[1]
    with tf.GradientTape() as tape:
        outputs = model(graph, training=True)
    tape.gradient(outputs, model.trainable_weights)
    assert len(rows) == 1
    assert rows[0] < graph.edge_sets["bonds"].total_size
