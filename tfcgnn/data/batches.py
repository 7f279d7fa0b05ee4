"""tf.data pipelines that feed Keras."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfcgnn.data.components import Components
from tfcgnn.errors import InputError
from tfcgnn.keras2 import tf, tfgnn, without_autograph


def batches(
    graphs: tfgnn.GraphTensor,
    targets: ArrayLike | None = None,
    *,
    rows: ArrayLike | None = None,
    batch_size: int = 128,
    shuffle: bool = False,
    seed: int | None = None,
) -> tf.data.Dataset:
    """A data set for `fit`, `evaluate` or `predict`, in which each batch is one merged graph.

    Args:
        graphs: A scalar GraphTensor with one component per graph, in any schema.
        targets: A number, or a row of numbers, for each graph. Batches are then pairs of a graph
            and a `[graphs, targets]` tensor.
        rows: The graphs to use, counted from 0. By default, all of them.
        batch_size: Graphs per batch. The last batch may be smaller.
        shuffle: Take the graphs in a new order on every pass.
        seed: The seed of that order.
    """
    components = Components(graphs)
    chosen = _checked_rows(rows, len(components))
    labels = None
    if targets is not None:
        values = np.atleast_1d(np.asarray(targets, np.float32))
        if len(values) != len(components):
            raise InputError(
                f"there are {len(components)} graphs but {len(values)} rows of targets. "
                "Give one row for each graph."
            )
        labels = tf.constant(values[:, None] if values.ndim == 1 else values)

    @without_autograph
    def batch(indices: tf.Tensor) -> Any:
        graph = components.take(indices)
        return graph if labels is None else (graph, tf.gather(labels, indices))

    order = tf.data.Dataset.from_tensor_slices(chosen)
    if shuffle:
        order = order.shuffle(max(len(chosen), 1), seed=seed)
    return prefetched(order.batch(batch_size).map(batch), 2)


def prefetched(dataset: tf.data.Dataset, count: int) -> tf.data.Dataset:
    """Without autotuning, whose sleeping thread holds up an iterator's end for up to a minute."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.prefetch(count).with_options(options)


def _checked_rows(rows: ArrayLike | None, count: int) -> np.ndarray:
    try:
        everything = np.arange(count, dtype=np.int32)
        return everything if rows is None else everything[np.asarray(rows) if np.size(rows) else []]
    except IndexError as error:
        raise InputError(f"rows must be row numbers of the {count} graphs: {error}.") from None
