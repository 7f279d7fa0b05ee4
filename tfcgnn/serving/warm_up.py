"""The requests that TF Serving runs before it takes a version into service."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.readers.tables.features import Feature

CAESIUM_CHLORIDE = {
    "lattice": 4.12 * np.eye(3)[None],
    "frac_coords": np.array([[[0, 0, 0], [0.5, 0.5, 0.5]]]),
    "atomic_numbers": np.array([[55, 17]], np.int32),
    "num_atoms": np.array([2], np.int32),
}


def smallest_example(schema: tfgnn.proto.GraphSchema, features: Sequence[Feature] = ()) -> bytes:
    """A graph with one item in each set, and zeros for features other than the table's."""
    example = tf.train.Example()
    fields = example.features.feature
    pieces = {f"nodes/{name}.": nodes for name, nodes in schema.node_sets.items()}
    pieces |= {f"edges/{name}.": edges for name, edges in schema.edge_sets.items()}
    for prefix in pieces:
        fields[f"{prefix}#size"].int64_list.value.append(1)
        for end in ("#source", "#target") if prefix.startswith("edges/") else ():
            fields[prefix + end].int64_list.value.append(0)
    for prefix, piece in (pieces | {"context/": schema.context}).items():
        for name, feature in piece.features.items():
            count = 1
            for axis, dimension in enumerate(feature.shape.dim, start=1):
                if dimension.size < 0:
                    fields[f"{prefix}{name}.d{axis}"].int64_list.value.extend([1] * count)
                count *= abs(dimension.size)
            dtype, field = tf.as_dtype(feature.dtype), fields[prefix + name]
            if dtype == tf.string:
                field.bytes_list.value.extend([b""] * count)
            else:
                (field.float_list if dtype.is_floating else field.int64_list).value.extend(
                    [0] * count
                )
    for given in features:
        field = fields[f"context/{given.name}"]
        (field.bytes_list if given.categories else field.float_list).value[:] = (
            given.example.tolist()
        )
    return bytes(example.SerializeToString(deterministic=True))


def write_warm_up(saved_model: Path, requests: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    """`requests` has the inputs for each signature."""
    (saved_model / "assets.extra").mkdir()
    path = saved_model / "assets.extra" / "tf_serving_warmup_requests"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in requests.items():
            log = PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, values in inputs.items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
            writer.write(log.SerializeToString(deterministic=True))
