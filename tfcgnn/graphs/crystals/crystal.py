"""A crystal as arrays, and its quotient graph."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.arrays import ADDED_LATER, NOT_DIGESTED
from tfcgnn.graphs.crystals.angles import ANGLE_STEP, bond_angles
from tfcgnn.graphs.crystals.elements import symbol
from tfcgnn.graphs.crystals.periodic_sets import Arrows, near_pairs
from tfcgnn.graphs.crystals.shells import WEIGHT_STEP
from tfcgnn.graphs.indexing import cut, ranges, row_starts
from tfcgnn.graphs.ksets.orders import Order, reduced_order
from tfcgnn.graphs.refinement.quotient import (
    Partition,
    multiset_hashes,
    own_colours,
    scramble,
    stable_colours,
)
from tfcgnn.graphs.refinement.unions import Union, in_unions

# Lengths are rounded to this, in angstrom, so that those of equivalent bonds are exactly equal.
LENGTH_STEP = 2.0**-13
_BONDS_AT_ONCE = 2**14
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

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = [(one.counts, one.atomic_numbers, one.occupancies) for one in parts]
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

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

    def split(self, bounds: np.ndarray) -> list[Self]:
        entries = np.append(0, self.counts.cumsum())[bounds]
        columns = cut(self.atomic_numbers, entries), cut(self.occupancies, entries)
        return list(map(type(self), cut(self.counts, bounds), *columns))

    def colours(self) -> np.ndarray:
        """Equal for sites that a float32 model cannot tell apart."""
        shares = self.occupancies.astype(np.float32).view(np.uint32).astype(np.int64)
        entries = scramble((self.atomic_numbers.astype(np.int64) << 32) + shares)
        return multiset_hashes(entries, self.owners, len(self))


def site_names(sites: Sites) -> list[str]:
    """Such as `Na`, or `Fe0.5Ni0.5` for a shared site."""
    names = [""] * len(sites)
    for site, number, share in zip(
        sites.owners, sites.atomic_numbers, sites.occupancies, strict=True
    ):
        names[site] += symbol(number) + ("" if share == 1 else f"{round(share, 3):g}")
    return names


@dataclasses.dataclass(frozen=True)
class Crystal:
    lattice: np.ndarray  # rows are the cell's vectors, in angstrom
    frac_coords: np.ndarray
    sites: Sites


@dataclasses.dataclass(frozen=True)
class CrystalGraph:
    """One node per class of sites, and one edge per pair of bonded classes and geometry."""

    sites: Sites
    multiplicity: np.ndarray
    senders: np.ndarray
    receivers: np.ndarray
    bond_multiplicity: np.ndarray
    lengths: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0, np.float32))
    orders: tuple[Order, ...] = ()
    node_of_site: np.ndarray = dataclasses.field(
        default_factory=lambda: np.zeros(0, np.int32), metadata=NOT_DIGESTED
    )
    weights: np.ndarray = dataclasses.field(
        default_factory=lambda: np.zeros(0, np.float32), metadata=ADDED_LATER
    )
    # In units of ANGLE_STEP, one bond after the other.
    angles: np.ndarray = dataclasses.field(
        default_factory=lambda: np.zeros(0, np.int16), metadata=ADDED_LATER
    )
    # One number, or none. It is not digested, as a model with relative lengths never sees it.
    spacing: np.ndarray = dataclasses.field(
        default_factory=lambda: np.zeros(0, np.float32), metadata=NOT_DIGESTED
    )

    @property
    def labels(self) -> np.ndarray:
        return self.sites.atomic_numbers


@dataclasses.dataclass(frozen=True)
class BondedSites:
    """A crystal's full graph: each neighbour sends to its centre, once per periodic image."""

    sites: Sites
    senders: np.ndarray
    receivers: np.ndarray
    # The original's layout has none of these.
    lengths: np.ndarray | None = None
    cells: np.ndarray | None = None  # of each sender, seen from its receiver
    vectors: np.ndarray | None = None  # likewise, in angstrom even if the lengths are relative
    weights: np.ndarray | None = None  # this and the next only where neighbours fade
    spacing: float | None = None  # the mean distance to the nearest atoms, in angstrom

    @property
    def size(self) -> int:
        return len(self.sites)

    def quotient(self) -> CrystalGraph:
        return _quotients([self], with_lengths=False, hops=0, is_whole=False, degree=0)[0]

    def pair_sets(self, colours: np.ndarray, hops: int, is_whole: bool) -> Order:
        bonds = Arrows(self.receivers, self.senders, _known(self.cells))
        apart, members, local = near_pairs(self.size, bonds, hops)
        refine = own_colours if is_whole else stable_colours
        order = reduced_order(apart, Partition(colours), members, local, refine=refine)[0]
        if not is_whole:
            return order
        return dataclasses.replace(
            order, members=order.members.one_by_one(), local=order.local.one_by_one()
        )


def quotients(
    crystals: Sequence[BondedSites],
    with_lengths: bool,
    hops: int,
    is_whole: bool = False,
    degree: int = 0,
) -> list[CrystalGraph | InputError]:
    """With `hops`, they also have the 2-sets of atoms that are at most so many bonds apart.

    A graph that `is_whole` has a node for each site and an edge for each bond. With a `degree`,
    the bonds have their angles up to it.
    """
    build = functools.partial(
        _quotients, with_lengths=with_lengths, hops=hops, is_whole=is_whole, degree=degree
    )
    return in_unions(build, crystals, lambda crystal: len(crystal.senders) / _BONDS_AT_ONCE)


def _quotients(
    crystals: Sequence[BondedSites], with_lengths: bool, hops: int, is_whole: bool, degree: int
) -> list[CrystalGraph]:
    union = Union([crystal.size for crystal in crystals])
    sites = Sites.joined([crystal.sites for crystal in crystals])
    senders = union.renumbered([crystal.senders for crystal in crystals])
    receivers = union.renumbered([crystal.receivers for crystal in crystals])
    steps = weights = angles = None
    if with_lengths:
        steps = np.round(np.concatenate([_known(c.lengths) for c in crystals]) / LENGTH_STEP)
    if crystals[0].weights is not None:
        weights = np.concatenate([_known(c.weights) for c in crystals])
    if degree:
        vectors = np.concatenate([_known(c.vectors) for c in crystals])
        counted = np.ones(len(senders)) if weights is None else weights
        exact = bond_angles(vectors, counted, senders, receivers, len(sites), degree)
        angles = np.round(exact / ANGLE_STEP).astype(np.int16)
    kinds = _bond_kinds(steps, None if weights is None else weights / WEIGHT_STEP, angles)

    refine = own_colours if is_whole else stable_colours
    colours = refine(sites.colours(), senders, receivers, union.graph_of, kinds)
    classes = Partition(colours, union.graph_of)
    links, split = union.links_by_kind(classes, senders, receivers, kinds, is_whole)
    bounds = union.bounds(classes)

    def of_each_graph(values: np.ndarray | None, dtype: type) -> list[np.ndarray]:
        return [np.zeros(0, dtype)] * len(links) if values is None else split(values.astype(dtype))

    coloured = zip(crystals, cut(colours, np.append(union.starts, len(sites))), strict=True)
    graphs = map(
        CrystalGraph,
        sites.take(classes.representatives).split(bounds),
        cut(classes.sizes, bounds),
        *zip(*links, strict=True),
        of_each_graph(None if steps is None else steps * LENGTH_STEP, np.float32),
        [(crystal.pair_sets(own, hops, is_whole),) if hops else () for crystal, own in coloured],
        union.class_of_each(classes),
        of_each_graph(weights, np.float32),
        of_each_graph(angles, np.int16),
        [
            np.array([crystal.spacing] if crystal.spacing else [], np.float32)
            for crystal in crystals
        ],
    )
    return list(graphs)


def _bond_kinds(*whole_numbers: np.ndarray | None) -> np.ndarray | None:
    """Equal for bonds that agree in all that a model is told of them."""
    known = [values for values in whole_numbers if values is not None]
    if len(known) < 2:
        return next(iter(known), None)
    table = np.column_stack(known).astype(np.int64).view(np.uint64)
    return np.asarray(table @ scramble(np.arange(table.shape[1])))


def _known(geometry: np.ndarray | None) -> np.ndarray:
    if geometry is None:
        raise InputError(NO_COORDINATES)
    return geometry
