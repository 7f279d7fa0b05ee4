"""The SavedModel for TF Serving."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.graph_schema.parsing import parse_graphs
from tfcgnn.graph_schema.recipe_mark import marked
from tfcgnn.keras2 import tf, tfgnn, without_autograph
from tfcgnn.layers.shared.sparse import portable_ops
from tfcgnn.models.cgnn.in_graph.request import SPECS
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.serving import warm_up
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
) -> Path:
    """Adds the next numbered version to `base`. With a CGNN's `recipe`, it takes structures."""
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
        both = _function(lambda inputs: apply(build(inputs)), specs)
        parts = [lambda inputs: both(inputs)[0], lambda inputs: {"embedding": both(inputs)[1]}]
        has_embedding = both.get_concrete_function().structured_outputs[1] is not None
        for name, part in zip(names[: 1 + has_embedding], parts, strict=False):
            signatures[name], requests[name] = _function(part, specs), request
            setattr(archive, name, signatures[name])  # so that Keras 3 can pass it a dict

    base.mkdir(parents=True, exist_ok=True)
    with portable_ops():
        apply = _function(readout)
        add(
            ("serving_default", "graph_embeddings"),
            tf.TensorSpec([None], tf.string, "examples"),
            lambda examples: parse_graphs(schema, examples),
            {"examples": np.array([warm_up.smallest_example(schema)], object)},
        )
        if recipe and (build := recipe.family.in_graph_builder(recipe)):
            add(
                ("structures", "embeddings"),
                SPECS,
                lambda inputs: marked(build(inputs), recipe.settings.recipe_mark()),
                warm_up.CAESIUM_CHLORIDE,
            )
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        taken = [int(path.name) for path in base.iterdir() if path.name.isdecimal()]
        version = base / str(max(taken, default=0) + 1)
        with atomic(version) as draft:  # TF Serving passes over a name that is not a number
            tf.saved_model.save(archive, str(draft), signatures, options)
            warm_up.write_warm_up(draft, requests)
    return version


def _function(body: Callable[[Any], Any], specs: Any = None) -> Any:
    @without_autograph
    def call(inputs: Any) -> Any:
        return body(inputs)

    return tf.function(call, input_signature=None if specs is None else [specs], autograph=False)
