"""An undirected graph with labelled nodes, as the k-GNNs take it."""

import dataclasses
import functools
from typing import Self

import numpy as np

from tfcgnn.graphs.crystals.crystal import BondedSites
from tfcgnn.graphs.indexing import positions_in, ranges, row_starts, run_bounds
from tfcgnn.graphs.refinement.quotient import scramble

# The label of an edge between atoms that are near but not bonded. No set goes by such edges.
CONTACT = -(2**62)
CONTACT_REACH = 4.0  # angstrom


@dataclasses.dataclass(frozen=True)
class Adjacency:
    """Who is adjacent to whom, with no loops. The pairs are sorted by their first node."""

    size: int
    first: np.ndarray
    second: np.ndarray

    @functools.cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.first, minlength=self.size)

    @functools.cached_property
    def hashes(self) -> np.ndarray:
        return scramble(np.arange(self.size))

    @functools.cached_property
    def _starts(self) -> np.ndarray:
        return row_starts(self.degrees)

    def neighbours(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every neighbour of the given nodes, and the position in `nodes` that it belongs to."""
        counts = self.degrees[nodes]
        found = self.second[ranges(self._starts[nodes], counts)]
        return np.arange(len(nodes)).repeat(counts), found

    def joins(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return positions_in(self.first * self.size + self.second, first * self.size + second) >= 0


@dataclasses.dataclass(frozen=True)
class PlainGraph:
    size: int
    edges: np.ndarray  # [edges, 2], in either direction, and any number of times
    labels: np.ndarray | None
    attributes: np.ndarray  # [nodes, features], where there may be no features
    # Each has a row for each of `edges`. Those between two nodes count apart if they differ.
    edge_labels: np.ndarray | None = None
    edge_attributes: np.ndarray | None = None
    lengths: np.ndarray | None = None
    edge_fault: str | None = None  # why they could not be read, which few models mind

    @classmethod
    def of_cell(cls, crystal: BondedSites) -> Self:
        """The bonds within one cell. A label is an atomic number, or a hash for a mixed site."""
        sites = crystal.sites
        labels = (sites.colours() >> np.uint64(1)).astype(np.int64)
        pure = (sites.counts[sites.owners] == 1) & (sites.occupancies == 1)
        labels[sites.owners[pure]] = sites.atomic_numbers[pure]
        edges = np.column_stack([crystal.senders, crystal.receivers])
        return cls(len(sites), edges, labels, np.zeros((len(sites), 0)))

    def directed_edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge once in each direction, and each loop once; sorted."""
        is_real = slice(None) if self.edge_labels is None else self.edge_labels != CONTACT
        first, second = self.edges[is_real].astype(np.int64).T
        pairs = np.concatenate([first * self.size + second, second * self.size + first])
        pairs.sort()
        return np.divmod(pairs[run_bounds(pairs)[:-1]], self.size)
