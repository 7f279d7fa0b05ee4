"""Index arithmetic for rows of unequal length that are stored end to end."""

import numpy as np


def row_starts(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    return np.arange(lengths.sum()) + np.repeat(starts - row_starts(lengths), lengths)


def positions_in(ordered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value is in the sorted array, or -1."""
    if not len(ordered):
        return np.full(wanted.shape, -1)
    positions = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[positions] == wanted, positions, -1)
