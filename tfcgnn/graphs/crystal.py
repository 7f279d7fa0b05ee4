"""A crystal as arrays, and its quotient graph."""

import dataclasses
import functools
from typing import Self

import numpy as np

from tfcgnn.graphs import quotient
from tfcgnn.graphs.indexing import ranges, row_starts


@dataclasses.dataclass(frozen=True)
class Sites:
    """What each site holds: site i owns the next `counts[i]` elements and occupancies."""

    counts: np.ndarray
    atomic_numbers: np.ndarray
    occupancies: np.ndarray

    @classmethod
    def ordered(cls, atomic_numbers: np.ndarray) -> Self:
        count = len(atomic_numbers)
        return cls(np.ones(count, np.int32), np.asarray(atomic_numbers, np.int32), np.ones(count))

    def __len__(self) -> int:
        return len(self.counts)

    @functools.cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), self.counts)

    def total(self, values: np.ndarray | float) -> np.ndarray:
        """The occupancy-weighted sum of `values` on each site."""
        return np.bincount(self.owners, self.occupancies * values, len(self))

    def take(self, indices: np.ndarray) -> Self:
        entries = ranges(row_starts(self.counts)[indices], self.counts[indices])
        return type(self)(
            self.counts[indices], self.atomic_numbers[entries], self.occupancies[entries]
        )

    def colours(self) -> np.ndarray:
        """Equal for sites that a float32 model cannot tell apart."""
        shares = self.occupancies.astype(np.float32).view(np.uint32).astype(np.int64)
        entries = quotient.scramble((self.atomic_numbers.astype(np.int64) << 32) + shares)
        return quotient.multiset_hashes(entries, self.owners, len(self))


@dataclasses.dataclass(frozen=True)
class Crystal:
    lattice: np.ndarray  # rows are the cell's vectors, in angstrom
    frac_coords: np.ndarray
    sites: Sites


@dataclasses.dataclass(frozen=True)
class CrystalGraph:
    """One node per class of sites, and one edge per pair of bonded classes."""

    sites: Sites
    multiplicity: np.ndarray
    senders: np.ndarray
    receivers: np.ndarray
    bond_multiplicity: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return self.sites.atomic_numbers


@dataclasses.dataclass(frozen=True)
class BondedSites:
    """A crystal's full graph: each neighbour sends to its centre, once per periodic image."""

    sites: Sites
    senders: np.ndarray
    receivers: np.ndarray

    def quotient(self) -> CrystalGraph:
        colours = quotient.stable_colours(self.sites.colours(), self.senders, self.receivers)
        classes = quotient.Partition(colours)
        edges = quotient.quotient_edges(self.senders, self.receivers, classes, classes)
        return CrystalGraph(self.sites.take(classes.representatives), classes.sizes, *edges)
