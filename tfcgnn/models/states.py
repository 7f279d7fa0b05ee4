"""Keeping a set's state in the graph."""

from tfcgnn.keras2 import tf, tfgnn


def with_state(graph: tfgnn.GraphTensor, node_set_name: str, state: tf.Tensor) -> tfgnn.GraphTensor:
    # replace_features drops whatever it is not given, and multiplicity must stay.
    features = {**graph.node_sets[node_set_name].features, tfgnn.HIDDEN_STATE: state}
    return graph.replace_features(node_sets={node_set_name: features})


def updated(
    graph: tfgnn.GraphTensor, node_set_name: str, update: tf.keras.layers.Layer
) -> tfgnn.GraphTensor:
    return with_state(graph, node_set_name, update(graph, node_set_name=node_set_name))


def with_edges_updated(
    graph: tfgnn.GraphTensor, edge_set_name: str, update: tf.keras.layers.Layer
) -> tfgnn.GraphTensor:
    state = update(graph, edge_set_name=edge_set_name)
    features = {**graph.edge_sets[edge_set_name].features, tfgnn.HIDDEN_STATE: state}
    return graph.replace_features(edge_sets={edge_set_name: features})
