"""Labels and attributes of edges: in the convolution, the types of the sets and the quotient."""

import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcgnn
from tests.support import write_tu_folder
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.graphs.ksets.hierarchy import build_hierarchies
from tfcgnn.keras2 import tf
from tfcgnn.readers.networks import from_network
from tfcgnn.settings.resolve import resolve_kgnn

SMALL = {"width": 4, "head": [], "node_layers": 2, "activation": "tanh", "orders": [1]}


@st.composite
def networks(draw, size=None):
    size = size or draw(st.integers(2, 6))
    network = nx.Graph()
    network.add_nodes_from((node, {"label": draw(st.integers(0, 1))}) for node in range(size))
    pairs = st.sampled_from([*itertools.combinations(range(size), 2)])
    for pair in draw(st.lists(pairs, min_size=1, max_size=2 * size)):
        attributes = [draw(st.sampled_from([0.0, 0.5]))]
        network.add_edge(*pair, label=draw(st.sampled_from("ab")), attributes=attributes)
    return network


def ring(labels):
    network = nx.cycle_graph(len(labels))
    nx.set_node_attributes(network, 0, "label")
    for node, label in enumerate(labels):
        network.add_edge(node, (node + 1) % len(labels), label=label, attributes=[0.5])
    return network


def linear(dense, x):
    return x @ dense.kernel.numpy() + (dense.bias.numpy() if dense.use_bias else 0)


def by_the_equations(model, network):
    graph, known = from_network(network), model.vocabulary
    states = model.embedding.kernel.numpy()[np.searchsorted(known.labels, graph.labels)]
    edges = np.c_[graph.edge_labels[:, None] == known.edge_labels, graph.edge_attributes]
    for block in model.node_convs:
        total = linear(block.conv.own, states)
        for ends, edge in zip(graph.edges, edges, strict=True):
            for v, w in ends, ends[::-1]:
                sent = linear(block.conv.neighbours, states[w]) + linear(block.conv.edge, edge)
                total[v] += np.tanh(sent)
        states = states + linear(block.mix, np.tanh(total))
    return linear(model.regression.dense, np.append(states.mean(0), states.sum(0) / 20))


@settings(max_examples=4)
@given(st.lists(networks(), min_size=5, max_size=5))
def test_quotients_and_full_graphs_follow_the_equations(drawn):
    inputs = [*drawn, ring("ababab"), ring("aaabbb"), ring("aaaaaa")]
    reduced, full = (
        tfcgnn.kset_graphs(inputs, "molecules", quotient=quotient, **SMALL)
        for quotient in (True, False)
    )
    assert reduced.node_sets["nodes"].sizes.numpy()[-3:].tolist() == [1, 3, 1]
    tf.keras.utils.set_random_seed(0)
    model = tfcgnn.KGNN.for_graphs(reduced, "molecules", **SMALL)
    expected = [by_the_equations(model, network) for network in inputs]
    np.testing.assert_allclose(model(reduced), expected, atol=1e-5)
    np.testing.assert_allclose(model(full), expected, atol=1e-5)


@given(st.lists(networks(3), min_size=4, max_size=4))
def test_sets_share_a_type_only_if_their_labelled_edges_match(triples):
    chosen = resolve_kgnn("1-3-gnn", {"sets": "all", "edge_features": True}).model
    built = build_hierarchies([*map(from_network, triples)], chosen)
    types = [graph.orders[0].types.item() for graph in built]

    def alike(one, other):
        return one["label"] == other["label"]

    for (one, ours), (other, theirs) in itertools.combinations(zip(triples, types, strict=True), 2):
        assert (ours == theirs) == nx.is_isomorphic(one, other, alike, alike)


def test_a_tu_folder_gives_its_edges_to_the_models_that_ask(tmp_path):
    folder = tmp_path / "DS"
    inputs = write_tu_folder(folder, count=3)

    def digests(source, preset):
        data = tfcgnn.read_data(source)
        chosen = resolve_kgnn(preset, {}).model
        return [*map(graph_digest, build_hierarchies([e.source for e in data.entries], chosen))]

    before = digests(folder, "1-2-gnn"), digests(folder, "molecules")
    edges = [own for network in inputs for *_, own in network.edges(data=True)]
    for number, own in enumerate(edges):
        own.update(label=number % 3, attributes=[number / 2, 1])
    (folder / "DS_edge_labels.txt").write_text("\n".join(str(own["label"]) for own in edges))
    (folder / "DS_edge_attributes.txt").write_text(
        "\n".join(f"{own['attributes'][0]}, 1" for own in edges)
    )
    assert digests(folder, "1-2-gnn") == before[0]
    assert digests(folder, "molecules") == digests(inputs, "molecules") != before[1]

    (folder / "DS_edge_labels.txt").write_text("1\n2\n")
    assert digests(folder, "1-2-gnn") == before[0]
    with pytest.raises(tfcgnn.InputError, match=r"edge_labels.txt, line 2: .* A.txt has"):
        tfcgnn.kset_graphs(folder, "molecules")


def test_edges_of_another_kind_are_refused():
    bare = nx.path_graph(3)
    nx.set_node_attributes(bare, 0, "label")
    with pytest.raises(tfcgnn.InputError, match="input 1: expected edges with labels and 1 attr"):
        tfcgnn.kset_graphs([ring("aab"), bare], "molecules")
