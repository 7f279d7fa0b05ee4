"""The geometric rule: each atom's nearest neighbours, with the whole of the last shell."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tfcgnn.graphs.crystals.periodic import Neighbours
from tfcgnn.graphs.indexing import row_starts
from tfcgnn.settings.fields import BondSettings

GROWTH = 1.3  # of the reach, when it turns out too short


def first_reach(volume_per_atom: Any, settings: BondSettings) -> Any:
    """The radius that holds somewhat more atoms than are wanted, on average."""
    return (volume_per_atom * (1.5 * settings.neighbours + 4) * 3 / (4 * math.pi)) ** (1 / 3)


def nearest_shells(
    search: Callable[[float], Iterable[Neighbours]],
    size: int,
    volume: float,
    settings: BondSettings,
) -> list[Neighbours]:
    """`search` gives the pairs within a reach, and refuses one that is past the limits."""
    reach = first_reach(volume / size, settings)
    parts, is_open = [], np.ones(size, bool)
    while is_open.any():
        for found in search(reach):
            pairs = found.take(is_open[found.centres])
            pairs = pairs.take(np.lexsort((pairs.distances, pairs.centres)))
            _, counts = np.unique(pairs.centres, return_counts=True)
            last = row_starts(counts) + np.minimum(counts, settings.neighbours) - 1
            limits = pairs.distances[last] + settings.shell_tolerance
            is_whole = (counts >= settings.neighbours) & (limits < reach)
            limits = np.repeat(np.where(is_whole, limits, -1), counts)
            parts.append(pairs.take(pairs.distances <= limits))
            is_open[parts[-1].centres] = False
        reach *= GROWTH
    return parts
