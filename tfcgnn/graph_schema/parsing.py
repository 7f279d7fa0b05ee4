"""From serialized GraphTensors to one merged and checked graph."""

import re

from tfcgnn.graph_schema import names, recipe_mark
from tfcgnn.graph_schema.segments import owners
from tfcgnn.graph_schema.validation import require, value_checks
from tfcgnn.keras2 import tf, tfgnn

_MARK = f"context/{recipe_mark.PREFIX}"


def parse_graphs(
    schema: tfgnn.proto.GraphSchema, examples: tf.Tensor, checks_mark: bool = False
) -> tfgnn.GraphTensor:
    """Parses a vector of `tfgnn.write_example` strings. An absent `multiplicity` means 1."""
    spec = tfgnn.create_graph_spec_from_schema_pb(schema)
    io_spec = tfgnn.get_io_spec(spec)
    marks = [key for key in io_spec if key.startswith(_MARK)]
    # Graphs that were built elsewhere, or by 0.1.0, have no mark.
    fields = tf.io.parse_example(
        examples, {key: io_spec[key] for key in io_spec if key not in marks}
    )
    fields |= {key: tf.ones_like(examples, tf.float32)[:, None] for key in marks}
    sizes = {key: tf.reshape(size, [-1]) for key, size in fields.items() if key.endswith("#size")}

    # Checked before merging, where one graph's surplus would silently become the next one's.
    checks = _recipe_checks(examples, spec, fields) if checks_mark else []
    for key, values in fields.items():
        prefix, _, name = key.partition(".")
        if name != "#size" and not key.startswith("context/"):
            lengths = tf.cast(values.row_lengths(), tf.int64)
            wrong = lengths != tf.cast(sizes[f"{prefix}.#size"], tf.int64)
            wrong &= (lengths > 0) | (name != names.MULTIPLICITY)
            checks.append(require(tf.where(wrong), f"'{key}' does not have '#size' entries."))
    real = tf.add_n([sizes[f"nodes/{name}.#size"] for name in spec.node_sets_spec])
    checks.append(require(tf.where(real <= 0), "it has no nodes. Is it a graph of this schema?"))

    with tf.control_dependencies(checks):
        sizes = {key: tf.cast(tf.identity(size), tf.int32) for key, size in sizes.items()}

    def features(prefix: str, piece: tfgnn.NodeSetSpec | tfgnn.EdgeSetSpec) -> tfgnn.Fields:
        merged = {}
        for name, wanted in piece.features_spec.items():
            values = fields[f"{prefix}.{name}"]
            if name == names.MULTIPLICITY:
                merged[name] = _ones_where_absent(values, sizes[f"{prefix}.#size"])
            else:
                merged[name] = tf.cast(values.values, wanted.dtype)
        return merged

    def end(prefix: str, node_set_name: str, field: str) -> tuple[str, tf.Tensor]:
        starts = tf.cumsum(sizes[f"nodes/{node_set_name}.#size"], exclusive=True)
        local = tf.clip_by_value(fields[f"{prefix}.{field}"].values, -1, 2**30)
        offsets = tf.gather(starts, owners(sizes[f"{prefix}.#size"]))
        return node_set_name, tf.cast(local, tf.int32) + offsets

    def of_context(name: str, dtype: tf.DType) -> tfgnn.Field:
        values = fields[f"context/{name}"]
        return tf.cast(
            values.values if isinstance(values, tf.RaggedTensor) else values[:, 0], dtype
        )

    graph = tfgnn.GraphTensor.from_pieces(
        context=tfgnn.Context.from_fields(
            sizes=tf.ones_like(examples, tf.int32),
            features={
                name: of_context(name, wanted.dtype)
                for name, wanted in spec.context_spec.features_spec.items()
            },
        ),
        node_sets={
            name: tfgnn.NodeSet.from_fields(
                sizes=sizes[f"nodes/{name}.#size"], features=features(f"nodes/{name}", nodes)
            )
            for name, nodes in spec.node_sets_spec.items()
        },
        edge_sets={
            name: tfgnn.EdgeSet.from_fields(
                sizes=sizes[f"edges/{name}.#size"],
                features=features(f"edges/{name}", edges),
                adjacency=tfgnn.Adjacency.from_indices(
                    end(f"edges/{name}", edges.adjacency_spec.source_name, "#source"),
                    end(f"edges/{name}", edges.adjacency_spec.target_name, "#target"),
                ),
            )
            for name, edges in spec.edge_sets_spec.items()
        },
    )
    with tf.control_dependencies([require(*check) for check in value_checks(graph)]):
        return tf.nest.map_structure(tf.identity, graph, expand_composites=True)


def _recipe_checks(
    examples: tf.Tensor, spec: tfgnn.GraphTensorSpec, fields: tfgnn.Fields
) -> list[tf.Operation]:
    if (mark := recipe_mark.mark_of(spec)) is None:
        return []
    reduced = {name: value for name, value in mark.items() if name != "quotient"}
    own = [recipe_mark.feature_name(one) for one in (reduced, reduced | {"quotient": False})]
    has_any, has_ours = (
        tf.strings.regex_full_match(examples, rf"\C*context/({'|'.join(map(re.escape, marks))})\C*")
        for marks in ([recipe_mark.PREFIX], filter(None, own))
    )
    reason = "it was built with other settings than the model's graphs. Use the run's own."
    is_other = has_any & ~has_ours
    if mark["family"] == "cgnn" and not mark.get("bond_lengths"):  # those of cgnn-distance
        lengths = re.escape(f"edges/{names.BONDS}.{names.LENGTH}")
        is_other |= ~has_any & tf.strings.regex_full_match(examples, rf"\C*{lengths}\x12\C*")
    checks = [require(tf.where(is_other), reason)]
    for key in fields if "quotient" in mark else []:
        if key.startswith("nodes/") and key.endswith(f".{names.MULTIPLICITY}"):
            reason = "the model takes full graphs. Build it with quotient=False."
            checks.append(require(tf.where(tf.reduce_any(fields[key] > 1, axis=1)), reason))
    return checks


def _ones_where_absent(values: tf.RaggedTensor, sizes: tf.Tensor) -> tf.Tensor:
    given = tf.gather(values.row_lengths() > 0, owners(sizes))
    return tf.tensor_scatter_nd_update(
        tf.ones_like(given, tf.float32), tf.where(given), values.values
    )
