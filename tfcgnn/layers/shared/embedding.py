"""The initial state of each node."""

import dataclasses
import json
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfcgnn.errors import InputWarning
from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.recipe_mark import check_same, mark_of
from tfcgnn.graph_schema.segments import owners
from tfcgnn.keras2 import tf, tfgnn, traces_real_graphs
from tfcgnn.layers.shared.base import Layer, serializable
from tfcgnn.layers.shared.dense import Dense
from tfcgnn.layers.shared.sparse import SparseMatrix


@serializable
class NodeEmbedding(Layer):
    """CGNN's embedding (Yamamoto 2019): h_i = v_i E.

    Without a `vocabulary`, v_i is the node's feature, a vector of floats. With one, the feature
    holds integer ids, one per node or a list of them, and v_i is the weighted sum of their one-hot
    vectors. An id outside the vocabulary has no learned vector, and adds only its descriptors.

    Example:
        >>> layers.NodeEmbedding(4, vocabulary=[11, 17])(crystals, node_set_name="atoms").shape
        TensorShape([2, 4])

    Args:
        units: Size of the state.
        vocabulary: The ids that get a learned vector, or their number, for 0, 1, 2 and so on.
        descriptors: Fixed features with a row per id from 0. A learned projection of them is added.
        feature_name: The feature that holds the ids or the vectors.
        weight_feature_name: The feature that weighs the ids. If it is absent, they weigh 1.
        recipe: That of the graphs that it was trained on. It learns this in training, keeps it in
            its config, and then refuses graphs that were built in another way.

    Call:
        `layer(graph, node_set_name=...)` gives `[nodes, units]`. It is a node set update.
    """

    def __init__(
        self,
        units: int,
        vocabulary: int | Sequence[int] | None = None,
        *,
        descriptors: ArrayLike | None = None,
        feature_name: str = names.ATOMIC_NUMBER,
        weight_feature_name: str = names.OCCUPANCY,
        recipe: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if descriptors is not None and vocabulary is None:
            raise ValueError("NodeEmbedding needs a vocabulary to go with its descriptors.")
        ids = range(vocabulary) if isinstance(vocabulary, int) else vocabulary
        self.units = units
        self.vocabulary = None if ids is None else np.array(ids, np.int64)
        self.descriptors = None if descriptors is None else np.array(descriptors, np.float32)
        self.feature_name = feature_name
        self.weight_feature_name = weight_feature_name
        self.dense = Dense(units, name="dense") if ids is None else None
        self.recipe = recipe
        self.last_recipe: str | None = None
        self.warns_of_quotients = True

    def build(self, input_shape: Any) -> None:
        if self.vocabulary is not None:
            size = len(self.vocabulary)
            self.kernel = self.add_uniform_weight("kernel", (size, self.units), size)
        if self.descriptors is not None:
            # A weight, so that a stored model keeps the values that it was trained with.
            self.table = self.add_weight(
                "descriptors",
                self.descriptors.shape,
                initializer=tf.keras.initializers.Constant(self.descriptors),
                trainable=False,
            )
            # Starts the projection at unit variance, so that it outweighs the random vectors.
            bound = np.sqrt(3 / (np.square(self.descriptors).sum(axis=1).mean() or 1))
            self.projection = self.add_weight(
                "projection",
                (self.descriptors.shape[1], self.units),
                initializer=tf.keras.initializers.RandomUniform(-bound, bound),
            )

    def call(
        self, graph: tfgnn.GraphTensor, *, node_set_name: str, training: bool = False
    ) -> tf.Tensor:
        self._hold_to_one_recipe(graph, training)
        nodes = graph.node_sets[node_set_name]
        ids = nodes[self.feature_name]
        if self.dense is not None:
            if ids.dtype.is_integer or ids.shape.rank != 2:
                raise ValueError(
                    f"NodeEmbedding needs a vocabulary, as '{self.feature_name}' is not a vector "
                    "of floats for each node."
                )
            return self.dense(tf.cast(ids, self.compute_dtype))
        mixes = self._mixes(nodes)
        table, rows = self._lookup(mixes.columns)
        return dataclasses.replace(mixes, columns=rows) @ table

    def kinds(self, graph: tfgnn.GraphTensor, *, node_set_name: str) -> tf.Tensor:
        """A label that nodes share if they are wholly of one id, and so get the same state."""
        mixes = self._mixes(graph.node_sets[node_set_name])
        ids, own = mixes.columns, tf.range(mixes.height, dtype=tf.int64)
        is_whole = True if mixes.weights is None else mixes.weights == 1
        node_of = own if mixes.rows is None else mixes.rows
        entries, wholes, labels = (
            tf.math.unsorted_segment_sum(values, node_of, mixes.height)
            for values in (tf.ones_like(ids), tf.where(is_whole, tf.ones_like(ids), 0), ids)
        )
        return tf.where((entries == 1) & (wholes == 1) & (labels >= 0), labels, -1 - own)

    def _hold_to_one_recipe(self, graph: tfgnn.GraphTensor, training: bool) -> None:
        if not (traces_real_graphs() and (given := mark_of(graph.spec))):
            return
        if self.recipe is None:
            self.last_recipe = json.dumps(given)
            self.recipe = self.last_recipe if training is True else None
            return
        known = json.loads(self.recipe)
        check_same(known, given)
        if self.warns_of_quotients and "quotient" in known and "quotient" not in given:
            warnings.warn(
                "the model was trained on full graphs, and these are quotients. Unless all of its "
                "layers honour multiplicity, its outputs are wrong. Use quotient=False.",
                InputWarning,
                stacklevel=2,
            )

    def _mixes(self, nodes: tfgnn.NodeSet) -> SparseMatrix:
        """The vectors v_i, with a column per id."""
        ids = nodes[self.feature_name]
        weights = nodes.features.get(self.weight_feature_name)
        if isinstance(ids, tf.RaggedTensor):
            count, lengths, ids = tf.size(ids.row_splits) - 1, ids.row_lengths(), ids.values
            node_of = owners(lengths, tf.size(ids), tf.int64)
            weights = None if weights is None else weights.values
        else:
            count = tf.shape(ids)[0]
            node_of = None if ids.shape.rank == 1 else tf.range(tf.size(ids)) // tf.shape(ids)[1]
        weights = None if weights is None else tf.reshape(weights, [-1])
        return SparseMatrix(count, node_of, tf.cast(tf.reshape(ids, [-1]), tf.int64), weights)

    def _lookup(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """A table of all known ids, whose extra last row stays zero, and each id's row in it."""
        vocabulary = np.asarray(self.vocabulary)
        described = np.arange(0 if self.descriptors is None else len(self.descriptors))
        known = np.union1d(vocabulary, described)

        def rows_for(some: np.ndarray, vectors: tf.Tensor) -> tf.Tensor:
            return tf.math.unsorted_segment_sum(vectors, known.searchsorted(some), len(known) + 1)

        table = rows_for(vocabulary, self.kernel)
        if self.descriptors is not None:
            table += rows_for(described, self.table @ self.projection)
        closed = tf.constant(np.append(known, np.iinfo(np.int64).max), tf.int64)
        rows = tf.searchsorted(closed, ids, out_type=tf.int64)
        return table, tf.where(tf.gather(closed, rows) == ids, rows, len(known))
