"""Sharing messages between nodes of one kind changes no output, gradient or statistic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfcgnn import layers
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.cgnn.kinds import refined
from tfcgnn.layers.cgnn.sharing import shared_by_kind
from tfcgnn.layers.shared.multiplicity import Edges
from tfcgnn.models.states import with_state

NODES = 12


def random_graph(seed, edges, most=2, **features):
    rng = np.random.default_rng(seed)
    ends = [("n", rng.integers(NODES, size=edges, dtype=np.int32)) for _ in range(2)]
    features["multiplicity"] = rng.integers(0, most + 1, NODES).astype(np.float32)
    return tfgnn.GraphTensor.from_pieces(
        node_sets={"n": tfgnn.NodeSet.from_fields(sizes=[NODES], features=features)},
        edge_sets={
            "e": tfgnn.EdgeSet.from_fields(
                sizes=[edges],
                features={"multiplicity": rng.choice(np.float32([0, 0.5, 1, 1, 1, 2]), edges)},
                adjacency=tfgnn.Adjacency.from_indices(*ends),
            )
        },
    )


@given(st.integers(0, 10**6), st.integers(0, 20))
def test_refined_kinds_are_those_of_one_round_of_colour_refinement(seed, count):
    edges = Edges(random_graph(seed, count), "e", tfgnn.TARGET)
    kinds = np.random.default_rng(seed).integers(2, size=NODES)
    whole, halves = np.zeros((2, NODES, 2))
    places = edges.receivers, kinds[edges.senders]
    np.add.at(whole, places, np.floor(edges.multiplicity))
    np.add.at(halves, places, edges.multiplicity.numpy() % 1)
    colours = np.column_stack([kinds, whole, halves])
    found = refined(tf.constant(kinds), edges).numpy()
    np.testing.assert_array_equal(found[:, None] == found, (colours[:, None] == colours).all(2))


def test_only_whole_sites_of_one_element_share_a_kind():
    numbers = [[8], [8], [26], [8], [4, 4], [3, 5], [], []]
    shares = [[1], [1], [1], [0.5], [1, 1], [0.5, 0.5], [], []]
    features = {
        "atomic_number": tf.ragged.constant(numbers),
        "occupancy": tf.ragged.constant(shares),
    }
    nodes = tfgnn.NodeSet.from_fields(sizes=[8], features=features)
    graph = tfgnn.GraphTensor.from_pieces(node_sets={"n": nodes})
    kinds = layers.NodeEmbedding(2, 30).kinds(graph, node_set_name="n").numpy()
    assert kinds[0] == kinds[1]
    assert len(set(kinds)) == 7


@pytest.mark.parametrize("tag", [tfgnn.SOURCE, tfgnn.TARGET])
@pytest.mark.parametrize("has_edge_net", [False, True])
@settings(max_examples=5)
@given(st.integers(0, 10**6), st.sampled_from([0, 40]))
def test_a_convolution_by_kinds_is_the_one_by_edges(tag, has_edge_net, seed, count):
    rng = np.random.default_rng(seed)
    kinds, table = rng.integers(5, size=NODES), tf.Variable(rng.normal(size=(5, 3)))
    shared = {"use_batch_norm": True, "receiver_tag": tag, "dtype": "float64"}
    tf.keras.mixed_precision.set_global_policy("float64")
    try:
        edge_net = layers.FastEdgeLayer(4, **shared) if has_edge_net else None
        conv = layers.GatedConv(3, edge_net=edge_net, **shared)
    finally:
        tf.keras.mixed_precision.set_global_policy("float32")

    def results(share=False):
        kept = conv.get_weights()

        def compute(graph, by_kind):  # as CGNN does: the table is within what is shared
            graph = with_state(graph, "n", tf.gather(table, kinds))
            labels = tf.constant(kinds) if by_kind else None
            return conv(graph, edge_set_name="e", training=True, kinds=labels)

        graph = random_graph(seed, count, most=1 if tag == tfgnn.SOURCE else 2)
        with tf.GradientTape() as tape:
            outputs = (
                shared_by_kind(compute, graph, in_training=True) if share else compute(graph, False)
            )
            loss = tf.reduce_sum(tf.sin(outputs))
        gradients = tape.gradient(loss, [table, *conv.trainable_weights])
        found = [outputs, *map(tf.convert_to_tensor, gradients), *conv.get_weights()]
        conv.set_weights(kept or conv.get_weights())
        return found

    results()
    for ours, theirs in zip(results(share=True), results(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
