"""The 2-sets of a crystal's infinite graph, one for each class under lattice translation."""

from typing import NamedTuple, Self

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.indexing import positions_in, ranges, row_starts
from tfcgnn.graphs.ksets.orders import Pairs
from tfcgnn.graphs.refinement.quotient import scramble

MAX_PATHS = 10_000_000  # tried in one step


class Arrows(NamedTuple):
    """Each leads from a site of the home cell to a site of some cell."""

    starts: np.ndarray
    ends: np.ndarray
    cells: np.ndarray  # as `periodic` encodes them, so that they add up along a path

    def keys(self) -> np.ndarray:
        return scramble(scramble(self.cells).view(np.int64) + (self.starts << 32) + self.ends)

    def reversed(self) -> Self:
        return type(self)(self.ends, self.starts, -self.cells)

    def take(self, indices: np.ndarray) -> Self:
        return type(self)(*(column[indices] for column in self))

    def joined(self, others: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, others, strict=True)))

    def first_of_each(self) -> np.ndarray:
        """The positions of the distinct arrows, in order of key."""
        return np.unique(self.keys(), return_index=True)[1]


def near_pairs(size: int, bonds: Arrows, hops: int) -> tuple[np.ndarray, Pairs, Pairs]:
    """The sets of two atoms at most `hops` bonds apart, in whichever direction the bonds run.

    Gives each set's number of bonds apart, the links from its two sites, and those from N_L.
    """
    bonds = bonds.joined(bonds.reversed())
    bonds = bonds.take(bonds.first_of_each())
    bonds = bonds.take(np.argsort(bonds.starts))
    degrees = np.bincount(bonds.starts, minlength=size)

    def paths_from(ends: np.ndarray) -> np.ndarray:
        counts = degrees[ends]
        if counts.sum() > MAX_PATHS:
            raise InputError(
                f"its 2-sets need more than {MAX_PATHS:,} paths along bonds. "
                "Use fewer --hops or a smaller cell."
            )
        return counts

    def one_bond_on(arrows: Arrows) -> tuple[np.ndarray, Arrows]:
        counts = paths_from(arrows.ends)
        earlier = np.repeat(np.arange(len(counts)), counts)
        steps = bonds.take(ranges(row_starts(degrees)[arrows.ends], counts))
        cells = arrows.cells[earlier] + steps.cells
        return earlier, Arrows(arrows.starts[earlier], steps.ends, cells)

    sites = np.arange(size)
    arrows, apart = Arrows(sites, sites, np.zeros(size, np.uint64)), np.zeros(size, np.int64)
    for hop in range(1, hops + 1):
        _, farther = one_bond_on(arrows.take(apart == hop - 1))
        arrows, apart = arrows.joined(farther), np.append(apart, np.full(len(farther.ends), hop))
        distinct = arrows.first_of_each()
        arrows, apart = arrows.take(distinct), apart[distinct]
        paths_from(arrows.ends[apart > 0])  # the last step needs at least these, so refuse early
    arrows, apart = arrows.take(apart > 0), apart[apart > 0]

    # A set is an arrow and its reverse. Moving the end of either gives a local neighbour.
    keys = arrows.keys()
    either = np.minimum(keys, arrows.reversed().keys())
    _, chosen, set_of = np.unique(either, return_index=True, return_inverse=True)
    earlier, moved = one_bond_on(arrows)
    found = positions_in(keys, moved.keys())
    members = np.append(arrows.starts[chosen], arrows.ends[chosen]), np.tile(set_of[chosen], 2)
    return apart[chosen], members, (set_of[found[found >= 0]], set_of[earlier[found >= 0]])
