"""A row's features in its graph's context: by name as they are given, and as one vector."""

from collections.abc import Mapping, Sequence
from typing import Any

from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.validation import require
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.readers.tables.features import Feature


def encoded(features: Sequence[Feature], values: Mapping[str, Any]) -> tf.Tensor:
    """Numbers standardised, and categories one-hot."""
    columns, checks = [], []
    for feature in features:
        given = tf.convert_to_tensor(values[feature.name])[:, None]
        if feature.categories:
            column = tf.cast(given == tf.constant(feature.categories), tf.float32)
            wrong = tf.reduce_sum(column, axis=1) != 1
            reason = f"'{feature.name}' must be one of {', '.join(feature.categories[:20])}."
        else:
            column = (given - feature.mean) / feature.scale
            wrong, reason = ~tf.math.is_finite(column[:, 0]), f"'{feature.name}' is not finite."
        columns.append(column)
        checks.append(require(tf.where(wrong)[:, 0], reason))
    with tf.control_dependencies(checks):
        return tf.identity(tf.concat(columns, axis=1))


def with_context(graph: tfgnn.GraphTensor, added: Mapping[str, Any]) -> tfgnn.GraphTensor:
    tensors = {name: tf.convert_to_tensor(values) for name, values in added.items()}
    return graph.replace_features(context={**graph.context.features, **tensors}) if added else graph


def with_encoded(graph: tfgnn.GraphTensor, features: Sequence[Feature]) -> tfgnn.GraphTensor:
    """From the features that its context has by name."""
    if not features:
        return graph
    return with_context(graph, {names.FEATURES: encoded(features, graph.context.features)})


def with_examples(graph: tfgnn.GraphTensor, features: Sequence[Feature]) -> tfgnn.GraphTensor:
    """A usable value of each feature, by name."""
    first = tf.zeros_like(graph.context.sizes)
    return with_context(graph, {one.name: tf.gather(one.example, first) for one in features})


def with_encoded_examples(
    graph: tfgnn.GraphTensor, features: Sequence[Feature]
) -> tfgnn.GraphTensor:
    return with_encoded(with_examples(graph, features), features)
