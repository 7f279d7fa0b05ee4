"""Index arithmetic for rows of unequal length that are stored end to end."""

import itertools

import numpy as np


def row_starts(lengths: np.ndarray) -> np.ndarray:
    return lengths.cumsum() - lengths


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    offsets = (starts - row_starts(lengths)).repeat(lengths)
    return offsets + np.arange(len(offsets))


def cut(values: np.ndarray, bounds: np.ndarray) -> list[np.ndarray]:
    """The rows between each bound and the next. np.split takes several times as long."""
    return [values[start:end] for start, end in itertools.pairwise(bounds.tolist())]


def run_bounds(ordered: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Where each run that is equal in all the arrays starts, and then where the last one ends."""
    is_bound = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_bound[1:-1])
    for other in others:
        is_bound[1:-1] |= other[1:] != other[:-1]
    return is_bound.nonzero()[0]


def positions_in(ordered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value is in the sorted array, or -1."""
    if not len(ordered):
        return np.full(wanted.shape, -1)
    positions = np.empty(wanted.shape, np.intp)
    order = wanted.argsort(axis=None)  # which costs less than it saves in the search
    positions.ravel()[order] = ordered[:-1].searchsorted(wanted.ravel()[order])
    return np.where(ordered[positions] == wanted, positions, -1)
