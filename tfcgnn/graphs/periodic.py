"""All pairs of atoms within a distance, in any periodic cell."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import cKDTree

from tfcgnn.errors import InputError
from tfcgnn.graphs.quotient import scramble

MAX_IMAGES = 5_000_000  # atoms times copies of the cell
MAX_PAIRS = 50_000_000
_CENTRES_AT_ONCE = 256
_MAX_REDUCTION_STEPS = 1000
_NEIGHBOURING = np.array([(i, j) for i in (0, -1, 1) for j in (0, -1, 1)])
_AXIS_CODES = scramble(np.arange(3)) | np.uint64(1)


class Neighbours(NamedTuple):
    centres: np.ndarray
    others: np.ndarray
    distances: np.ndarray
    cells: np.ndarray  # of the other atom: a 64-bit code that is linear in the cell's position

    def take(self, indices: np.ndarray) -> Self:
        return type(self)(*(column[indices] for column in self))


def reduced_lattice(lattice: np.ndarray) -> np.ndarray:
    """The same lattice with the shortest vectors (Minkowski), which need the fewest images."""
    basis = lattice.copy()
    for _ in range(_MAX_REDUCTION_STEPS):
        basis = basis[np.argsort(np.einsum("ij,ij->i", basis, basis), kind="stable")]
        short, middle, long = basis
        shift = np.round(middle @ short / (short @ short) * (1 - 1e-9))
        if shift:
            basis[1] -= shift * short
            continue
        plane = basis[:2]
        nearest = np.round(np.linalg.solve(plane @ plane.T, plane @ long))
        candidates = long - (nearest + _NEIGHBOURING) @ plane
        lengths = np.einsum("ij,ij->i", candidates, candidates)
        if lengths.min() >= long @ long * (1 - 1e-9):
            break
        basis[2] = candidates[lengths.argmin()]
    return basis


def pairs_within(
    lattice: np.ndarray, frac_coords: np.ndarray, reach: float
) -> Iterator[Neighbours]:
    """Yields the pairs, once per periodic image, for a few whole centres at a time."""
    basis = reduced_lattice(lattice)
    inverse = np.linalg.inv(basis)
    fractions = (frac_coords % 1.0) @ lattice @ inverse % 1.0
    margins = reach * np.linalg.norm(inverse, axis=0) + 1e-9
    cells = np.ceil(margins)
    if np.prod(2 * cells + 1) * len(fractions) > MAX_IMAGES:
        raise InputError(
            f"the search for bonds needs more than {MAX_IMAGES:,} periodic images of atoms. "
            "Check the cell: it is far thinner in one direction than in the others."
        )
    shifts = np.indices((2 * cells + 1).astype(int)).reshape(3, -1).T - cells
    images = fractions + shifts[:, None]
    near = (np.abs(images - 0.5) <= 0.5 + margins).all(axis=2)
    shift_of, atom_of = np.nonzero(near)
    cell_of = (shifts.astype(np.int64).view(np.uint64) @ _AXIS_CODES)[shift_of]

    positions = fractions @ basis
    everything = cKDTree(images[near] @ basis, balanced_tree=False)
    could_be_too_many = len(positions) * everything.n > MAX_PAIRS
    if could_be_too_many and cKDTree(positions).count_neighbors(everything, reach) > MAX_PAIRS:
        raise InputError(
            f"more than {MAX_PAIRS:,} pairs of atoms are within reach of each other. "
            "Check the coordinates, or remove vacuum from the cell."
        )
    for start in range(0, len(positions), _CENTRES_AT_ONCE):
        some = cKDTree(positions[start : start + _CENTRES_AT_ONCE])
        found = some.sparse_distance_matrix(everything, reach, output_type="ndarray")
        pairs = Neighbours(found["i"] + start, atom_of[found["j"]], found["v"], cell_of[found["j"]])
        yield pairs.take((pairs.cells != 0) | (pairs.centres != pairs.others))
