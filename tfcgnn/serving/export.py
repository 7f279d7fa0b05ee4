"""The SavedModel for TF Serving."""

from collections.abc import Callable
from pathlib import Path

from tfcgnn.graph_schema.parsing import parse_graphs
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.sparse import portable_ops
from tfcgnn.storage import atomic


def export(
    model: tf.keras.Model,
    outputs_of: Callable[[tfgnn.GraphTensor], dict[str, tf.Tensor]],
    schema: tfgnn.proto.GraphSchema,
    path: Path,
) -> None:
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="examples")])
    def serving_default(examples: tf.Tensor) -> dict[str, tf.Tensor]:
        return outputs_of(parse_graphs(schema, examples))

    # Only the variables are tracked: tracing every Keras layer on its own would take a minute.
    archive = tf.Module()
    archive.weights = list(model.weights)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as draft, portable_ops():
        tf.saved_model.save(
            archive,
            str(draft),
            {"serving_default": serving_default},
            tf.saved_model.SaveOptions(experimental_custom_gradients=False),
        )
