"""The SavedModel for TF Serving."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.graph_schema.features import with_context, with_examples
from tfcgnn.graph_schema.parsing import parse_graphs
from tfcgnn.graph_schema.recipe_mark import marked
from tfcgnn.graph_schema.writing import serialized_graphs
from tfcgnn.keras2 import full_float32, tf, tfgnn, without_autograph
from tfcgnn.layers.shared.sparse import portable_ops
from tfcgnn.models.cgnn.in_graph.request import SPECS
from tfcgnn.models.ensemble import members_of
from tfcgnn.models.extended import is_plain_network
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.tables.features import Feature
from tfcgnn.serving import agreement, warm_up
from tfcgnn.storage import atomic

Tensors = dict[str, tf.Tensor]
# From a merged graph to the outputs by name, and the embeddings if the model has them.
Readout = Callable[[tfgnn.GraphTensor], tuple[Tensors, tf.Tensor | None]]


def write_version(
    base: Path,
    model: tf.keras.Model,
    readout: Readout,
    schema: tfgnn.proto.GraphSchema,
    recipe: GraphRecipe | None,
    features: Sequence[Feature] = (),
) -> Path:
    """Adds the next numbered version to `base`. With a `recipe`, it may take structures."""
    # Tracking the Keras layers themselves would trace each on its own, and take a minute.
    archive = tf.Module()
    archive.weights = list(model.weights)
    archive.tables = [
        part
        for part in tf.train.TrackableView(model).descendants()
        if isinstance(part, tf.saved_model.experimental.TrackableResource)
    ]
    signatures, requests = {}, {}

    def add(names: tuple[str, str], specs: Any, build: Any, request: Mapping[str, Any]) -> None:
        """The signatures of one kind of input, which share one trace of the graph's building."""
        both = _function(lambda inputs: apply(build(inputs)), specs).get_concrete_function()
        parts = [lambda inputs: both(inputs)[0], lambda inputs: {"embedding": both(inputs)[1]}]
        has_embedding = both.structured_outputs[1] is not None
        for name, part in zip(names[: 1 + has_embedding], parts, strict=False):
            signatures[name], requests[name] = _function(part, specs), request
            setattr(archive, name, signatures[name])  # so that Keras 3 can pass it a dict

    def keras_outputs(graph: tfgnn.GraphTensor) -> Tensors:
        return readout(with_examples(graph, features))[0]

    def structures(inputs: Tensors) -> tfgnn.GraphTensor:
        assert build and recipe
        sizes = inputs["num_atoms"]
        given = {one.name: tf.reshape(inputs[one.input_name], tf.shape(sizes)) for one in features}
        return with_context(marked(build(inputs), recipe.settings.recipe_mark()), given)

    examples = np.array([warm_up.smallest_example(schema, features)], object)
    build = recipe.family.in_graph_builder(recipe) if recipe else None
    with portable_ops(), full_float32():
        apply = _function(readout)
        if build and recipe:
            if not all(map(is_plain_network, members_of(model))):
                agreement.check_on_full_graphs(keras_outputs, recipe)
            own = {one.input_name: one.example for one in features}
            specs = {
                name: tf.TensorSpec([None], tf.as_dtype(own[name].dtype), name) for name in own
            }
            add(
                ("structures", "embeddings"),
                SPECS | specs,
                structures,
                warm_up.CAESIUM_CHLORIDE | own,
            )
            graphs = agreement.sample_graphs(recipe, is_full=True)
            request = agreement.SAMPLE_REQUEST | {name: own[name].repeat(2) for name in own}
            expected = keras_outputs(graphs)
            agreement.check_signature("structures", signatures["structures"](request), expected)
            samples = serialized_graphs(with_examples(graphs, features))
        else:
            alone = tfgnn.parse_single_example(
                tfgnn.create_graph_spec_from_schema_pb(schema), examples[0]
            )
            samples = [examples[0]] * 2
            expected = {name: tf.concat([row] * 2, 0) for name, row in keras_outputs(alone).items()}
        add(
            ("serving_default", "graph_embeddings"),
            tf.TensorSpec([None], tf.string, "examples"),
            lambda examples: parse_graphs(schema, examples, checks_mark=True),
            {"examples": examples},
        )
        served = signatures["serving_default"](tf.constant(samples))
        agreement.check_signature("serving_default", served, expected)

        base.mkdir(parents=True, exist_ok=True)
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        taken = [int(path.name) for path in base.iterdir() if path.name.isdecimal()]
        version = base / str(max(taken, default=0) + 1)
        with atomic(version) as draft:  # TF Serving passes over a name that is not a number
            tf.saved_model.save(archive, str(draft), signatures, options)
            warm_up.write_warm_up(draft, dict(sorted(requests.items())))
    return version


def _function(body: Callable[[Any], Any], specs: Any = None) -> Any:
    @without_autograph
    def call(inputs: Any) -> Any:
        return body(inputs)

    return tf.function(call, input_signature=None if specs is None else [specs], autograph=False)
