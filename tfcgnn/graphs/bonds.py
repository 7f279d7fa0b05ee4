"""Who is bonded to whom: by CGNN's rule or, if the settings ask for it, by distance."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs import elements
from tfcgnn.graphs.crystal import BondedSites, Crystal
from tfcgnn.graphs.indexing import row_starts
from tfcgnn.graphs.periodic import Neighbours, pairs_within
from tfcgnn.graphs.shells import nearest_shells
from tfcgnn.settings.fields import BondSettings

MAX_SITES = 100_000
MAX_OCCUPANCY = 1.02  # refined occupancies are rounded, and often sum to a little over one
TIE = 1e-9
FLAT = 1e-9  # volume, as a share of the product of the cell's lengths
CELL_LENGTHS = (1e-3, 1e6)
# Sites overlap when they are close both in angstrom and for their cell, whose scale is arbitrary.
OVERLAP_DISTANCE, OVERLAP_RATIO, _COINCIDENT_RATIO = 0.1, 0.05, 1e-6


@dataclasses.dataclass(frozen=True)
class BondRule:
    """The settings and radii that decide a crystal's graph."""

    settings: BondSettings = dataclasses.field(default_factory=BondSettings)
    radii: np.ndarray = dataclasses.field(default_factory=elements.atomic_radii)

    def bonded(self, crystal: Crystal | BondedSites) -> BondedSites:
        """The full graph. The original's layout brings its bonds with it."""
        if isinstance(crystal, BondedSites):
            return crystal
        _check_geometry(crystal)
        occupancy = crystal.sites.total(1.0)
        radii = self._radii_of(crystal, occupancy)
        volume = abs(np.linalg.det(crystal.lattice))
        packing = volume / (4 / 3 * np.pi * np.sum(radii**3))
        radii = radii * self.settings.radius_factor * np.cbrt(packing)

        def search(reach: float) -> Iterator[tuple[Neighbours, np.ndarray]]:
            for pairs in pairs_within(crystal.lattice, crystal.frac_coords, reach):
                ratios = pairs.distances / (radii[pairs.centres] + radii[pairs.others])
                _check_overlap(pairs, ratios, occupancy)
                yield pairs, ratios

        if self.settings.neighbours:
            parts = nearest_shells(
                lambda reach: (pairs for pairs, _ in search(reach)),
                len(radii),
                volume,
                self.settings,
            )
        else:
            parts = [self._nearest_groups(*found) for found in search(2 * radii.max())]
        receivers, senders, lengths, cells = map(np.concatenate, zip(*parts, strict=True))
        return BondedSites(crystal.sites, senders, receivers, lengths, cells)

    def _nearest_groups(self, pairs: Neighbours, ratios: np.ndarray) -> Neighbours:
        near = np.flatnonzero(ratios < 1)
        near = near[np.lexsort((ratios[near], pairs.centres[near]))]
        return pairs.take(near[self._in_nearest_group(pairs.centres[near], ratios[near])])

    def _radii_of(self, crystal: Crystal, occupancy: np.ndarray) -> np.ndarray:
        sites = crystal.sites
        radii = self.radii[sites.atomic_numbers]
        if np.isnan(radii).any():
            entry = np.isnan(radii).argmax()
            raise InputError(
                f"site {sites.owners[entry]} holds {elements.symbol(sites.atomic_numbers[entry])}, "
                "which has no tabulated atomic radius to find bonds with. Leave this crystal out."
            )
        usable = (occupancy > 0) & (occupancy <= MAX_OCCUPANCY)
        if not usable.all():
            site = usable.argmin()
            raise InputError(
                f"the occupancies of site {site} add up to {occupancy[site]:g}. "
                "Correct them so that the sum is above 0 and at most 1."
            )
        return sites.total(radii) / occupancy

    def _in_nearest_group(self, centres: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        """Repeated exact 2-means on each centre's ratios, which come sorted."""
        if not len(centres):
            return np.zeros(0, bool)
        rows = centres - centres[0]
        kept = np.bincount(rows)
        ranks = np.arange(len(rows)) - row_starts(kept)[rows]
        sums = np.zeros((len(kept), kept.max()))
        sums[rows, ranks] = ratios
        sums = sums.cumsum(axis=1)
        active = np.flatnonzero(kept > 1)
        for _ in range(self.settings.max_splits):
            if not len(active):
                break
            sizes = kept[active]
            near = np.arange(1, sizes.max())
            far = np.maximum(sizes[:, None] - near, 0)
            near_sums = sums[active, : len(near)]
            far_sums = sums[active, sizes - 1][:, None] - near_sums
            gaps = far_sums / np.maximum(far, 1) - near_sums / near
            variances = near * far * gaps**2
            best = (variances >= variances.max(axis=1, keepdims=True) * (1 - TIE)).argmax(axis=1)
            split = gaps[np.arange(len(active)), best] > self.settings.shell_gap
            kept[active[split]] = near[best[split]]
            active = active[split & (best > 0)]
        return np.asarray(ranks < kept[rows])


def too_many_sites(count: int) -> InputError:
    return InputError(f"the cell has {count:,} sites. Give a cell with 1 to {MAX_SITES:,}.")


def _check_geometry(crystal: Crystal) -> None:
    if not 0 < len(crystal.sites) <= MAX_SITES:
        raise too_many_sites(len(crystal.sites))
    if not (np.isfinite(crystal.lattice).all() and np.isfinite(crystal.frac_coords).all()):
        raise InputError("the cell or a coordinate is not a finite number. Correct it.")
    lengths = np.hypot.reduce(crystal.lattice, axis=1)
    if lengths.max() > CELL_LENGTHS[1]:
        raise InputError(f"the cell is {lengths.max():g} angstrom long. Check its units.")
    volume = abs(np.linalg.det(crystal.lattice))
    if lengths.min() < CELL_LENGTHS[0] or volume <= FLAT * lengths.prod():
        raise InputError("the cell is flat: it has no volume. Check its lengths and angles.")


def _check_overlap(pairs: Neighbours, ratios: np.ndarray, occupancy: np.ndarray) -> None:
    centres, others, distances, _ = pairs
    close = np.flatnonzero((distances < OVERLAP_DISTANCE) & (ratios < OVERLAP_RATIO))
    # Split sites, of which only one is filled at a time, may be as close as they like.
    both_filled = occupancy[centres[close]] + occupancy[others[close]] > MAX_OCCUPANCY
    overlapping = close[both_filled | (ratios[close] < _COINCIDENT_RATIO)]
    if len(overlapping):
        pair = overlapping[centres[overlapping].argmin()]
        raise InputError(
            f"sites {centres[pair]} and {others[pair]} overlap: they are {distances[pair]:.3f} "
            "angstrom apart. Remove one, or merge them into one site with partial occupancies."
        )
