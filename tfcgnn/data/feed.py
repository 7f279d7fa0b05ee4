"""The input pipelines of a run: each global batch, shared out among the replicas."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tfcgnn.data.batches import prefetched
from tfcgnn.data.labels import Labels
from tfcgnn.data.padding import Padding
from tfcgnn.data.site_labels import SiteLabels
from tfcgnn.data.sources import GraphSource
from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tf, tfgnn, without_autograph


class Share(NamedTuple):
    """A replica's part of a batch."""

    graph: tfgnn.GraphTensor
    targets: tf.Tensor
    weights: tf.Tensor  # of each cell of the targets; 0 for an empty one
    totals: tf.Tensor  # of the whole batch's weights: on graphs, and on sites


@dataclasses.dataclass(frozen=True)
class Feed:
    """An element is a `Share`.

    The pipelines are endless, as Keras would otherwise set them up anew for each epoch, and as
    tf.distribute cannot make up an empty graph for a replica whose input has ended.
    """

    source: GraphSource
    labels: Labels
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
        labels = self.labels
        values = tf.constant(np.column_stack([labels.values, labels.weights]), tf.float32)
        filled = np.zeros((len(values), 2))
        filled[:, 0] = (~np.isnan(labels.values)).sum(axis=1)
        if sites := labels.sites:
            np.add.at(filled[:, 1], sites.row_of_site, (~np.isnan(sites.values)).sum(axis=1))
            add_site_labels = _site_labeller(sites, labels.weights)
        totals = tf.constant(filled * labels.weights[:, None], tf.float32)

        @without_autograph
        def with_replicas(rows: tf.Tensor) -> tf.data.Dataset:
            numbers = tf.data.Dataset.range(first, first + local, output_type=tf.int32)
            return tf.data.Dataset.zip(tf.data.Dataset.from_tensors(rows).repeat(), numbers)

        @without_autograph
        def share(rows: tf.Tensor, replica: tf.Tensor) -> Share:
            own = rows[replica::replicas]  # which may be none
            graph, cells = self.source.take(own), tf.gather(values, own)
            graph = add_site_labels(graph, own) if sites else graph
            graph, cells = self.padding(graph, cells) if self.padding else (graph, cells)
            targets = cells[:, :-1]
            weights = tf.where(tf.math.is_nan(targets), 0.0, cells[:, -1:])
            return Share(graph, targets, weights, tf.reduce_sum(tf.gather(totals, rows), axis=0))

        return batches.flat_map(with_replicas).map(share)


def _site_labeller(
    sites: SiteLabels, row_weights: np.ndarray
) -> Callable[[tfgnn.GraphTensor, tf.Tensor], tfgnn.GraphTensor]:
    """Gives each node the labels of all its sites, which may differ, and then their weights."""
    by_node = np.lexsort((sites.node_of_site, sites.row_of_site))
    weights = ~np.isnan(sites.values) * row_weights[sites.row_of_site, None]
    cells = tf.constant(np.hstack([np.nan_to_num(sites.values), weights])[by_node], tf.float32)
    by_row = tf.RaggedTensor.from_row_lengths(cells, sites.counts.astype(np.int64), validate=False)

    def labelled(graph: tfgnn.GraphTensor, rows: tf.Tensor) -> tfgnn.GraphTensor:
        name = names.of_sites(graph.node_sets)
        features = graph.node_sets[name].features
        counts = tf.cast(features[names.MULTIPLICITY], graph.row_splits_dtype)
        own = tf.RaggedTensor.from_row_lengths(
            tf.gather(by_row, rows).values, counts, validate=False
        )
        return graph.replace_features(node_sets={name: {**features, names.SITE_LABELS: own}})

    return labelled
