"""A crystal as arrays, and its quotient graph."""

import dataclasses
import functools
from typing import Self

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.indexing import ranges, row_starts
from tfcgnn.graphs.orders import Order, reduced_order
from tfcgnn.graphs.periodic_sets import Arrows, near_pairs
from tfcgnn.graphs.quotient import (
    Partition,
    messages,
    multiset_hashes,
    quotient_edges,
    scramble,
    stable_colours,
)

# Lengths are rounded to this, in angstrom, so that those of equivalent bonds are exactly equal.
LENGTH_STEP = 2.0**-13
NO_COORDINATES = (
    "the original's layout has no coordinates, which bond lengths and 2-sets need. "
    "Give structure files, or use another --preset."
)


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
        entries = scramble((self.atomic_numbers.astype(np.int64) << 32) + shares)
        return multiset_hashes(entries, self.owners, len(self))


@dataclasses.dataclass(frozen=True)
class Crystal:
    lattice: np.ndarray  # rows are the cell's vectors, in angstrom
    frac_coords: np.ndarray
    sites: Sites


@dataclasses.dataclass(frozen=True)
class CrystalGraph:
    """One node per class of sites, and one edge per pair of bonded classes and length."""

    sites: Sites
    multiplicity: np.ndarray
    senders: np.ndarray
    receivers: np.ndarray
    bond_multiplicity: np.ndarray
    lengths: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0, np.float32))
    orders: tuple[Order, ...] = ()

    @property
    def labels(self) -> np.ndarray:
        return self.sites.atomic_numbers


@dataclasses.dataclass(frozen=True)
class BondedSites:
    """A crystal's full graph: each neighbour sends to its centre, once per periodic image."""

    sites: Sites
    senders: np.ndarray
    receivers: np.ndarray
    # The original's layout has neither of these.
    lengths: np.ndarray | None = None
    cells: np.ndarray | None = None  # of each sender, seen from its receiver

    def quotient(self, with_lengths: bool = False, hops: int = 0) -> CrystalGraph:
        """With `hops`, it also has the 2-sets of atoms that are at most so many bonds apart."""
        senders, receivers = self.senders, self.receivers
        steps = np.round(_known(self.lengths) / LENGTH_STEP) if with_lengths else None
        alone = np.zeros(len(self.sites), np.uint8)
        colours = stable_colours(self.sites.colours(), senders, receivers, alone, steps)
        classes = Partition(colours)
        alike = Partition(messages(scramble(colours), senders, steps))
        sent, to, counts = quotient_edges(np.arange(len(senders)), receivers, alike, classes)
        bonds = alike.representatives[sent]
        lengths = np.zeros(0) if steps is None else steps[bonds] * LENGTH_STEP
        return CrystalGraph(
            self.sites.take(classes.representatives),
            classes.sizes,
            classes.class_of[senders[bonds]],
            to,
            counts,
            lengths.astype(np.float32),
            (self._pair_sets(classes, hops),) if hops else (),
        )

    def _pair_sets(self, classes: Partition, hops: int) -> Order:
        bonds = Arrows(self.receivers, self.senders, _known(self.cells))
        apart, members, local = near_pairs(len(self.sites), bonds, hops)
        return reduced_order(apart, classes, members, local)[0]


def _known(geometry: np.ndarray | None) -> np.ndarray:
    if geometry is None:
        raise InputError(NO_COORDINATES)
    return geometry
