"""The geometric rules: each atom's nearest neighbours, cut off after a shell or fading out."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tfcgnn.graphs.crystals.periodic import Cells, Neighbours
from tfcgnn.graphs.indexing import row_starts, run_bounds
from tfcgnn.settings.fields import BondSettings

GROWTH = 1.3  # of the reach, when it turns out too short
FADING_SHARE = 0.3  # the outer part of an atom's reach, in which weights fall from 1 to 0
WEIGHT_STEP = 2.0**-11  # weights are rounded, so that those of equivalent bonds are exactly equal
STANDARD_SPACING = 3.0  # angstrom: what relative lengths scale a crystal's mean spacing to


def first_reach(volume_per_atom: Any, settings: BondSettings) -> Any:
    """The radius that holds somewhat more atoms than are wanted, on average."""
    wanted = max(1.5, settings.fade**3) * settings.neighbours + 4
    return (volume_per_atom * wanted * 3 / (4 * math.pi)) ** (1 / 3)


def nearest_shells(
    search: Callable[[np.ndarray], Iterable[Neighbours]],
    cells: Cells,
    occupancy: np.ndarray,
    volumes: np.ndarray,
    settings: BondSettings,
) -> tuple[Neighbours, np.ndarray]:
    """The pairs within each site's limit, crystal by crystal, and those limits.

    `search` gives the pairs within each site's reach, and refuses work that is past its limits.
    """
    reach = first_reach(volumes / cells.sizes, settings)
    parts, limits = [], np.full(len(occupancy), np.inf)
    while (is_open := np.isinf(limits)).any():
        reaches = np.where(cells.total(is_open), reach, 0)[cells.crystal_of]
        for found in search(reaches):
            wanted = is_open[found.centres].nonzero()[0]
            owners = found.centres.take(wanted)
            keys = owners + found.distances.take(wanted) / (2 * reaches.take(owners))
            pairs = found.take(wanted.take(keys.argsort()))  # faster than a lexsort
            bounds = run_bounds(pairs.centres)
            centres, counts = pairs.centres[bounds[:-1]], np.diff(bounds)
            if settings.fade:
                own = _fading_limits(pairs, counts, occupancy, settings)
            else:
                own = _shell_limits(pairs, counts, settings)
            is_whole = own < reaches[centres]
            limits[centres[is_whole]] = own[is_whole]
            within = pairs.distances <= np.where(is_whole, own, -1).repeat(counts)
            parts.append(pairs.take(within.nonzero()[0]))
        reach *= GROWTH
    pairs = Neighbours.joined(parts)
    return pairs.take(pairs.centres.argsort(kind="stable")), limits


def _shell_limits(pairs: Neighbours, counts: np.ndarray, settings: BondSettings) -> np.ndarray:
    """For each centre's run of pairs, nearest first. A run that is too short gets infinity."""
    last = row_starts(counts) + np.minimum(counts, settings.neighbours) - 1
    limits = pairs.distances[last] + settings.shell_tolerance
    return np.where(counts >= settings.neighbours, limits, np.inf)


def _fading_limits(
    pairs: Neighbours, counts: np.ndarray, occupancy: np.ndarray, settings: BondSettings
) -> np.ndarray:
    """Likewise. A site counts as its occupancy, so splitting one in two changes next to nothing."""
    atoms, runs = occupancy[pairs.others], np.arange(len(counts)).repeat(counts)
    nearer = row_starts(atoms)
    nearer -= nearer[row_starts(counts)][runs]
    counted = np.clip(settings.neighbours - nearer, 0, atoms)
    spacings = np.bincount(runs, counted * pairs.distances) / settings.neighbours
    has_enough = np.bincount(runs, atoms) >= settings.neighbours
    return np.where(has_enough, settings.fade * spacings, np.inf)


def smooth_step(inside: Any) -> Any:
    return inside * inside * (3 - 2 * inside)


def faded(
    pairs: Neighbours,
    limits: np.ndarray,
    cells: Cells,
    occupancy: np.ndarray,
    settings: BondSettings,
) -> tuple[Neighbours, np.ndarray, np.ndarray]:
    """The pairs that weigh anything, as the model takes them; their weights; the mean spacings."""
    inside = np.minimum((1 - pairs.distances / limits[pairs.centres]) / FADING_SHARE, 1)
    weights = np.round(smooth_step(inside) * occupancy[pairs.others] / WEIGHT_STEP) * WEIGHT_STEP
    spacings = cells.total(limits * occupancy) / cells.total(occupancy) / settings.fade
    if not settings.absolute_lengths:
        factors = (STANDARD_SPACING / spacings)[cells.crystal_of]
        pairs = pairs._replace(distances=pairs.distances * factors[pairs.centres])
    kept = weights.nonzero()[0]
    return pairs.take(kept), weights[kept], spacings
