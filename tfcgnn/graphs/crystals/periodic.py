"""All pairs of atoms within a distance, in any periodic cells.

On one small cell NumPy's calls cost more than its work, so many are searched at once.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import cKDTree

from tfcgnn.errors import InputError
from tfcgnn.graphs.indexing import ranges, row_starts
from tfcgnn.graphs.refinement.quotient import scramble

MAX_IMAGES = 5_000_000  # atoms times copies of the cell
MAX_PAIRS = 50_000_000
_TRIED_AT_ONCE, _PAIRS_AT_ONCE = 2**17, 2**14
_MAX_REDUCTION_STEPS = 1000
_AROUND = np.array(list(itertools.product((0, -1, 1), repeat=2))).T
_CROSS_TERMS = np.array([-2.0, -2, -2, -2, 1, 1])
_SQUARE_TERMS = np.array([1, 1, 1, -1]) - 1e-13  # less what rounding can add
_AXIS_CODES = scramble(np.arange(3)) | np.uint64(1)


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


def _dots(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    products = ones * others
    return np.asarray(products[..., 0] + products[..., 1] + products[..., 2])


def reduced_lattices(lattices: np.ndarray) -> np.ndarray:
    """The same lattices with the shortest vectors (Minkowski), which need the fewest images."""
    bases, unfinished = lattices.astype(float), np.arange(len(lattices))
    for _ in range(_MAX_REDUCTION_STEPS):
        own = bases[unfinished]
        rows = np.arange(len(own))
        a, b, c = own[rows, _dots(own, own).argsort(kind="stable").T]
        aa, ab, bb, ac, bc = _dots(a, a), _dots(a, b), _dots(b, b), _dots(a, c), _dots(b, c)
        shift = np.rint(ab / aa * (1 - 1e-9))
        area = np.where(shift == 0, aa * bb - ab * ab, np.inf)  # c waits until a and b are done
        i, j = np.rint([(ac * bb - bc * ab) / area, (bc * aa - ac * ab) / area])[..., None]
        candidates = c[:, None] - (i + _AROUND[0])[..., None] * a[:, None]
        candidates -= (j + _AROUND[1])[..., None] * b[:, None]
        shortest = candidates[rows, _dots(candidates, candidates).argmin(axis=1)]
        is_shorter = (shift == 0) & (_dots(shortest, shortest) < _dots(c, c) * (1 - 1e-9))
        new = a, b - shift[:, None] * a, np.where(is_shorter[:, None], shortest, c)
        bases[unfinished] = np.stack(new, axis=1)
        if not len(unfinished := unfinished[is_shorter | (shift != 0)]):
            break
    return bases


class Cells:
    """Crystals whose atoms are numbered through, each in its reduced cell."""

    def __init__(self, lattices: np.ndarray, frac_coords: np.ndarray, sizes: np.ndarray) -> None:
        self.sizes, self.starts = sizes, row_starts(sizes)
        self.crystal_of = np.arange(len(sizes)).repeat(sizes)
        self._bases = reduced_lattices(lattices)
        inverses = np.linalg.inv(self._bases)
        self._per_angstrom = np.sqrt((inverses**2).sum(axis=1))  # cells, along each axis
        wrapped = frac_coords - np.floor(frac_coords)
        fractions = np.einsum("ni,nij->nj", wrapped, np.rint(lattices @ inverses).repeat(sizes, 0))
        self._fractions = fractions - np.floor(fractions)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each crystal's atoms."""
        return np.add.reduceat(values, self.starts)

    def pairs_within(self, radii: np.ndarray) -> Iterator[Neighbours]:
        """Yields the pairs within the sum of their radii, for some whole centres at a time.

        They come crystal by crystal, and a pair once per periodic image. Some that are a rounding
        error too far apart come too.
        """
        images = self._images(radii)
        waiting, count = [], 0
        for found in self._touching(images):
            waiting.append(found)
            if (count := count + len(found[0])) > _PAIRS_AT_ONCE:
                yield images.neighbours(*map(np.concatenate, zip(*waiting, strict=True)))
                waiting, count = [], 0
        if waiting:
            yield images.neighbours(*map(np.concatenate, zip(*waiting, strict=True)))

    def _images(self, radii: np.ndarray) -> "_Images":
        """Those that could touch their crystal's largest atom somewhere in the home cell."""
        largest = np.maximum.reduceat(radii, self.starts)
        around = 2 * np.ceil(2 * largest[:, None] * self._per_angstrom + 1e-9) + 1
        if around.prod(axis=1) @ self.sizes > MAX_IMAGES:
            raise InputError(
                f"the search for bonds needs more than {MAX_IMAGES:,} periodic images of atoms. "
                "Check the cell: it is far thinner in one direction than in the others."
            )
        reaches = radii + largest.repeat(self.sizes)
        margins = self._per_angstrom.repeat(self.sizes, 0) * reaches[:, None] + 1e-9
        lowest = np.ceil(-margins - self._fractions).astype(np.int64)
        counts = np.floor(margins + 2 - self._fractions).astype(np.int64) - lowest
        steps = self._bases.repeat(self.sizes, 0)
        atom_of, codes = np.arange(len(radii)), np.zeros(len(radii), np.uint64)
        spheres = np.column_stack([np.einsum("ni,nij->nj", self._fractions, steps), radii])
        home = atom_of
        for axis in range(3):
            own = counts[:, axis].take(atom_of)
            shifts = ranges(lowest[:, axis].take(atom_of), own)
            home = row_starts(own).take(home) - lowest[:, axis]
            atom_of, codes = atom_of.repeat(own), codes.repeat(own)
            codes += shifts.view(np.uint64) * _AXIS_CODES[axis]
            step = np.column_stack([steps[:, axis], np.zeros(len(radii))]).take(atom_of, 0)
            step *= shifts.astype(float)[:, None]
            spheres = spheres.repeat(own, 0) + step
        return _Images(spheres, atom_of, codes, home)

    def _touching(self, images: "_Images") -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The atoms and the images that touch."""
        # Distance squared less the radii's sum squared, expanded so as to be a matrix product.
        right = np.empty((len(images.spheres), 6))
        right[:, :4], right[:, 4] = images.spheres, 1
        right[:, 5] = np.square(images.spheres).dot(_SQUARE_TERMS)
        left = right.take(images.home, 0).take([0, 1, 2, 3, 5, 4], 1) * _CROSS_TERMS
        bounds = np.append(self.starts, len(left))
        image_bounds = images.atom_of.searchsorted(bounds)
        for (first, end), (first_image, image_end) in zip(
            itertools.pairwise(bounds.tolist()),
            itertools.pairwise(image_bounds.tolist()),
            strict=True,
        ):
            atoms, around = left[first:end], right[first_image:image_end]
            if len(atoms) * len(around) > MAX_PAIRS:
                _check_pairs(atoms[:, :3] / -2, around[:, :3], 2 * around[:, 3].max())
            for rows, columns in _touching(atoms, around):
                yield rows + first, columns + first_image


class _Images(NamedTuple):
    spheres: np.ndarray  # rows of x, y, z and a radius
    atom_of: np.ndarray
    cells: np.ndarray
    home: np.ndarray  # for each atom, the image that is the atom itself

    def neighbours(self, centres: np.ndarray, images: np.ndarray) -> Neighbours:
        homes = self.home.take(centres)
        apart = (homes != images).nonzero()[0]
        images = images.take(apart)
        steps = self.spheres.take(images, 0)
        steps -= self.spheres.take(homes.take(apart), 0)
        distances = np.sqrt(_dots(steps, steps))
        others, cells = self.atom_of.take(images), self.cells.take(images)
        return Neighbours(centres.take(apart), others, distances, cells, steps[:, :3])


def _touching(atoms: np.ndarray, images: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Halves the atoms until they are few enough to try each with every image around them."""
    if len(atoms) == 1 or len(atoms) * len(images) <= _TRIED_AT_ONCE:
        found = (atoms.dot(images.T) <= 0).ravel().nonzero()[0]
        rows = found // len(images)  # np.divmod takes several times as long
        yield rows, found - rows * len(images)
        return
    positions, reach = atoms[:, :3] / -2, 2 * images[:, 3].max()
    axis = np.ptp(positions, axis=0).argmax()
    for half in np.array_split(positions[:, axis].argsort(), 2):
        low, high = positions[half[[0, -1]], axis]
        near = ((images[:, axis] >= low - reach) & (images[:, axis] <= high + reach)).nonzero()[0]
        for rows, columns in _touching(atoms.take(half, 0), images.take(near, 0)):
            yield half.take(rows), near.take(columns)


def _check_pairs(positions: np.ndarray, images: np.ndarray, reach: float) -> None:
    if cKDTree(positions).count_neighbors(cKDTree(images), reach) > MAX_PAIRS:
        raise InputError(
            f"more than {MAX_PAIRS:,} pairs of atoms are within reach of each other. "
            "Check the coordinates, or remove vacuum from the cell."
        )
