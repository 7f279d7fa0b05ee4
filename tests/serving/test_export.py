import networkx as nx
import numpy as np
import pytest

import tfcgnn
from tests.support import random_structure, request_of, session_of
from tfcgnn import layers
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.serving.warm_up import smallest_example

SCHEMA = """
context {
  features { key: "heat" value { dtype: DT_FLOAT shape { dim { size: 2 } } } }
  features { key: "kind" value { dtype: DT_STRING } }
}
node_sets { key: "towns" value {
  features { key: "hidden_state" value { dtype: DT_FLOAT shape { dim { size: 3 } } } }
} }
edge_sets { key: "roads" value { source: "towns" target: "towns" } }
"""


def serialized(graphs):
    return {"examples": [tfgnn.write_example(graph).SerializeToString() for graph in graphs]}


def test_a_composed_crystal_model_takes_structures_with_its_own_bond_settings(tmp_path):
    graph = inputs = tf.keras.Input(type_spec=tfcgnn.crystal_spec())
    for update in (layers.NodeEmbedding(8, 119), layers.ConvBlock(layers.GatedConv(8))):
        graph = tfgnn.keras.layers.GraphUpdate(node_sets={"atoms": update})(graph)
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(2)(layers.BlockPooling("atoms")([graph])))
    with pytest.raises(tfcgnn.InputError, match="one distinct name for each column"):
        tfcgnn.export(model, tmp_path, ["a"])
    serve = session_of(tfcgnn.export(model, tmp_path, ["a", "b"], max_splits=0))

    structures = [random_structure(seed) for seed in range(3)]
    outputs = serve("structures", request_of(structures))
    expected = model(tfcgnn.crystal_graphs(structures, max_splits=0))
    np.testing.assert_allclose(np.stack([outputs["a"], outputs["b"]], 1), expected, atol=1e-5)
    assert not np.allclose(expected, model(tfcgnn.crystal_graphs(structures)), atol=1e-3)


def test_a_model_on_another_schema_with_context_and_a_lookup_table(tmp_path):
    schema = tfgnn.parse_schema(SCHEMA)
    spec = tfgnn.create_graph_spec_from_schema_pb(schema)
    inputs = tf.keras.Input(type_spec=spec.relax(num_components=True))
    graph = tfgnn.keras.layers.GraphUpdate(node_sets={"towns": layers.GraphConv(2)})(inputs)
    outputs = {
        "sum": layers.KSetReadout(["towns"])(graph) + graph.context["heat"],
        "kind": tf.keras.layers.StringLookup(vocabulary=["a", "b"])(graph.context["kind"]),
    }
    model = tf.keras.Model(inputs, outputs)
    serve = session_of(tfcgnn.export(model, tmp_path))

    graphs = [
        tfgnn.random_graph_tensor(spec).replace_features({"heat": [[1.0, 2.0]], "kind": ["b"]})
    ]
    graphs.append(tfgnn.random_graph_tensor(spec))
    served = serve("serving_default", serialized(graphs))
    for name, values in served.items():
        np.testing.assert_allclose(values, [model(graph)[name][0] for graph in graphs], atol=1e-5)
    assert serve("serving_default", {"examples": [smallest_example(schema)]})["kind"] == [0]


def test_a_kgnn_needs_no_schema(tmp_path):
    networks = [nx.path_graph(4), nx.star_graph(3)]
    graphs = tfcgnn.kset_graphs(networks, "1-2-gnn")
    model = tfcgnn.KGNN.for_graphs(graphs, "1-2-gnn", node_layers=1, set_layers=1)
    serve = session_of(tfcgnn.export(model, tmp_path))
    request = serialized(tfcgnn.kset_graphs(network, "1-2-gnn") for network in networks)
    np.testing.assert_allclose(
        serve("serving_default", request)["output"], model(graphs), atol=1e-5
    )
    np.testing.assert_allclose(
        serve("graph_embeddings", request)["embedding"], model.embed(graphs), atol=1e-5
    )
