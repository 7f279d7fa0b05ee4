"""Who is bonded to whom: by CGNN's rule or, if the settings ask for it, by distance."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals import elements
from tfcgnn.graphs.crystals.crystal import BondedSites, Crystal, Sites
from tfcgnn.graphs.crystals.nearest_groups import NearestGroups
from tfcgnn.graphs.crystals.periodic import Neighbours, pairs_within
from tfcgnn.graphs.crystals.shells import faded, nearest_shells
from tfcgnn.graphs.error_lists import each
from tfcgnn.settings.fields import BondSettings

MAX_SITES = 100_000
MAX_OCCUPANCY = 1.02  # refined occupancies are rounded, and often sum to a little over one
FLAT = 1e-9  # volume, as a share of the product of the cell's lengths
CELL_LENGTHS = (1e-3, 1e6)
# Sites overlap when they are close both in angstrom and for their cell, whose scale is arbitrary.
OVERLAP_DISTANCE, OVERLAP_RATIO, _COINCIDENT_RATIO = 0.1, 0.05, 1e-6


@dataclasses.dataclass(frozen=True)
class BondRule:
    """The settings and radii that decide a crystal's graph."""

    settings: BondSettings = dataclasses.field(default_factory=BondSettings)
    radii: np.ndarray = dataclasses.field(default_factory=elements.atomic_radii)

    def __call__(self, crystals: Sequence[Crystal | BondedSites]) -> list[BondedSites | InputError]:
        """Each one's full graph, or why it has none. The original's layout brings its bonds."""
        groups = NearestGroups(self.settings)
        found = each(
            lambda c: c if isinstance(c, BondedSites) else self._bonds(c, groups), crystals
        )
        groups.finish()
        for index, parts in enumerate(found):
            if isinstance(parts, list):
                found[index] = _bonded(crystals[index].sites, Neighbours.joined(parts))
        return found

    def _bonds(self, crystal: Crystal, groups: NearestGroups) -> BondedSites | list[Neighbours]:
        """A list is only complete once `groups` has finished."""
        volume = _checked_volume(crystal)
        occupancy = crystal.sites.total(1.0)
        radii = self._radii_of(crystal, occupancy)
        packing = volume / (4 / 3 * np.pi * (radii**3).sum())
        radii = radii * self.settings.radius_factor * np.cbrt(packing)

        def search(reaches: np.ndarray) -> Iterator[tuple[Neighbours, np.ndarray]]:
            for pairs in pairs_within(crystal.lattice, crystal.frac_coords, reaches):
                ratios = pairs.distances / (radii[pairs.centres] + radii[pairs.others])
                _check_overlap(pairs, ratios, occupancy)
                yield pairs, ratios

        if self.settings.neighbours:
            pairs, limits = nearest_shells(
                lambda reach: (pairs for pairs, _ in search(np.full(len(radii), reach / 2))),
                occupancy,
                volume,
                self.settings,
            )
            if self.settings.fade:
                return _bonded(crystal.sites, *faded(pairs, limits, occupancy, self.settings))
            return _bonded(crystal.sites, pairs)
        bonds: list[Neighbours] = []
        for pairs, ratios in search(radii):
            groups.add(pairs, ratios, bonds)
        return bonds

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


def _bonded(sites: Sites, pairs: Neighbours, *of_fading: Any) -> BondedSites:
    receivers, senders, lengths, cells, vectors = pairs
    return BondedSites(sites, senders, receivers, lengths, cells, vectors, *of_fading)


def too_many_sites(count: int) -> InputError:
    return InputError(f"the cell has {count:,} sites. Give a cell with 1 to {MAX_SITES:,}.")


def _checked_volume(crystal: Crystal) -> float:
    if not 0 < len(crystal.sites) <= MAX_SITES:
        raise too_many_sites(len(crystal.sites))
    if not (np.isfinite(crystal.lattice).all() and np.isfinite(crystal.frac_coords).all()):
        raise InputError("the cell or a coordinate is not a finite number. Correct it.")
    lengths = [math.hypot(*vector) for vector in crystal.lattice.tolist()]
    if max(lengths) > CELL_LENGTHS[1]:
        raise InputError(f"the cell is {max(lengths):g} angstrom long. Check its units.")
    volume = abs(np.linalg.det(crystal.lattice))
    if min(lengths) < CELL_LENGTHS[0] or volume <= FLAT * math.prod(lengths):
        raise InputError("the cell is flat: it has no volume. Check its lengths and angles.")
    return float(volume)


def _check_overlap(pairs: Neighbours, ratios: np.ndarray, occupancy: np.ndarray) -> None:
    centres, others, distances, *_ = pairs
    close = ((distances < OVERLAP_DISTANCE) & (ratios < OVERLAP_RATIO)).nonzero()[0]
    if not len(close):
        return
    # Split sites, of which only one is filled at a time, may be as close as they like.
    both_filled = occupancy[centres[close]] + occupancy[others[close]] > MAX_OCCUPANCY
    overlapping = close[both_filled | (ratios[close] < _COINCIDENT_RATIO)]
    if len(overlapping):
        pair = overlapping[centres[overlapping].argmin()]
        raise InputError(
            f"sites {centres[pair]} and {others[pair]} overlap: they are {distances[pair]:.3f} "
            "angstrom apart. Remove one, or merge them into one site with partial occupancies."
        )
