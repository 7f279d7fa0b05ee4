"""The ready-made updates against the models' own layers, which have their equations tested."""

import networkx as nx
import numpy as np
import pytest

import tfcgnn
from tests.support import binary, random_structure
from tfcgnn import layers
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.states import updated, with_edges_updated


def assert_updates_as(ready_made, layer, graph, node_set_name):
    assert isinstance(ready_made, tfgnn.keras.layers.GraphUpdate)
    copy = type(ready_made).from_config(ready_made.get_config())
    copy(graph)
    copy.set_weights(layer.get_weights())
    found, expected = copy(graph), updated(graph, node_set_name, layer)
    assert found.spec == expected.spec
    for pair in zip(*(tf.nest.flatten(one, True) for one in (found, expected)), strict=True):
        np.testing.assert_allclose(*pair, atol=1e-6)


@pytest.mark.parametrize("lengths", [False, True])
def test_the_cgnn_update_is_a_block_of_the_preset(lengths):
    sizes = {"width": 4, "blocks": 1, "edge_width": 3, "mfc_layers": 2}
    model = tfcgnn.CGNN(conv_scale=0.5, bond_lengths=lengths, **sizes)
    crystals = [binary("Na", "Cl") * 2, random_structure(0)]
    graph = updated(tfcgnn.crystal_graphs(crystals, bond_lengths=lengths), "atoms", model.embedding)
    graph = with_edges_updated(graph, "bonds", model.lengths) if lengths else graph
    feature = tfgnn.HIDDEN_STATE if lengths else None
    update = layers.CGNNGraphUpdate(
        4, edge_units=3, mfc_layers=2, scale=0.5, edge_input_feature=feature
    )
    assert_updates_as(update, model.blocks[0], graph, "atoms")


def test_the_kgnn_update_is_a_layer_of_the_model():
    settings = {"width": 4, "neighbourhood": "split", "node_layers": 1, "set_layers": 1}
    graph = tfcgnn.kset_graphs([nx.path_graph(5), nx.star_graph(4)], "1-2-gnn", **settings)
    model = tfcgnn.KGNN.for_graphs(graph, "1-2-gnn", **settings)
    ((start, conv),) = model.orders
    graph = updated(updated(graph, "nodes", model.embedding), "sets_2", start)
    on_nodes = layers.KGNNGraphUpdate(4, activation="relu")
    assert_updates_as(on_nodes, model.node_convs[0], graph, "nodes")
    on_sets = layers.KGNNGraphUpdate(
        4, 2, neighbourhood="split", aggregation="mean", activation="relu"
    )
    assert_updates_as(on_sets, conv, graph, "sets_2")
