"""Checks on incoming graphs. They are TensorFlow ops, so that a SavedModel can hold them too."""

from collections.abc import Iterator

from tfcgnn.errors import InputError
from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.crystal import crystal_schema
from tfcgnn.graph_schema.segments import owners
from tfcgnn.keras2 import tf, tfgnn

Check = tuple[tf.Tensor, str]  # the positions of the graphs that fail, and why


def validate_graph(graph: tfgnn.GraphTensor, schema: tfgnn.proto.GraphSchema | None = None) -> None:
    """Raises `InputError` unless `graph` follows `schema`, by default that of crystals.

    Beyond names, types and shapes, it checks what TF-GNN does not: that each edge stays within its
    own graph, and that the values make sense. `multiplicity` may be absent, and extra features and
    sets are allowed.
    """
    graph = graph.merge_batch_to_components() if graph.rank else graph
    _check_spec(graph.spec, tfgnn.create_graph_spec_from_schema_pb(schema or crystal_schema()))
    for failing, reason in value_checks(graph):
        if len(failing):
            raise InputError(f"graph {int(failing[0])}: {reason}")


def require(failing: tf.Tensor, reason: str, noun: str = "graph") -> tf.Operation:
    """An op that raises InvalidArgument, with the first position in the batch that fails."""
    message = tf.strings.join(
        [f"{noun} ", tf.strings.as_string(tf.reduce_min(failing)), ": ", reason]
    )
    return tf.debugging.Assert(tf.size(failing) == 0, [message])


def _check_spec(given: tfgnn.GraphTensorSpec, wanted: tfgnn.GraphTensorSpec) -> None:
    for kind in ("node_sets_spec", "edge_sets_spec"):
        for set_name, piece in getattr(wanted, kind).items():
            if set_name not in getattr(given, kind):
                raise InputError(f"the graph has no set '{set_name}'. Add it, as in the schema.")
            features = getattr(given, kind)[set_name].features_spec
            for name, spec in piece.features_spec.items():
                if name == names.MULTIPLICITY and name not in features:
                    continue
                if name not in features or not _fits(features[name], spec):
                    raise InputError(
                        f"'{set_name}' needs a feature '{name}' of type {spec.dtype.name} and "
                        f"shape {spec.shape}, and has {features.get(name, 'none')}."
                    )
    for set_name, edges in wanted.edge_sets_spec.items():
        ends = edges.adjacency_spec.source_name, edges.adjacency_spec.target_name
        adjacency = given.edge_sets_spec[set_name].adjacency_spec
        if (adjacency.source_name, adjacency.target_name) != ends:
            raise InputError(f"'{set_name}' must lead from '{ends[0]}' to '{ends[1]}'.")


def _fits(given: tf.TypeSpec, wanted: tf.TypeSpec) -> bool:
    return bool(given.dtype == wanted.dtype and given.shape.is_compatible_with(wanted.shape))


def value_checks(graph: tfgnn.GraphTensor) -> Iterator[Check]:
    for name, piece in (*graph.node_sets.items(), *graph.edge_sets.items()):
        graph_of = owners(piece.sizes)
        for wrong, reason in _feature_faults(piece.features, name):
            yield tf.gather_nd(graph_of, tf.where(wrong)), reason
        if isinstance(piece, tfgnn.EdgeSet):
            for node_set_name, indices in piece.adjacency.get_indices_dict().values():
                sizes = graph.node_sets[node_set_name].sizes
                local = indices - tf.gather(tf.cumsum(sizes, exclusive=True), graph_of)
                outside = (local < 0) | (local >= tf.gather(sizes, graph_of))
                yield (
                    tf.gather_nd(graph_of, tf.where(outside)),
                    f"an edge of '{name}' ends at a node that its graph does not have. "
                    "Number each graph's nodes from 0.",
                )


def _feature_faults(features: tfgnn.Fields, set_name: str) -> Iterator[tuple[tf.Tensor, str]]:
    """For each kind of fault, which items of the set have it."""

    def per_item(wrong: tf.Tensor) -> tf.Tensor:
        return tf.reduce_any(wrong, axis=list(range(1, wrong.shape.rank)))

    for name, values in features.items():
        if values.dtype.is_floating:
            yield per_item(~tf.math.is_finite(values)), f"'{name}' of '{set_name}' is not finite."
        if name in (names.MULTIPLICITY, names.ATOMIC_NUMBER, names.LENGTH):
            yield per_item(values < 0), f"'{name}' of '{set_name}' is negative."
    numbers, shares = features.get(names.ATOMIC_NUMBER), features.get(names.OCCUPANCY)
    if isinstance(numbers, tf.RaggedTensor) and isinstance(shares, tf.RaggedTensor):
        yield (
            numbers.row_lengths() != shares.row_lengths(),
            "a site needs one occupancy for each atomic number.",
        )
