"""tf.data pipelines that feed Keras."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tfcgnn.data.components import Components
from tfcgnn.errors import InputError
from tfcgnn.keras2 import tf, tfgnn, without_autograph


def batches(
    graphs: tfgnn.GraphTensor,
    targets: ArrayLike | Mapping[str, ArrayLike] | None = None,
    *,
    sample_weights: ArrayLike | None = None,
    rows: ArrayLike | None = None,
    batch_size: int = 128,
    shuffle: bool = False,
    seed: int | None = None,
) -> tf.data.Dataset:
    """A data set for `fit`, `evaluate` or `predict`, in which each batch is one merged graph.

    Args:
        graphs: A scalar GraphTensor with one component per graph, in any schema.
        targets: A number, or a row of numbers, for each graph. Batches are then pairs of a graph
            and a `[graphs, targets]` tensor. A dict of such is for a model with named outputs.
            NaN or None is a missing value. A graph that has no value gets the sample weight 0.
        sample_weights: A weight for each graph, which becomes the third part of each batch.
        rows: The graphs to use, counted from 0. By default, all of them.
        batch_size: Graphs per batch. The last batch may be smaller.
        shuffle: Take the graphs in a new order on every pass.
        seed: The seed of that order.
    """
    components = Components(graphs)
    chosen = _checked_rows(rows, len(components))
    if targets is None and sample_weights is not None:
        raise InputError("sample weights need targets. Give both, or neither.")
    labels = () if targets is None else _labels(targets, sample_weights, len(components), chosen)

    @without_autograph
    def batch(indices: tf.Tensor) -> Any:
        graph = components.take(indices)
        own = tf.nest.map_structure(lambda column: tf.gather(column, indices), labels)
        return (graph, *own) if own else graph

    order = tf.data.Dataset.from_tensor_slices(chosen)
    if shuffle:
        order = order.shuffle(max(len(chosen), 1), seed=seed)
    return prefetched(order.batch(batch_size).map(batch), 2)


def _labels(targets: Any, weights: Any, count: int, chosen: np.ndarray) -> tuple[Any, ...]:
    """The targets and, if any are given or needed, the weights; each by name if the targets are."""
    named = targets if isinstance(targets, Mapping) else {"": targets}
    given = np.ones(count, np.float32) if weights is None else _per_graph(weights, count, "weights")
    if given.ndim > 1 or not (np.isfinite(given) & (given >= 0)).all():
        raise InputError("a sample weight must be one finite number, and not negative.")
    values, factors, needs_weights = {}, {}, weights is not None
    for name, column in named.items():
        cells = _per_graph(column, count, "targets")
        cells = cells[:, None] if cells.ndim == 1 else cells
        is_empty = np.isnan(cells).all(axis=tuple(range(1, cells.ndim)))
        needs_weights |= bool(is_empty[chosen].any())
        cells[is_empty] = 0
        # Keras divides by the number of graphs, so those with a value must make up for the rest.
        stretch = np.float32(len(chosen) / (int((~is_empty[chosen]).sum()) or 1))
        values[name], factors[name] = tf.constant(cells), tf.constant(given * ~is_empty * stretch)
    parts = (values, factors)[: 1 + needs_weights]
    return parts if isinstance(targets, Mapping) else tuple(part[""] for part in parts)


def _per_graph(given: Any, count: int, what: str) -> np.ndarray:
    try:
        values = np.array(given, ndmin=1)
        values = np.where(pd.isna(values), np.nan, values).astype(np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {what} must be numbers ({error}).") from None
    if len(values) != count:
        raise InputError(
            f"there are {count} graphs but {len(values)} rows of {what}. "
            "Give one row for each graph."
        )
    return values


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
