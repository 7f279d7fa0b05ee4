"""How much of each element, and how many sites, each row of a data set has."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tfcgnn.graph_schema import names
from tfcgnn.graphs.crystals.elements import HEAVIEST
from tfcgnn.keras2 import tfgnn


class Compositions(NamedTuple):
    amounts: sparse.csr_array | None  # [rows, atomic numbers], for crystals
    sizes: np.ndarray


def compositions_of(
    chunks: Iterable[tfgnn.GraphTensor], rows: np.ndarray, row_count: int, has_elements: bool
) -> Compositions:
    """`chunks` holds the graphs of `rows`, so that they can be streamed."""
    sizes, entries, done = np.zeros(row_count), [], 0
    for graph in chunks:
        nodes = graph.node_sets[names.of_sites(graph.node_sets)]
        own = rows[done : done + len(nodes.sizes)]
        row_of, counts = own.repeat(nodes.sizes.numpy()), nodes[names.MULTIPLICITY].numpy()
        np.add.at(sizes, row_of, counts)
        done += len(own)
        if names.ATOMIC_NUMBER in nodes.features:
            numbers, shares = nodes[names.ATOMIC_NUMBER], nodes[names.OCCUPANCY].values.numpy()
            node_of = numbers.value_rowids().numpy()
            entries.append((counts[node_of] * shares, row_of[node_of], numbers.values.numpy()))
        else:  # where a mixed site has a hash for its label, and counts as no element
            labels = nodes[names.LABEL].numpy()
            entries.append((counts, row_of, np.where(labels <= HEAVIEST, labels, 0)))
    if not has_elements:
        return Compositions(None, sizes)
    amounts, *places = map(np.concatenate, zip(*entries, strict=True))
    matrix = sparse.coo_array((amounts.astype(float), places), (row_count, HEAVIEST + 1)).tocsr()
    matrix.eliminate_zeros()
    return Compositions(matrix, sizes)
