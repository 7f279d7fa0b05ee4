"""Colour refinement, and the quotient graph that has one node per colour."""

import functools
from typing import NamedTuple, Self

import numpy as np

from tfcgnn.graphs.indexing import row_starts, run_bounds

# Refinement needs about as many rounds as the graph is wide, which makes a long chain with one
# defect quadratic. Such a graph has next to no symmetry to gain from, so it is kept whole.
MAX_ROUNDS = 100

# As arrays without axes, which NumPy takes up faster than scalars. Most graphs are small.
_GOLDEN = np.array(0x9E3779B97F4A7C15, np.uint64)
_SHIFTS = [np.array(bits, np.uint64) for bits in (30, 27, 31)]
_FACTORS = [np.array(odd, np.uint64) for odd in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)]


def scramble(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each integer (SplitMix64), so that a sum of hashes stands for a multiset."""
    bits = values.astype(np.uint64)
    bits += _GOLDEN
    bits ^= bits >> _SHIFTS[0]
    bits *= _FACTORS[0]
    bits ^= bits >> _SHIFTS[1]
    bits *= _FACTORS[1]
    bits ^= bits >> _SHIFTS[2]
    return bits


def multiset_hashes(hashes: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` owners, a hash of its members that ignores their order."""
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, owners, hashes)
    return sums


def _distinct(colours: np.ndarray, graph_of: np.ndarray, count: int) -> np.ndarray:
    """The number of colours in each graph. They are hashes, and can spare bits for its number."""
    bits = (count - 1).bit_length()
    ordered = colours >> bits | graph_of.astype(np.uint64) << 64 - bits
    ordered.sort()
    graphs = ordered[run_bounds(ordered)[:-1]] >> 64 - bits
    return np.bincount(graphs.view(np.int64), minlength=count)


def messages(hashes: np.ndarray, senders: np.ndarray, kinds: np.ndarray | None) -> np.ndarray:
    """What each edge carries: its sender's hash, and its own kind if edges have kinds."""
    sent = hashes[senders]
    return sent if kinds is None else scramble(sent + kinds.astype(np.uint64))


def stable_colours(
    colours: np.ndarray,
    senders: np.ndarray,
    receivers: np.ndarray,
    graph_of: np.ndarray,
    kinds: np.ndarray | None = None,
) -> np.ndarray:
    """Refines until nodes of one colour receive the same messages the same number of times.

    The colours are hashes, and so do not depend on the order of the nodes. Each graph stops by
    itself, so they do not depend on the other graphs either.
    """
    colours = scramble(colours)
    sizes = np.bincount(graph_of)
    counts, is_moving = _distinct(colours, graph_of, len(sizes)), np.ones(len(sizes), bool)
    for _ in range(MAX_ROUNDS):
        received = multiset_hashes(messages(colours, senders, kinds), receivers, len(colours))
        refined = scramble(colours * _GOLDEN + received)  # the factor sets a node's own apart
        colours = np.where(is_moving.take(graph_of), refined, colours)
        before, counts = counts, _distinct(colours, graph_of, len(sizes))
        is_moving = (counts != before) & (counts < sizes)
        if not is_moving.any():
            return colours
    places = graph_of.argsort(kind="stable").argsort() - row_starts(sizes)[graph_of]  # in its graph
    return np.where(is_moving[graph_of], places.astype(np.uint64), colours)


def own_colours(colours: np.ndarray, *_: np.ndarray | None) -> np.ndarray:
    """In place of `stable_colours`, this keeps every node, in its place."""
    return np.arange(len(colours), dtype=np.uint64)


class Partition:
    """The classes of equal colour, in order of colour; with `graph_of`, graph by graph."""

    def __init__(self, colours: np.ndarray, graph_of: np.ndarray | None = None) -> None:
        self.colours = colours
        self.graph_of = np.zeros(len(colours), np.uint8) if graph_of is None else graph_of
        # np.unique gives all this too, at several times the cost on small arrays.
        self._order = colours.argsort()
        if graph_of is None:
            bounds = run_bounds(colours[self._order])
        else:
            self._order = self._order[graph_of[self._order].argsort(kind="stable")]
            bounds = run_bounds(colours[self._order], graph_of[self._order])
        self.representatives = self._order[bounds[:-1]]
        self.sizes = bounds[1:] - bounds[:-1]

    @functools.cached_property
    def class_of(self) -> np.ndarray:
        classes = np.empty_like(self._order)
        classes[self._order] = np.arange(len(self)).repeat(self.sizes)
        return classes

    def __len__(self) -> int:
        return len(self.sizes)


class Links(NamedTuple):
    senders: np.ndarray
    receivers: np.ndarray
    multiplicity: np.ndarray

    def one_by_one(self) -> Self:
        senders, receivers = (ends.repeat(self.multiplicity) for ends in self[:2])
        return type(self)(senders, receivers, np.ones_like(senders))


def quotient_edges(
    senders: np.ndarray, receivers: np.ndarray, sending: Partition, receiving: Partition
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sender class, receiver class, and how many such senders one receiver has; by receiver."""
    represented = np.full(len(receiving.colours), -1)
    represented[receiving.representatives] = np.arange(len(receiving))
    pairs = represented[receivers] << 32 | sending.class_of[senders]
    pairs.sort()
    pairs = pairs[pairs.searchsorted(0) :]  # what the other receivers get is the same
    bounds = run_bounds(pairs)
    pairs = pairs[bounds[:-1]]
    return pairs & 2**32 - 1, pairs >> 32, bounds[1:] - bounds[:-1]
