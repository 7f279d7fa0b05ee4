"""The input pipelines of a run: each global batch, shared out among the replicas."""

import dataclasses
import math
from typing import Any

import numpy as np

from tfcgnn.data.batches import prefetched
from tfcgnn.data.padding import Padding
from tfcgnn.data.sources import GraphSource
from tfcgnn.keras2 import tf, without_autograph


@dataclasses.dataclass(frozen=True)
class Feed:
    """An element is a replica's graph, its targets, and the filled cells of the whole batch.

    The pipelines are endless, as Keras would otherwise set them up anew for each epoch, and as
    tf.distribute cannot make up an empty graph for a replica whose input has ended.
    """

    source: GraphSource
    values: np.ndarray
    batch_size: int
    strategy: tf.distribute.Strategy
    padding: Padding | None

    def steps(self, rows: np.ndarray) -> int:
        return math.ceil(len(rows) / self.batch_size)

    def training(self, rows: np.ndarray, seed: int, first_epoch: int) -> Any:
        """The order depends on the seed and the epoch alone, so a resumed run repeats it."""

        @without_autograph
        def batches_in(epoch: tf.Tensor) -> tf.data.Dataset:
            order = tf.random.experimental.stateless_shuffle(rows, tf.stack([seed, epoch]))
            return self._batches(order)

        def pipeline(context: tf.distribute.InputContext) -> tf.data.Dataset:
            epochs = tf.data.Dataset.counter(first_epoch)
            return prefetched(self._shares(epochs.flat_map(batches_in), context).repeat(), 4)

        return self.strategy.distribute_datasets_from_function(pipeline)

    def validation(self, rows: np.ndarray) -> Any:
        def pipeline(context: tf.distribute.InputContext) -> tf.data.Dataset:
            shares = self._shares(self._batches(rows), context)
            return prefetched((shares if self.source.is_streamed else shares.cache()).repeat(), 4)

        return self.strategy.distribute_datasets_from_function(pipeline)

    def _batches(self, rows: Any) -> tf.data.Dataset:
        return tf.data.Dataset.from_tensor_slices(tf.cast(rows, tf.int32)).batch(self.batch_size)

    def _shares(
        self, batches: tf.data.Dataset, context: tf.distribute.InputContext
    ) -> tf.data.Dataset:
        replicas = context.num_replicas_in_sync
        local = replicas // context.num_input_pipelines
        first = local * context.input_pipeline_id
        values = tf.constant(self.values, tf.float32)

        @without_autograph
        def with_replicas(rows: tf.Tensor) -> tf.data.Dataset:
            numbers = tf.data.Dataset.range(first, first + local, output_type=tf.int32)
            return tf.data.Dataset.zip(tf.data.Dataset.from_tensors(rows).repeat(), numbers)

        @without_autograph
        def share(rows: tf.Tensor, replica: tf.Tensor) -> tuple[Any, tf.Tensor, tf.Tensor]:
            filled = tf.math.count_nonzero(~tf.math.is_nan(tf.gather(values, rows)))
            own = rows[replica::replicas]  # which may be none
            batch = self.source.take(own), tf.gather(values, own)
            return *(self.padding(*batch) if self.padding else batch), tf.cast(filled, tf.float32)

        return batches.flat_map(with_replicas).map(share)
