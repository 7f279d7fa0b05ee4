"""All pairs of atoms within a distance, in any periodic cell."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import cKDTree

from tfcgnn.errors import InputError
from tfcgnn.graphs.refinement.quotient import scramble

MAX_IMAGES = 5_000_000  # atoms times copies of the cell
MAX_PAIRS = 50_000_000
_PAIRS_AT_ONCE = 2**16
_MAX_REDUCTION_STEPS = 1000
_AROUND = (0, -1, 1)
_USUAL_CELLS = 4
_CROSS_TERMS = np.full(4, -2.0)
_SQUARE_TERMS = np.array([1, 1, 1, -1]) - 1e-13  # less what rounding can add
_AXIS_CODES = scramble(np.arange(3)) | np.uint64(1)

Vector = list[float]


class Neighbours(NamedTuple):
    centres: np.ndarray
    others: np.ndarray
    distances: np.ndarray
    cells: np.ndarray  # of the other atom: a 64-bit code that is linear in the cell's position
    vectors: np.ndarray  # from the centre to the other atom

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, indices: np.ndarray) -> Self:
        return type(self)(*[column.take(indices, 0) for column in self])


def _dot(one: Vector, other: Vector) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


def _less(one: Vector, times: int, other: Vector) -> Vector:
    return [one[0] - times * other[0], one[1] - times * other[1], one[2] - times * other[2]]


def reduced_lattice(lattice: np.ndarray) -> np.ndarray:
    """The same lattice with the shortest vectors (Minkowski), which need the fewest images.

    On three numbers at a time, plain Python is several times as fast as NumPy.
    """
    basis: list[Vector] = lattice.tolist()
    for _ in range(_MAX_REDUCTION_STEPS):
        basis.sort(key=lambda vector: _dot(vector, vector))
        a, b, c = basis
        aa, ab, bb, ac, bc = _dot(a, a), _dot(a, b), _dot(b, b), _dot(a, c), _dot(b, c)
        if shift := round(ab / aa * (1 - 1e-9)):
            basis[1] = _less(b, shift, a)
            continue
        area = aa * bb - ab * ab
        i, j = round((ac * bb - bc * ab) / area), round((bc * aa - ac * ab) / area)
        candidates = [_less(_less(c, i + di, a), j + dj, b) for di in _AROUND for dj in _AROUND]
        shortest = min(candidates, key=lambda vector: _dot(vector, vector))
        if _dot(shortest, shortest) >= _dot(c, c) * (1 - 1e-9):
            break
        basis[2] = shortest
    return np.array(basis)


def _shifts(cells: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Every shift by at most so many cells along each axis, and its code."""
    shifts = np.indices([2 * count + 1 for count in cells]).reshape(3, -1).T - cells
    return shifts.astype(float), shifts.astype(np.int64).view(np.uint64) @ _AXIS_CODES


_usual_shifts = functools.cache(_shifts)


def _boxes(
    positions: np.ndarray, images: np.ndarray, reach: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups of atoms, each with the images around it, small enough to try every pair."""
    waiting = [(np.arange(len(positions)), np.arange(len(images)))]
    while waiting:
        centres, around = waiting.pop()
        if len(centres) == 1 or len(centres) * len(around) <= _PAIRS_AT_ONCE:
            yield centres, around
            continue
        axis = np.ptp(positions[centres], axis=0).argmax()
        along = images[around, axis]
        for half in np.array_split(centres[positions[centres, axis].argsort()], 2):
            low, high = positions[half[[0, -1]], axis]
            waiting.append((half, around[(along >= low - reach) & (along <= high + reach)]))


def _touching(spheres: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows, distances and vectors of the pairs that touch. Columns are x, y, z and a radius."""
    # Distance squared less the radii's sum squared, expanded so as to be a matrix product.
    products = (spheres * _CROSS_TERMS) @ others.T
    products += (spheres**2 @ _SQUARE_TERMS)[:, None]
    touch = products <= others**2 @ -_SQUARE_TERMS
    rows, columns = np.divmod(touch.ravel().nonzero()[0], len(others))
    steps = (others.take(columns, 0) - spheres.take(rows, 0))[:, :3]
    return rows, columns, np.sqrt(np.einsum("ij,ij->i", steps, steps)), steps


def pairs_within(
    lattice: np.ndarray, frac_coords: np.ndarray, radii: np.ndarray
) -> Iterator[Neighbours]:
    """Yields the pairs within the sum of their radii, for a few whole centres at a time.

    A pair comes once per periodic image. Some that are a rounding error too far apart come too.
    """
    reach = 2 * radii.max()
    basis = reduced_lattice(lattice)
    inverse = np.linalg.inv(basis)
    fractions = (frac_coords % 1.0) @ lattice @ inverse % 1.0
    cells_per_angstrom = np.hypot.reduce(inverse)
    cells = tuple(math.ceil(reach * along + 1e-9) for along in cells_per_angstrom.tolist())
    if math.prod(2 * count + 1 for count in cells) * len(fractions) > MAX_IMAGES:
        raise InputError(
            f"the search for bonds needs more than {MAX_IMAGES:,} periodic images of atoms. "
            "Check the cell: it is far thinner in one direction than in the others."
        )
    shifts, codes = (_usual_shifts if max(cells) <= _USUAL_CELLS else _shifts)(cells)
    # An image counts if it could touch the largest atom somewhere in the home cell.
    margins = cells_per_angstrom[:, None] * (radii + reach / 2) + (0.5 + 1e-9)
    most = max(cells)
    is_near = np.abs(np.arange(-most - 0.5, most)[:, None, None] + fractions.T) <= margins
    x, y, z = (is_near[most - count : most + count + 1, axis] for axis, count in enumerate(cells))
    near = ((x[:, None] & y)[:, :, None] & z).ravel().nonzero()[0]
    shift_of, atom_of = np.divmod(near, len(fractions))
    cell_of = codes[shift_of]

    positions = fractions @ basis
    images = (fractions.take(atom_of, 0) + shifts.take(shift_of, 0)) @ basis
    could_be_too_many = len(positions) * len(images) > MAX_PAIRS
    if could_be_too_many and cKDTree(positions).count_neighbors(cKDTree(images), reach) > MAX_PAIRS:
        raise InputError(
            f"more than {MAX_PAIRS:,} pairs of atoms are within reach of each other. "
            "Check the coordinates, or remove vacuum from the cell."
        )
    spheres = np.concatenate([positions, radii[:, None]], axis=1)
    copies = np.concatenate([images, radii[atom_of, None]], axis=1)
    for centres, around in _boxes(positions, images, reach):
        rows, columns, distances, vectors = _touching(
            spheres.take(centres, 0), copies.take(around, 0)
        )
        found = around[columns]
        pairs = Neighbours(centres[rows], atom_of[found], distances, cell_of[found], vectors)
        yield pairs.take(((pairs.cells != 0) | (pairs.centres != pairs.others)).nonzero()[0])
