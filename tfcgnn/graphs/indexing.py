"""Index arithmetic for rows of unequal length that are stored end to end."""

import numpy as np


def row_starts(lengths: np.ndarray) -> np.ndarray:
    return lengths.cumsum() - lengths


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    offsets = (starts - row_starts(lengths)).repeat(lengths)
    return offsets + np.arange(len(offsets))


def run_bounds(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and then where the last one ends."""
    is_bound = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_bound[1:-1])
    return is_bound.nonzero()[0]


def positions_in(ordered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value is in the sorted array, or -1."""
    if not len(ordered):
        return np.full(wanted.shape, -1)
    positions = np.minimum(ordered.searchsorted(wanted), len(ordered) - 1)
    return np.where(ordered[positions] == wanted, positions, -1)
