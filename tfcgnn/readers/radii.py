"""The table of atomic radii, in the form in which runs and prepared data store it."""

from collections.abc import Mapping

import numpy as np

from tfcgnn.graphs.crystals.elements import HEAVIEST, symbol
from tfcgnn.readers.structures.objects import ATOMIC_NUMBERS


def radii_by_symbol(radii: np.ndarray) -> dict[str, float]:
    return {symbol(number): float(radii[number]) for number in np.flatnonzero(~np.isnan(radii))}


def radii_by_number(stored: Mapping[str, float]) -> np.ndarray:
    radii = np.full(HEAVIEST + 1, np.nan)
    for element, radius in stored.items():
        radii[ATOMIC_NUMBERS[element]] = radius
    return radii
