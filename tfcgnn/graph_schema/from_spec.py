"""The schema of the single graphs that a merged graph is made of."""

from tfcgnn.keras2 import tfgnn


def schema_of(spec: tfgnn.GraphTensorSpec) -> tfgnn.proto.GraphSchema:
    """TF-GNN's own function for this refuses a spec with any number of components but one."""
    schema = tfgnn.proto.GraphSchema()
    pieces = [(spec.context_spec, schema.context)]
    pieces += [(nodes, schema.node_sets[name]) for name, nodes in spec.node_sets_spec.items()]
    for name, edges in spec.edge_sets_spec.items():
        schema.edge_sets[name].source = edges.adjacency_spec.source_name
        schema.edge_sets[name].target = edges.adjacency_spec.target_name
        pieces.append((edges, schema.edge_sets[name]))
    for piece, described in pieces:
        for name, feature in piece.features_spec.items():
            described.features[name].dtype = feature.dtype.as_datatype_enum
            if feature.shape.rank > 1:
                described.features[name].shape.CopyFrom(feature.shape[1:].as_proto())
    return schema
