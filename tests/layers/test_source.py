"""Receiving at the source of a quotient gives the full graph's numbers, or is refused."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfcgnn import layers
from tfcgnn.keras2 import tf, tfgnn

AT_SOURCE = {"receiver_tag": tfgnn.SOURCE}
NORMED = {"use_batch_norm": True, **AT_SOURCE}
ON_EDGES, ON_NODES = {"edge_set_name": "e"}, {"node_set_name": "n"}
SUMMING = {
    "gated": (lambda: layers.GatedConv(3, **NORMED), ON_EDGES),
    "edge net": (
        lambda: layers.GatedConv(3, edge_net=layers.FastEdgeLayer(2, **NORMED), **NORMED),
        ON_EDGES,
    ),
    "block": (lambda: layers.ConvBlock(layers.GatedConv(3, **AT_SOURCE)), ON_NODES),
    "sum": (lambda: layers.GraphConv(3, **AT_SOURCE), ON_NODES),
    "mean": (lambda: layers.GraphConv(3, aggregation="mean", **AT_SOURCE), ON_NODES),
    "max": (lambda: layers.GraphConv(3, aggregation="max", **AT_SOURCE), ON_NODES),
}


def graph_of(states, sources, targets, members=None, counts=None):
    def counted(values):
        return {} if values is None else {"multiplicity": np.float32(values)}

    features = {tfgnn.HIDDEN_STATE: np.float32(states), **counted(members)}
    ends = tfgnn.Adjacency.from_indices(("n", np.int32(sources)), ("n", np.int32(targets)))
    edges = tfgnn.EdgeSet.from_fields(
        sizes=[len(sources)], features=counted(counts), adjacency=ends
    )
    nodes = tfgnn.NodeSet.from_fields(sizes=[len(states)], features=features)
    return tfgnn.GraphTensor.from_pieces(node_sets={"n": nodes}, edge_sets={"e": edges})


def quotient_and_full(seed, senders):
    """Also the class of each node and edge. Each target draws its own senders from a class."""
    rng = np.random.default_rng(seed)
    members, states = np.array([1, 1, 1, 2, 3]), rng.normal(size=(5, 3))
    sources, targets, counts = (
        rng.choice(senders, 9),
        rng.integers(5, size=9),
        rng.integers(1, 4, 9),
    )
    class_of = np.repeat(range(5), members)
    full = [
        (rng.choice(np.flatnonzero(class_of == sources[edge])), target, edge)
        for edge in range(9)
        for target in np.flatnonzero(class_of == targets[edge]).repeat(counts[edge])
    ]
    *ends, edge_of = np.transpose(full)
    quotient = graph_of(states, sources, targets, members, counts)
    return quotient, graph_of(states[class_of], *ends), class_of, edge_of


@pytest.mark.parametrize("name", SUMMING)
@settings(max_examples=3)
@given(st.integers(0, 10**6))
def test_sums_are_exact_where_each_source_is_one_node(name, seed):
    quotient, full, class_of, _ = quotient_and_full(seed, senders=[0, 1, 2])
    layer, where = SUMMING[name][0](), {**SUMMING[name][1], "training": True}
    outputs = layer(quotient, **where).numpy()
    np.testing.assert_allclose(outputs[class_of], layer(full, **where), atol=2e-3)


@pytest.mark.parametrize(
    "kind", ["AdditiveEdgeLayer", "AggregateEdgeLayer", "BilinearEdgeLayer", "FastEdgeLayer"]
)
def test_edge_states_are_exact_on_any_quotient(kind):
    quotient, full, _, edge_of = quotient_and_full(0, senders=range(5))
    layer = layers.EdgeNet([layers.EdgeResNet(getattr(layers, kind)(2, **NORMED))])
    outputs = layer(quotient, **ON_EDGES, training=True).numpy()
    np.testing.assert_allclose(outputs[edge_of], layer(full, **ON_EDGES, training=True), atol=2e-3)


@pytest.mark.parametrize("name", SUMMING)
def test_sums_are_refused_where_a_source_is_several_nodes(name):
    # Two nodes that each receive once: from each other, or both from the first.
    quotient = graph_of([[1, 2, 3]], [0], [0], members=[2], counts=[1])
    layer, where = SUMMING[name][0](), SUMMING[name][1]
    for call in (layer, tf.function(layer, autograph=False)):
        with pytest.raises(tf.errors.InvalidArgumentError, match="quotient=False"):
            call(quotient, **where)


@pytest.mark.parametrize("name", ["sum", "max"])
def test_under_xla_which_cannot_raise_they_are_nan(name):
    layer = SUMMING[name][0]()
    compiled = tf.function(layer, jit_compile=True, autograph=False)
    assert np.isfinite(compiled(graph_of([[1, 2, 3]], [0], [0], [1], [1]), **ON_NODES)).all()
    assert np.isnan(compiled(graph_of([[1, 2, 3]], [0], [0], [2], [1]), **ON_NODES)).all()


def test_padding_changes_nothing():
    layer, states = SUMMING["gated"][0](), np.arange(9).reshape(3, 3) % 4
    plain = graph_of(states[:2], [0, 1, 1], [1, 0, 1])
    padded = graph_of(states, [0, 1, 1, 2], [1, 0, 1, 2], [1, 1, 0], [1, 1, 1, 0])
    outputs = [layer(graph, **ON_EDGES, training=True)[:2] for graph in (plain, padded)]
    np.testing.assert_allclose(*outputs, atol=1e-5)
