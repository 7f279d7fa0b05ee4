"""Which rows belong together, and so must stand on one side of every split."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tfcgnn.readers.tables import number_text

BY_STRUCTURE = ("formula", "system")
SCAFFOLD = "scaffold"  # a column that molecules get


def composition_keys(amounts: sparse.csr_array, by: str) -> list[Hashable]:
    """Equal for rows of one reduced formula, or of one set of elements."""
    keys: list[Hashable] = []
    for start, end in zip(amounts.indptr[:-1], amounts.indptr[1:], strict=True):
        own = amounts.data[start:end]
        shares = np.round(own / own.sum() + 1e-7 / 3, 4) if by == "formula" else own[:0]
        keys.append((amounts.indices[start:end].tobytes(), shares.tobytes()))
    return keys


def cell_keys(cells: Sequence[Any]) -> list[Hashable]:
    """Letter case, and how a number is written, make no other group."""
    return [number_text.number(c) if number_text.is_number(c) else str(c).casefold() for c in cells]


def groups_of(*keys: Sequence[Hashable]) -> np.ndarray:
    """A number for each row. Rows share it if a chain of equal keys, of any kind, joins them."""
    rows, firsts = np.arange(len(keys[0])), []
    for own in keys:
        first: dict[Hashable, int] = {}
        firsts.append([first.setdefault(one, row) for row, one in enumerate(own)])
    ends = np.tile(rows, len(keys)), np.concatenate(firsts)
    links = sparse.coo_array((np.ones(len(ends[0]), bool), ends), (len(rows),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])
