"""The last step of CGNN's rule: which of an atom's candidates are in the nearest group."""

import numpy as np

from tfcgnn.graphs.crystals.periodic import Neighbours
from tfcgnn.graphs.indexing import cut, row_starts, run_bounds
from tfcgnn.settings.fields import BondSettings

TIE = 1e-9
_CANDIDATES_AT_ONCE = 2**13


class NearestGroups:
    """Takes the candidates of many small crystals at once, to save calls to NumPy."""

    def __init__(self, settings: BondSettings) -> None:
        self._settings = settings
        self._waiting: list[tuple[Neighbours, np.ndarray, list[Neighbours]]] = []
        self._count = 0

    def add(self, pairs: Neighbours, ratios: np.ndarray, bonds: list[Neighbours]) -> None:
        """The pairs that are bonds join `bonds`, at the latest on `finish`."""
        near = (ratios < 1).nonzero()[0]
        if self._count + len(near) > _CANDIDATES_AT_ONCE:
            self.finish()
        self._waiting.append((pairs.take(near), ratios[near], bonds))
        self._count += len(near)

    def finish(self) -> None:
        if not self._waiting:
            return
        parts, each_ratios, destinations = zip(*self._waiting, strict=True)
        self._waiting, self._count = [], 0
        pairs, ratios = Neighbours.joined(parts), np.concatenate(each_ratios)
        firsts = np.arange(len(parts) + 1) << 32
        centres = pairs.centres + firsts[:-1].repeat([*map(len, each_ratios)])
        order, count = ratios.argsort(), len(ratios)  # two plain sorts are faster than a lexsort
        order = order[(centres[order] * count + np.arange(count)).argsort()]
        kept = order[self._in_nearest_group(centres[order], ratios[order])]
        bounds = centres[kept].searchsorted(firsts)
        columns = (cut(column, bounds) for column in pairs.take(kept))
        for bonds, found in zip(destinations, map(Neighbours, *columns), strict=True):
            bonds.append(found)

    def _in_nearest_group(self, centres: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        """Repeated exact 2-means on each centre's ratios, which come sorted."""
        if not len(centres):
            return np.zeros(0, bool)
        kept = np.diff(run_bounds(centres))
        rows = np.arange(len(kept)).repeat(kept)
        ranks = np.arange(len(rows)) - row_starts(kept)[rows]
        sums = np.zeros((kept.max(), len(kept)))  # a centre is a column, which NumPy sums faster
        sums[ranks, rows] = ratios
        sums = sums.cumsum(axis=0)
        active = np.flatnonzero(kept > 1)
        for _ in range(self._settings.max_splits):
            if not len(active):
                break
            sizes = kept[active]
            near = np.arange(1.0, sizes.max())[:, None]
            far = np.maximum(sizes - near, 0)
            near_sums = sums[: len(near)].take(active, axis=1)
            far_sums = sums[sizes - 1, active] - near_sums
            gaps = far_sums / np.maximum(far, 1) - near_sums / near
            variances = near * far * gaps**2
            best = (variances >= variances.max(axis=0) * (1 - TIE)).argmax(axis=0)
            split = gaps[best, np.arange(len(active))] > self._settings.shell_gap
            kept[active[split]] = best[split] + 1
            active = active[split & (best > 0)]
        return np.asarray(ranks < kept[rows])
