"""The k-sets of a graph, and which of them are neighbours."""

import dataclasses
import functools
import math
from collections.abc import Sequence

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.indexing import positions_in, ranges
from tfcgnn.graphs.ksets.orders import Pairs
from tfcgnn.graphs.ksets.plain import Adjacency
from tfcgnn.graphs.refinement.quotient import Partition, scramble

MAX_SETS = 2_000_000  # of one order in one graph
MAX_CANDIDATES = 30_000_000  # sets or links tried in one step


def _check(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"it needs {count:,} {what}, and the limit is {limit:,}. Use {remedy}.")


@dataclasses.dataclass(frozen=True)
class KSets:
    """A family of k-sets, with one row of nodes for each.

    A set's key is the sum of its nodes' 64-bit hashes, so swapping or dropping a node is
    arithmetic, whatever k is.
    """

    rows: np.ndarray

    @property
    def k(self) -> int:
        return self.rows.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    @functools.cached_property
    def _hashes(self) -> np.ndarray:
        return scramble(self.rows)

    @functools.cached_property
    def keys(self) -> np.ndarray:
        return functools.reduce(np.add, self._hashes.T)  # a sum along short rows is slow

    @functools.cached_property
    def subset_keys(self) -> np.ndarray:
        """[sets, k]: the key of each set without each of its nodes."""
        return self.keys[:, None] - self._hashes

    @functools.cached_property
    def _sorted_keys(self) -> tuple[np.ndarray, np.ndarray]:
        order = self.keys.argsort()
        return self.keys[order], order

    def links_from(self, keys: np.ndarray, receivers: np.ndarray) -> Pairs:
        """The pairs whose key is that of a set of this family, with that set as the sender."""
        ordered, order = self._sorted_keys
        positions = positions_in(ordered, keys)
        found = positions >= 0
        return order[positions[found]], receivers[found]

    def owners(self) -> np.ndarray:
        """The set of each entry of `rows.ravel()`."""
        return np.arange(len(self)).repeat(self.k)


def all_sets(sizes: Sequence[int], k: int) -> KSets:
    """The sets within each of several graphs, whose nodes are numbered one after the other."""
    remedy = "--sets connected, --sets near or lower --orders"
    _check(sum(math.comb(size, k) for size in sizes), MAX_SETS, f"{k}-sets", remedy)
    room = np.cumsum(sizes).repeat(sizes) - np.arange(sum(sizes))  # from each node onwards
    rows = np.flatnonzero(room >= k)[:, None]
    for taken in range(1, k):
        counts = room[rows[:, -1]] - (k - taken)  # leaves room for the nodes still to come
        rows = np.column_stack([np.repeat(rows, counts, axis=0), ranges(rows[:, -1] + 1, counts)])
    return KSets(rows)


def connected_sets(adjacency: Adjacency, k: int) -> KSets:
    sets = KSets(np.arange(adjacency.size)[:, None])
    for _ in range(1, k):
        what, remedy = f"candidates for connected {k}-sets", "lower --orders"
        owners, added = _adjacent_outsiders(sets, adjacency, what, remedy)
        first = Partition(sets.keys[owners] + adjacency.hashes[added]).representatives
        _check(len(first), MAX_SETS, f"connected {sets.k + 1}-sets", remedy)
        sets = KSets(np.column_stack([sets.rows[owners[first]], added[first]]))
    return sets


def near_sets(adjacency: Adjacency, k: int, hops: int) -> KSets:
    """The sets in which every two nodes are at most `hops` edges apart."""
    remedy = "fewer --hops, --sets connected or lower --orders"
    size = adjacency.size
    pairs = np.arange(size) * (size + 1)
    for _ in range(hops):
        origins, ends = np.divmod(pairs, size)
        _check(adjacency.degrees[ends].sum(), MAX_CANDIDATES, "paths between nodes", remedy)
        position, onwards = adjacency.neighbours(ends)
        pairs, before = np.union1d(pairs, origins[position] * size + onwards), len(pairs)
        if len(pairs) == before:
            break
    first, second = np.divmod(pairs, size)
    later = Adjacency(size, first[first < second], second[first < second])

    rows = np.arange(size)[:, None]
    for _ in range(1, k):
        count = later.degrees[rows[:, -1]].sum()
        _check(count, MAX_CANDIDATES, f"candidates for {k}-sets", remedy)
        owners, added = later.neighbours(rows[:, -1])
        for column in rows.T[:-1]:
            near = later.joins(column[owners], added)
            owners, added = owners[near], added[near]
        _check(len(added), MAX_SETS, f"{rows.shape[1] + 1}-sets", remedy)
        rows = np.column_stack([rows[owners], added])
    return KSets(rows)


def _adjacent_outsiders(sets: KSets, adjacency: Adjacency, what: str, remedy: str) -> Pairs:
    """Each set with each node outside it that is adjacent to one of its own, once per edge."""
    _check(adjacency.degrees[sets.rows].sum(), MAX_CANDIDATES, what, remedy)
    entries, nodes = adjacency.neighbours(sets.rows.ravel())
    owners = entries // sets.k
    outside = np.ones(len(nodes), bool)
    for column in sets.rows.T:
        outside &= column[owners] != nodes
    return owners[outside], nodes[outside]


def local_neighbours(sets: KSets, adjacency: Adjacency, *, wide: bool = False) -> Pairs:
    """The sets t that send to s: t is s with one node v swapped for w.

    w must be adjacent to v (N_L) or, under the wide rule, to any node of s.
    """
    what = f"candidates for links between {sets.k}-sets"
    remedy = "--neighbourhood all, which lists no links, or lower --orders"
    hashes = adjacency.hashes
    if not wide:
        _check(adjacency.degrees[sets.rows].sum(), MAX_CANDIDATES, what, remedy)
        entries, added = adjacency.neighbours(sets.rows.ravel())
        # A w that is in s already gives the key of no set.
        return sets.links_from(sets.subset_keys.ravel()[entries] + hashes[added], entries // sets.k)
    owners, added = _adjacent_outsiders(sets, adjacency, what, remedy)
    owners, added = np.divmod(np.unique(owners * adjacency.size + added), adjacency.size)
    _check(len(owners) * sets.k, MAX_CANDIDATES, what, remedy)
    keys = sets.subset_keys[owners] + hashes[added, None]
    return sets.links_from(keys.ravel(), np.repeat(owners, sets.k))
