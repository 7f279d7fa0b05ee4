"""Messages shared by kind, with the right gradient for every input.

Sharing gives right outputs, and right gradients for the weights. But it computes from one node of
each kind, and that node would get the gradient of them all.
"""

from collections.abc import Callable, Sequence
from typing import Any

from tensorflow.python.eager.record import should_record_backprop

from tfcgnn.keras2 import tf, tfgnn, traces_real_graphs
from tfcgnn.layers.shared.batch_norm import statistics_kept
from tfcgnn.layers.shared.switch import Switch

_inputs_cut_off = Switch()


def shared_by_kind(
    compute: Callable[[tfgnn.GraphTensor, bool], tf.Tensor],
    graph: tfgnn.GraphTensor,
    *,
    in_training: bool,
) -> tf.Tensor:
    """`compute(graph, True)`, with the gradients for `graph` of `compute(graph, False)`.

    That unshared pass runs only when they are asked for. If weights come before `graph`, training
    always asks, and is faster without sharing: `in_training` says whether to share there.
    """
    if _inputs_cut_off:  # an enclosing call has the gradients in hand
        return compute(graph, True)
    parts = tf.nest.flatten(graph, expand_composites=True)
    places = [place for place, part in enumerate(parts) if part.dtype.is_floating]
    floats = [parts[place] for place in places]
    training = _InMode(lambda _, training: training)(graph)
    # Where those gradients are sure to be taken, or traced by a save, one unshared pass is cheaper.
    if should_record_backprop(floats) or not traces_real_graphs() or (training and not in_training):
        return compute(graph, False)

    def with_floats(floats: Sequence[tf.Tensor]) -> tfgnn.GraphTensor:
        merged = dict(enumerate(parts)) | dict(zip(places, floats, strict=True))
        return tf.nest.pack_sequence_as(graph, list(merged.values()), expand_composites=True)

    with _inputs_cut_off():
        result = compute(with_floats([*map(tf.stop_gradient, floats)]), True)
    shape = tf.shape(result)

    # For a tape around a tf.function. It is an op of its own, which other tapes pass over.
    @tf.custom_gradient
    def zeros(*floats: tf.Tensor) -> tuple[tf.Tensor, Any]:
        def gradient(upstream: tf.Tensor) -> list[tf.Tensor]:
            unshared = _InMode(lambda graph, _: compute(graph, False))
            with tf.GradientTape(watch_accessed_variables=False) as tape, statistics_kept():
                own = [*map(tf.identity, floats)]  # one tensor may be several features
                tape.watch(own)
                again = unshared(with_floats(own), training=training)
            found = tape.gradient(again, own, upstream, unconnected_gradients="zero")
            return [*map(tf.convert_to_tensor, found)]

        return tf.zeros(shape, result.dtype), gradient

    return result + zeros(*floats) if floats else result


class _InMode(tf.keras.layers.Layer):
    """Keras tells only a layer whether it is training, and only a layer tells those within it."""

    def __init__(self, run: Callable[[tfgnn.GraphTensor, bool], Any]) -> None:
        super().__init__(name="in_mode")
        self._run = run

    def call(self, graph: tfgnn.GraphTensor, training: bool = False) -> Any:
        return self._run(graph, training)
