"""A user's own model as the TensorFlow ops that it computes, so that it opens without its code.

Only ops that compute are allowed. One that calls Python, or touches a file or a network, is not.
"""

import io
import json
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
from tensorflow.python.framework import op_def_registry

from tfcgnn.errors import InputError
from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.features import with_encoded_examples
from tfcgnn.graph_schema.recipe_mark import check_same, mark_of, marked
from tfcgnn.keras2 import tf, tfgnn, without_autograph
from tfcgnn.layers.shared.sparse import portable_ops
from tfcgnn.readers import files
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.weights import named_weights

_STATEFUL_BUT_HARMLESS = frozenset(
    [
        *("ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape", "Assert"),
        *("If", "While", "Case", "StatefulPartitionedCall", "CheckNumerics", "CheckNumericsV2"),
        *("LookupTableFindV2", "LookupTableSizeV2"),
    ]
)
# TensorFlow does not count these as stateful.
_REACHING_OUT = ("PyFunc", "File", "Dataset", "Immutable", "Remote", "Debug", "Proto", "Vocab")


def traced_file(model: tf.keras.Model, config: RunConfig) -> bytes:
    """The model's ops, with its weights left as inputs that have their names."""
    recipe = config.recipe
    spec = _bare(with_encoded_examples(recipe.tensor([]), config.features), config).spec
    spec = spec.relax(num_components=True, num_nodes=True, num_edges=True)

    @without_autograph
    def predict(graph: tfgnn.GraphTensor) -> tf.Tensor:
        return model(marked(graph, recipe.settings.recipe_mark()), training=False)

    with portable_ops():
        function = tf.function(predict, autograph=False).get_concrete_function(spec)
    ops, captured = function.graph.as_graph_def(), function.captured_inputs
    _check_ops(ops, "Write it with TensorFlow's own ops, and without randomness in prediction.")
    inputs = [tensor.name for tensor in function.inputs]
    weights = named_weights(model)
    name_of = {id(weight.handle): name for name, weight in weights.items()}
    tables = {
        id(part.resource_handle): part
        for part in tf.train.TrackableView(model).descendants()
        if isinstance(part, tf.lookup.StaticHashTable)
    }
    arrays: dict[str, Any] = {"ops": np.frombuffer(ops.SerializeToString(), np.uint8)}
    sources = []
    for number, tensor in enumerate(captured):
        if id(tensor) in name_of:
            sources.append(["weight", name_of[id(tensor)]])
        elif id(tensor) in tables:
            keys, values = map(_plain_array, tables[id(tensor)].export())
            arrays |= {f"{number}": keys, f"{number}_values": values}
            sources.append(["table", f"{number}"])
        elif tensor.dtype != tf.resource:
            arrays[f"{number}"] = _plain_array(tensor)
            sources.append(["constant", f"{number}"])
        else:
            raise InputError("the model uses a variable or a table that none of its layers holds.")
    index = {
        "inputs": inputs,
        "captured": sources,
        "output": function.outputs[0].name,
        "weights": {name: [w.dtype.name, w.shape.as_list()] for name, w in weights.items()},
    }
    arrays["index"] = np.frombuffer(json.dumps(index).encode(), np.uint8)
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def _bare(graph: tfgnn.GraphTensor, config: RunConfig) -> tfgnn.GraphTensor:
    kept = [names.FEATURES] * bool(config.features)
    return graph.replace_features(context={name: graph.context[name] for name in kept})


def _plain_array(tensor: tf.Tensor) -> np.ndarray:
    return np.asarray(tensor.numpy(), bytes if tensor.dtype == tf.string else None)


def _nodes(ops: tf.compat.v1.GraphDef) -> Iterator[Any]:
    yield from ops.node
    for function in ops.library.function:
        yield from function.node_def


def _called(attributes: Any) -> Iterator[Any]:
    for value in attributes.values():
        for function in [value.func] * value.HasField("func") + list(value.list.func):
            yield function
            yield from _called(function.attr)


def _check_ops(ops: tf.compat.v1.GraphDef, remedy: str) -> None:
    own = {function.signature.name for function in ops.library.function}
    for node in _nodes(ops):
        for name in (node.op, *(function.name for function in _called(node.attr))):
            known = op_def_registry.get(name)
            if known is None and name in own:
                continue
            is_pure = known and not known.is_stateful and not any(p in name for p in _REACHING_OUT)
            if not (is_pure or name in _STATEFUL_BUT_HARMLESS):
                raise InputError(f"the model has the op {name}, which a run cannot hold. {remedy}")


def _make_private(ops: tf.compat.v1.GraphDef) -> None:
    """Its functions get names that none in this process has, and its ops may run anywhere."""
    suffix = f"_{uuid.uuid4().hex[:8]}"
    own = {function.signature.name for function in ops.library.function}
    for function in ops.library.function:
        function.signature.name += suffix
    ops.library.ClearField("gradient")
    for node in _nodes(ops):
        node.op += suffix * (node.op in own)
        node.device = ""
        node.attr.pop("_gradient_op_type", None)
        for function in _called(node.attr):
            function.name += suffix * (function.name in own)


class TracedModel(tf.keras.Model):
    """Predicts as the model that was traced, once it has that one's weights."""

    def __init__(self, content: bytes, config: RunConfig, name: str) -> None:
        super().__init__(name=name)
        with files.library_errors("the ops of a model"):
            stored = np.load(io.BytesIO(content), allow_pickle=False)
            files.check_archive(stored.zip)
            index = json.loads(stored["index"].tobytes())
            ops = tf.compat.v1.GraphDef.FromString(stored["ops"].tobytes())
            _check_ops(ops, "Do not trust this folder.")
            _make_private(ops)
            weights = {
                name: self.add_weight(f"weight_{number}", shape, dtype, "zeros", trainable=False)
                for number, (name, (dtype, shape)) in enumerate(index["weights"].items())
            }
            self.tables = {
                key: tf.lookup.StaticHashTable(
                    tf.lookup.KeyValueTensorInitializer(stored[key], stored[f"{key}_values"]),
                    stored[f"{key}_values"][0],
                )
                for kind, key in index["captured"]
                if kind == "table"
            }
            constants = {key: stored[key] for kind, key in index["captured"] if kind == "constant"}
            types = {
                f"{node.name}:0": node.attr["dtype"].type
                for node in ops.node
                if node.op == "Placeholder"
            }

        def captured(kind: str, key: str) -> tf.Tensor:
            if kind == "weight":
                tf.compat.v1.get_default_graph().watch_variable(weights[key])
                return tf.identity(weights[key].handle)
            return tf.identity(
                self.tables[key].resource_handle if kind == "table" else constants[key]
            )

        @without_autograph
        def predict(*parts: tf.Tensor) -> tf.Tensor:
            given = [
                tf.cast(part, types[name])
                for part, name in zip(parts, index["inputs"], strict=False)
            ]
            given += [captured(*source) for source in index["captured"]]
            inputs = dict(zip(index["inputs"], given, strict=True))
            return tf.graph_util.import_graph_def(ops, inputs, [index["output"]])[0]

        self._predict = tf.function(predict, autograph=False, reduce_retracing=True)
        object.__setattr__(self, "stored_weights", list(weights.items()))
        self._run_config, self.graph_recipe = config, config.recipe
        self.built = True

    def call(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        settings = self.graph_recipe.settings
        if given := mark_of(graph.spec):
            check_same(settings.recipe_mark(), given)
            if not settings.graph.quotient and "quotient" not in given:
                raise InputError("the model takes full graphs. Build them with quotient=False.")
        bare = _bare(graph, self._run_config)
        return self._predict(*tf.nest.flatten(bare, expand_composites=True))
