"""Who is bonded to whom: by CGNN's rule or, if the settings ask for it, by distance."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals import elements
from tfcgnn.graphs.crystals.crystal import BondedSites, Crystal, Sites
from tfcgnn.graphs.crystals.nearest_groups import nearest_groups
from tfcgnn.graphs.crystals.periodic import Cells, Neighbours
from tfcgnn.graphs.crystals.shells import faded, nearest_shells
from tfcgnn.graphs.indexing import cut
from tfcgnn.graphs.refinement.unions import in_unions
from tfcgnn.settings.fields import BondSettings

MAX_SITES = 100_000
MAX_OCCUPANCY = 1.02  # refined occupancies are rounded, and often sum to a little over one
FLAT = 1e-9  # volume, as a share of the product of the cell's lengths
CELL_LENGTHS = (1e-3, 1e6)
# Sites overlap when they are close both in angstrom and for their cell, whose scale is arbitrary.
OVERLAP_DISTANCE, OVERLAP_RATIO, _COINCIDENT_RATIO = 0.1, 0.05, 1e-6
_SITES_AT_ONCE = 4096


@dataclasses.dataclass(frozen=True)
class BondRule:
    """The settings and radii that decide a crystal's graph."""

    settings: BondSettings = dataclasses.field(default_factory=BondSettings)
    radii: np.ndarray = dataclasses.field(default_factory=elements.atomic_radii)

    def __call__(self, crystals: Sequence[Crystal | BondedSites]) -> list[BondedSites | InputError]:
        """Each one's full graph, or why it has none. The original's layout brings its bonds."""
        unbonded = [crystal for crystal in crystals if not isinstance(crystal, BondedSites)]
        found = iter(in_unions(self._bonded, unbonded, lambda one: len(one.sites) / _SITES_AT_ONCE))
        return [one if isinstance(one, BondedSites) else next(found) for one in crystals]

    def _bonded(self, crystals: Sequence[Crystal]) -> list[BondedSites]:
        """An error names the right site only where there is just one crystal."""
        cells, volumes = _checked_cells(crystals)
        sites, settings = Sites.joined([crystal.sites for crystal in crystals]), self.settings
        occupancy = sites.total(1.0)
        radii = self._radii_of(sites, occupancy)
        packing = volumes / (4 / 3 * np.pi * cells.total(radii**3))
        radii = radii * settings.radius_factor * np.cbrt(packing)[cells.crystal_of]

        def search(reaches: np.ndarray) -> Iterator[tuple[Neighbours, np.ndarray]]:
            for pairs in cells.pairs_within(reaches):
                ratios = pairs.distances / (radii.take(pairs.centres) + radii.take(pairs.others))
                _check_overlap(pairs, ratios, occupancy)
                yield pairs, ratios

        if not settings.neighbours:
            groups = [nearest_groups(pairs, ratios, settings) for pairs, ratios in search(radii)]
            return _apart(crystals, cells, Neighbours.joined(groups))
        pairs, limits = nearest_shells(
            lambda reaches: (pairs for pairs, _ in search(reaches / 2)),
            cells,
            occupancy,
            volumes,
            settings,
        )
        if settings.fade:
            return _apart(crystals, cells, *faded(pairs, limits, cells, occupancy, settings))
        return _apart(crystals, cells, pairs)

    def _radii_of(self, sites: Sites, occupancy: np.ndarray) -> np.ndarray:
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


def _apart(
    crystals: Sequence[Crystal],
    cells: Cells,
    pairs: Neighbours,
    weights: np.ndarray | None = None,
    spacings: np.ndarray | None = None,
) -> list[BondedSites]:
    """The pairs must come crystal by crystal."""
    owners = cells.crystal_of.take(pairs.centres)
    bounds, firsts = owners.searchsorted(np.arange(len(crystals) + 1)), cells.starts.take(owners)
    ends = pairs.others - firsts, pairs.centres - firsts
    columns: list[Any] = [cut(column, bounds) for column in (*ends, *pairs[2:])]
    if weights is not None and spacings is not None:
        columns += [cut(weights, bounds), spacings.tolist()]
    return list(map(BondedSites, [crystal.sites for crystal in crystals], *columns))


def too_many_sites(count: int) -> InputError:
    return InputError(f"the cell has {count:,} sites. Give a cell with 1 to {MAX_SITES:,}.")


def _checked_cells(crystals: Sequence[Crystal]) -> tuple[Cells, np.ndarray]:
    """Also their volumes."""
    sizes = np.array([len(crystal.sites) for crystal in crystals])
    if len(wrong := sizes[(sizes == 0) | (sizes > MAX_SITES)]):
        raise too_many_sites(wrong[0])
    lattices = np.array([crystal.lattice for crystal in crystals], float)
    frac_coords = np.concatenate([crystal.frac_coords for crystal in crystals], dtype=float)
    if not (np.isfinite(lattices).all() and np.isfinite(frac_coords).all()):
        raise InputError("the cell or a coordinate is not a finite number. Correct it.")
    lengths = np.hypot.reduce(lattices, axis=2)
    if lengths.max() > CELL_LENGTHS[1]:
        raise InputError(f"the cell is {lengths.max():g} angstrom long. Check its units.")
    volumes = np.abs(np.linalg.det(lattices))
    if lengths.min() < CELL_LENGTHS[0] or (volumes <= FLAT * lengths.prod(axis=1)).any():
        raise InputError("the cell is flat: it has no volume. Check its lengths and angles.")
    return Cells(lattices, frac_coords, sizes), volumes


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
