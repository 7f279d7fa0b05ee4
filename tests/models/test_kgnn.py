import dataclasses
import random
import tarfile

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcgnn
from tests import brute_force
from tests.support import shared
from tfcgnn.graph_schema.ksets import hierarchy_tensor
from tfcgnn.graphs.ksets import hierarchy
from tfcgnn.graphs.ksets import sets as ksets
from tfcgnn.graphs.ksets.plain import Adjacency
from tfcgnn.graphs.refinement.quotient import Partition, stable_colours
from tfcgnn.graphs.refinement.unions import Union
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.readers.networks import from_network
from tfcgnn.settings.presets import KGNN_PRESETS
from tfcgnn.settings.resolve import resolve_kgnn

FORMS = pytest.mark.parametrize("form", ["local", "all", "split"])
REDUCTIONS = st.sampled_from(["sum", "mean"])
CHOICES = st.fixed_dictionaries(
    {
        "sets": st.sampled_from(["all", "connected", "near"]),
        "local_rule": st.sampled_from(["narrow", "wide"]),
        "start_from": st.sampled_from(["nodes", "subsets"]),
        "aggregation": st.sampled_from(["sum", "mean", "max"]),
        "start_aggregation": REDUCTIONS,
        "set_aggregation": REDUCTIONS,
        "global_aggregation": REDUCTIONS,
        "readout": REDUCTIONS,
    }
)
SMALL = {"width": 4, "head": [], "dropout": 0, "node_layers": 2, "activation": "tanh"}


def keep_whole(colours, senders, receivers, graph_of):
    return np.arange(len(colours))


def full_tensor(networks, chosen):
    graphs = hierarchy.build_hierarchies([*map(from_network, networks)], chosen, keep_whole)
    return hierarchy_tensor(graphs, chosen, 0, 0)


def linear(dense, x):
    return x @ dense.kernel.numpy() + (dense.bias.numpy() if dense.use_bias else 0)


def pooled(states, keys, how):
    if not keys:
        return np.zeros(SMALL["width"])
    return getattr(np, how)([states[key] for key in keys], axis=0)


def convolved(conv, network, states, wide):
    result = {}
    for s, own in states.items():
        everyone = brute_force.neighbours(s, states)
        local = brute_force.local_neighbours(network, s, states, wide)
        main = everyone if conv.neighbourhood == "all" else local
        total = linear(conv.own, own) + linear(
            conv.neighbours, pooled(states, main, conv.aggregation)
        )
        if conv.neighbourhood == "split":
            rest = [t for t in everyone if t not in local]
            total += linear(conv.distant, pooled(states, rest, conv.global_aggregation))
        result[s] = np.tanh(total)
    return result


def type_vector(start, network, s):
    """Through the type of the induced subgraph, built as a graph of its own."""
    alone = resolve_kgnn("1-gnn", {"orders": len(s), "sets": "all"}).model
    (order,) = hierarchy.build_hierarchies([from_network(network.subgraph(s))], alone)[0].orders
    return (start.types == order.types[0]) @ start.embedding.kernel.numpy()


def by_the_definitions(model, network):
    chosen, embedding = model.settings, model.embedding
    nodes = {
        v: (embedding.vocabulary == label) @ embedding.kernel.numpy()
        for v, label in network.nodes(data="label")
    }
    for conv in model.node_convs:
        sent = {v: linear(conv.neighbours, state) for v, state in nodes.items()}
        nodes = {
            v: np.tanh(linear(conv.own, state) + pooled(sent, list(network[v]), chosen.aggregation))
            for v, state in nodes.items()
        }
    levels = [{frozenset([v]): state for v, state in nodes.items()}]
    for k, (start, *convs) in zip(chosen.higher_orders, model.orders, strict=True):
        below = levels[-1 if chosen.start_from == "subsets" else 0]
        states = {
            s: type_vector(start, network, s)
            + linear(start.members, pooled(below, [u for u in below if u < s], start.aggregation))
            for s in brute_force.k_sets(network, k, chosen.sets[0])
        }
        for conv in convs:
            states = convolved(conv, network, states, chosen.local_rule == "wide")
        levels.append(states)
    joined = np.concatenate([pooled(level, list(level), chosen.readout) for level in levels])
    return linear(model.regression.dense, joined)


def with_gradients(model, graph, count):
    with tf.GradientTape() as tape:
        outputs = model(graph)[:count]
    gradients = tape.gradient(outputs, model.trainable_weights)
    return [outputs, *map(tf.convert_to_tensor, gradients)]


@FORMS
@settings(max_examples=2)
@given(st.lists(brute_force.networks(), min_size=1, max_size=2), CHOICES)
def test_full_graphs_quotients_and_padding_follow_the_definitions(form, networks, choices):
    paths = nx.disjoint_union(nx.path_graph(5), nx.path_graph(2))  # symmetric, with sets of every k
    nx.set_node_attributes(paths, 0, "label")
    networks = [*networks, paths]
    choices = choices | SMALL | {"orders": [1, 2, 3, 4], "neighbourhood": form}
    reduced = tfcgnn.kset_graphs(networks, "1-gnn", **choices)
    tf.keras.utils.set_random_seed(0)
    model = tfcgnn.KGNN.for_graphs(reduced, "1-gnn", **choices)
    full = full_tensor(networks, model.settings)
    assert reduced.node_sets["sets_3"].total_size < full.node_sets["sets_3"].total_size
    reordered = [brute_force.shuffled(network, random.Random(0)) for network in networks]
    room = tfgnn.SizeConstraints(
        len(networks) + 1,
        {name: nodes.total_size + 2 for name, nodes in reduced.node_sets.items()},
        {name: edges.total_size + 3 for name, edges in reduced.edge_sets.items()},
    )
    expected = with_gradients(model, full, len(networks))
    np.testing.assert_allclose(
        expected[0], [by_the_definitions(model, n) for n in networks], atol=1e-4
    )
    for graph in (
        reduced,
        full_tensor(reordered, model.settings),
        tfgnn.pad_to_total_sizes(reduced, room)[0],
    ):
        for ours, theirs in zip(with_gradients(model, graph, len(networks)), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max(initial=1))


@FORMS
@settings(max_examples=10)
@given(brute_force.networks(), st.sampled_from([keep_whole, stable_colours]))
def test_the_three_forms_on_1_sets(form, network, refine):
    """No model has them on single nodes, so the 1-sets are put in the place of the 2-sets."""
    chosen = resolve_kgnn("1-2-gnn", {"neighbourhood": form}).model
    graph, sets = from_network(network), ksets.all_sets([len(network)], 1)
    first, second = graph.directed_edges()
    adjacency = Adjacency(graph.size, first[first != second], second[first != second])
    (built,) = hierarchy.build_hierarchies([graph], chosen, keep_whole)
    nodes = hierarchy._Level(sets, Partition(np.arange(graph.size)))
    (order,), level = hierarchy._order(
        sets, graph.labels, nodes, Union([graph.size]), adjacency, chosen, refine
    )
    tensor = hierarchy_tensor([dataclasses.replace(built, orders=(order,))], chosen, 0, 0)

    vectors = np.random.default_rng(0).normal(size=(2, 4)).astype(np.float32)
    features = {**tensor.node_sets["sets_2"].features, tfgnn.HIDDEN_STATE: vectors[order.types]}
    conv = tfcgnn.layers.KSetConv(4, neighbourhood=form, activation="tanh")
    outputs = conv(tensor.replace_features(node_sets={"sets_2": features}), node_set_name="sets_2")
    states = {frozenset([v]): vectors[label] for v, label in enumerate(graph.labels)}
    expected = list(convolved(conv, network, states, wide=False).values())
    np.testing.assert_allclose(outputs.numpy()[level.classes.class_of], expected, atol=1e-5)


def skip_links():
    return [nx.circulant_graph(41, [1, skip]) for skip in (2, 3, 4, 5, 6, 9, 11, 12, 13, 16)]


def strongly_regular():
    with tarfile.open(shared("data/expressivity.tar.xz")) as archive:
        (name,) = [name for name in archive.getnames() if "25" in name]
        return [*map(nx.from_graph6_bytes, archive.extractfile(name).read().split())]


@pytest.mark.parametrize(("family", "column"), [(skip_links, 0), (strongly_regular, 1)])
@pytest.mark.parametrize(
    ("orders", "sets", "distinct"),
    [
        ([1], "all", (1, 1)),
        ([2], "all", (6, 1)),
        ([3], "connected", (3, 15)),
        ([3], "all", (10, 15)),
    ],
)
def test_an_untrained_network_is_as_strong_as_colour_refinement(
    family, column, orders, sets, distinct
):
    choices = {"orders": orders, "sets": sets, "node_layers": 2, "neighbourhood": "split"}
    choices |= {"activation": "tanh", "set_aggregation": "sum", "head": []}
    networks = family()
    networks += [brute_force.shuffled(network, random.Random(0)) for network in networks]
    graphs = tfcgnn.kset_graphs(networks, "1-gnn", **choices)
    tf.keras.utils.set_random_seed(0)
    outputs = tfcgnn.KGNN.for_graphs(graphs, "1-gnn", **choices).embed(graphs).numpy()
    gaps = np.abs(outputs[:, None] - outputs).max(axis=2) / np.abs(outputs).max()
    assert nx.number_connected_components(nx.Graph(gaps < 3e-4)) == distinct[column]


@pytest.mark.parametrize("preset", KGNN_PRESETS)
def test_presets_take_tiny_graphs_and_new_types_and_reload(preset):
    training = tfcgnn.kset_graphs([nx.path_graph(4), nx.star_graph(3)], preset)
    model = tfcgnn.KGNN.for_graphs(training, preset, outputs=2)
    networks = [nx.complete_graph(7), nx.empty_graph(1), nx.empty_graph(3), nx.Graph([(0, 0)])]
    graphs = tfcgnn.kset_graphs(networks, preset)
    tfcgnn.validate_graph(graphs, tfcgnn.kset_schema(preset))
    alone = np.concatenate([model(tfcgnn.kset_graphs(network, preset)) for network in networks])
    copy = tf.keras.models.model_from_json(model.to_json(), {"KGNN": tfcgnn.KGNN})
    copy.set_weights(model.get_weights())
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(copy(graphs), alone, atol=1e-5)


def test_the_global_term_lists_no_edges():
    network = nx.gnm_random_graph(30, 40, seed=0)
    graph = tfcgnn.kset_graphs(network, "1-3-gnn", sets="all", neighbourhood="all")
    assert max(edges.total_size for edges in graph.edge_sets.values()) <= 3 * 4060
