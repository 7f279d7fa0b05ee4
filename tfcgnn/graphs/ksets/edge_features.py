"""Edges that carry labels, attributes or lengths."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from tfcgnn.graphs.crystals.crystal import LENGTH_STEP
from tfcgnn.graphs.indexing import positions_in, run_bounds
from tfcgnn.graphs.ksets.plain import CONTACT, PlainGraph
from tfcgnn.graphs.refinement.quotient import Partition, multiset_hashes, scramble


def with_columns(colours: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Colours that also tell apart rows of float32 `values`."""
    for column in values.T:
        colours = scramble(colours + (column + np.float32(0)).view(np.uint32))  # -0 is 0
    return colours


@dataclasses.dataclass(frozen=True)
class FeaturedEdges:
    """Each distinct edge once in each direction, by receiver. What a graph lacks is 0."""

    senders: np.ndarray
    receivers: np.ndarray
    kinds: np.ndarray  # equal where all of the following are
    labels: np.ndarray
    attributes: np.ndarray
    lengths: np.ndarray  # with one column, or none

    @classmethod
    def of(cls, graphs: Sequence[PlainGraph], edges: np.ndarray) -> Self:
        """`edges` are those of the graphs, joined."""

        def joined(name: str, columns: int) -> np.ndarray:
            parts = [getattr(graph, name) for graph in graphs]
            absent = parts[0] is None
            return np.zeros((len(edges), columns), int) if absent else np.concatenate(parts)

        labels = joined("edge_labels", 1).ravel().astype(np.int64)
        attributes = joined("edge_attributes", 0).astype(np.float32)
        steps = np.round(np.column_stack([joined("lengths", 0)]) / LENGTH_STEP)
        lengths = (steps * LENGTH_STEP).astype(np.float32)
        kinds = np.tile(with_columns(scramble(labels), np.hstack([attributes, lengths])), 2)
        senders, receivers = np.concatenate([edges, edges[:, ::-1]]).astype(np.int64).T
        order = np.lexsort((kinds, senders, receivers))
        kept = order[run_bounds(receivers[order], senders[order], kinds[order])[:-1]]
        own = kept % max(len(edges), 1)
        return cls(
            senders[kept], receivers[kept], kinds[kept], labels[own], attributes[own], lengths[own]
        )

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """A hash of the labels that join each two nodes, or 0 if they are not adjacent."""
        real = self.labels != CONTACT
        pairs, labels = (self.receivers << 32 | self.senders)[real], scramble(self.labels[real])
        distinct = Partition(scramble(scramble(pairs) + labels)).representatives
        keys, pair_of = np.unique(pairs[distinct], return_inverse=True)
        hashes = multiset_hashes(labels[distinct], pair_of, len(keys)) >> np.uint64(1) | np.uint64(
            1
        )
        return np.append(hashes.astype(np.int64), 0)[positions_in(keys, first << 32 | second)]
