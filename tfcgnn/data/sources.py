"""A data set's graphs by row number, from memory or streamed from prepared records."""

import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfcgnn.data.components import Components
from tfcgnn.data.prepared import Shards
from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.features import with_context
from tfcgnn.graph_schema.parsing import parse_graphs
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.recipe import GraphRecipe

Take = Callable[[tf.Tensor], tfgnn.GraphTensor]


class GraphSource:
    """`take(rows)` merges the graphs of any rows, in any order, inside tf.data or outside."""

    def __init__(
        self, graphs: list[Any] | Shards, recipe: GraphRecipe, features: np.ndarray | None
    ) -> None:
        self.is_streamed = isinstance(graphs, Shards)
        self._chunk_size = recipe.settings.training.prediction_batch_size
        if isinstance(graphs, Shards):
            take = _from_records(graphs, recipe.schema())
        else:
            take = _from_memory(recipe.tensor([graph for graph in graphs if graph]), graphs)

        def with_features(rows: tf.Tensor) -> tfgnn.GraphTensor:
            added = {} if features is None else {names.FEATURES: tf.gather(features, rows)}
            return with_context(take(rows), added)

        self.take: Take = tf.function(
            with_features, [tf.TensorSpec([None], tf.int32)], autograph=False
        )

    def chunks(self, rows: np.ndarray) -> Iterator[tfgnn.GraphTensor]:
        for start in range(0, len(rows), self._chunk_size):
            yield self.take(tf.constant(rows[start : start + self._chunk_size], tf.int32))


def _from_memory(present: tfgnn.GraphTensor, by_row: list[Any]) -> Take:
    components = Components(present)
    positions = tf.constant(np.cumsum([bool(graph) for graph in by_row]) - 1, tf.int32)
    return lambda rows: components.take(tf.gather(positions, rows))


def _from_records(shards: Shards, schema: tfgnn.proto.GraphSchema) -> Take:
    """Reads each record where it lies, so the shuffle is a full one and needs no buffer."""

    def read(rows: np.ndarray) -> np.ndarray:
        places = shards.index[rows]
        records = np.empty(len(rows), object)
        numbers, offsets, lengths = (places[key].tolist() for key in ("shard", "offset", "length"))
        order = sorted(range(len(rows)), key=numbers.__getitem__)
        for number, members in itertools.groupby(order, numbers.__getitem__):
            with shards.paths[number].open("rb", buffering=0) as file:
                for member in members:
                    file.seek(offsets[member], os.SEEK_SET)
                    records[member] = file.read(lengths[member])
        return records

    def take(rows: tf.Tensor) -> tfgnn.GraphTensor:
        records = tf.numpy_function(read, [rows], tf.string, stateful=False)
        return parse_graphs(schema, tf.ensure_shape(records, [None]))

    return take
