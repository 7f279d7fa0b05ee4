"""The last step of CGNN's rule: which of an atom's candidates are in the nearest group."""

import numpy as np

from tfcgnn.graphs.crystals.periodic import Neighbours
from tfcgnn.graphs.indexing import ranges, row_starts, run_bounds
from tfcgnn.settings.fields import BondSettings

TIE = 1e-9
_BITS = 40  # of a ratio. As whole numbers, the sums of one centre do not depend on the others.


def nearest_groups(pairs: Neighbours, ratios: np.ndarray, settings: BondSettings) -> Neighbours:
    """The pairs that are bonds. Each centre must come with all its candidates."""
    keys = (pairs.centres << _BITS) + (ratios * 2**_BITS).astype(np.int64)
    keys[ratios >= 1] = -1
    order = keys.argsort()  # faster than a lexsort
    keys = keys.take(order)
    order, keys = order[(first := keys.searchsorted(0)) :], keys[first:]
    bounds = run_bounds(keys >> _BITS)
    kept = _nearest_counts(keys & 2**_BITS - 1, bounds[:-1], np.diff(bounds), settings)
    return pairs.take(order.take(ranges(bounds[:-1], kept)))


def _nearest_counts(
    ratios: np.ndarray, starts: np.ndarray, counts: np.ndarray, settings: BondSettings
) -> np.ndarray:
    """Repeated exact 2-means on each centre's run of ratios, which come sorted."""
    sums, least_gap = np.append(0, ratios.cumsum()), settings.shell_gap * 2**_BITS
    active = np.arange(len(counts))
    for _ in range(settings.max_splits):
        firsts = starts[active]
        active = active[ratios[firsts + counts[active] - 1] - ratios[firsts] > least_gap]
        if not len(active):
            break
        # An entry for each place at which a run can be split, with `near` ratios before it.
        firsts, sizes = starts[active], counts[active]
        places = sizes - 1
        ends, own = ranges(firsts + 1, places), row_starts(places)
        near = (ends - firsts.repeat(places)).astype(float)
        near_sums = (sums.take(ends) - sums[firsts].repeat(places)).astype(float)
        totals = (sums[firsts + sizes] - sums[firsts]).astype(float).repeat(places)
        far = sizes.astype(float).repeat(places) - near
        pairs = near * far
        gaps = ((totals - near_sums) * near - near_sums * far) / pairs
        variances = pairs * gaps * gaps
        enough = np.maximum.reduceat(variances, own) * (1 - TIE)
        ties = (variances >= enough.repeat(places)).nonzero()[0]
        best = ties[ties.searchsorted(own)]
        is_split = gaps[best] > least_gap
        active = active[is_split]
        counts[active] = near[best[is_split]]
    return counts
