"""Kinds of node. Those of one kind have the same state, even in different graphs of a batch."""

from tfcgnn.graph_schema.names import MULTIPLICITY
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.multiplicity import Edges
from tfcgnn.layers.shared.sparse import SparseMatrix


def refined(kinds: tf.Tensor, edges: Edges) -> tf.Tensor:
    """The kinds after a convolution: one round of colour refinement, with 64-bit hashes."""
    distinct, kind_of = tf.unique(kinds)
    own, heard = tf.unstack(
        tf.random.stateless_uniform([2, tf.size(distinct)], [0, 0], None, None, tf.int64)
    )
    times = tf.cast(edges.multiplicity, tf.int64)
    times += tf.cast(tf.bitcast(edges.multiplicity % 1, tf.int32), tf.int64) * 2**24  # a fraction
    messages = times * tf.gather(heard, tf.gather(kind_of, edges.senders))
    sums = tf.math.unsorted_segment_sum(messages, edges.receivers, edges.receiving.size)
    return tf.gather(own, kind_of) + sums


class KindPairs:
    """`graph` has an edge for each pair of kinds that `edges` joins, and a node for each kind.

    Its multiplicities give the same batch statistics as those of `edges`. `sender_rows` and
    `pair_rows` tell which of its senders and edges stand for each of `edges`.
    """

    def __init__(
        self, edges: Edges, kinds: tf.Tensor, edge_set_name: str, receiver_tag: int
    ) -> None:
        nodes = edges.receiving
        kind_of, examples = _distinct(kinds)
        totals = tf.math.unsorted_segment_sum(nodes.multiplicity, kind_of, tf.size(examples))
        receiver_rows = tf.gather(kind_of, edges.receivers)
        # Only the kinds that send. In crystals, about a quarter are nobody's neighbour.
        self.sender_rows, sending = _distinct(tf.gather(kind_of, edges.senders))
        keys = tf.cast(receiver_rows, tf.int64) * 2**32 + tf.cast(self.sender_rows, tf.int64)
        self.pair_rows, pairs = _distinct(keys)
        receivers = tf.gather(receiver_rows, pairs)
        copies = tf.math.unsorted_segment_sum(edges.copies, self.pair_rows, tf.size(pairs))

        def node_set(rows: tf.Tensor, **features: tf.Tensor) -> tfgnn.NodeSet:
            features[tfgnn.HIDDEN_STATE] = SparseMatrix(tf.size(rows), columns=rows) @ nodes.state
            return tfgnn.NodeSet.from_fields(sizes=tf.shape(rows), features=features)

        ends = [("senders", tf.gather(self.sender_rows, pairs)), ("receivers", receivers)]
        if receiver_tag == tfgnn.TARGET:  # otherwise the targets are the senders, which count 1
            copies = tf.math.divide_no_nan(copies, tf.gather(totals, receivers))
        edge_set = tfgnn.EdgeSet.from_fields(
            sizes=tf.shape(pairs),
            features={MULTIPLICITY: copies},
            adjacency=tfgnn.Adjacency.from_indices(
                *(ends if receiver_tag == tfgnn.TARGET else ends[::-1])
            ),
        )
        self.graph = tfgnn.GraphTensor.from_pieces(
            node_sets={
                "senders": node_set(tf.gather(edges.senders, sending)),
                "receivers": node_set(examples, **{MULTIPLICITY: totals}),
            },
            edge_sets={edge_set_name: edge_set},
        )


def _distinct(labels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The number of each label among the distinct ones, and where each of those first occurs."""
    distinct, numbers = tf.unique(labels)
    places = tf.range(tf.size(labels))
    return numbers, tf.math.unsorted_segment_min(places, numbers, tf.size(distinct))
