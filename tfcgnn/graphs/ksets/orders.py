"""The k-sets of one order with their links, reduced to their quotient."""

import dataclasses
from collections.abc import Callable

import numpy as np

from tfcgnn.graphs.refinement.quotient import (
    Links,
    Partition,
    multiset_hashes,
    quotient_edges,
    scramble,
    stable_colours,
)

Pairs = tuple[np.ndarray, np.ndarray]  # senders and receivers
Refine = Callable[..., np.ndarray]  # `stable_colours` or `own_colours`
NO_PAIRS = (np.zeros(0, int), np.zeros(0, int))


_NO_LINKS = Links(*np.zeros((3, 0), np.int32))


@dataclasses.dataclass(frozen=True)
class Order:
    """The k-sets for one k. What the settings have no use for is left empty."""

    types: np.ndarray
    multiplicity: np.ndarray
    members: Links  # from the nodes, or from the (k-1)-sets
    local: Links
    # The (k-1)-subsets that sets share, through which a set reaches all of N(s).
    subset_multiplicity: np.ndarray
    to_subsets: Links
    from_subsets: Links


def reduced_links(pairs: Pairs, sending: Partition, receiving: Partition) -> Links:
    if not len(pairs[0]):
        return _NO_LINKS
    return Links(*(array.astype(np.int32) for array in quotient_edges(*pairs, sending, receiving)))


def reduced_order(
    types: np.ndarray,
    source: Partition,
    members: Pairs,
    local: Pairs,
    up: Pairs = NO_PAIRS,
    refine: Refine = stable_colours,
    graph_of: np.ndarray | None = None,
) -> tuple[Order, Partition, Partition]:
    """`members` come from the items of `source`, and `up` leads from sets to their subsets.

    Also gives the classes of the sets, and those of the subsets.
    """
    count = len(types)
    # Sets and subsets are refined together, numbered one after the other.
    started = multiset_hashes(scramble(source.colours)[members[0]], members[1], count)
    started = scramble(types) + scramble(started)  # or a type and a member could trade places
    started = np.concatenate([started, np.zeros(up[1].max(initial=-1) + 1, np.uint64)])
    graphs = np.zeros(len(started), np.uint8)
    if graph_of is not None:
        graphs[:count], graphs[up[1] + count] = graph_of, graph_of[up[0]]
    colours = refine(
        started,
        np.concatenate([local[0], up[0], up[1] + count]),
        np.concatenate([local[1], up[1] + count, up[0]]),
        graphs,
    )
    classes = Partition(colours[:count], graphs[:count])
    subsets = Partition(colours[count:], graphs[count:])
    order = Order(
        types[classes.representatives],
        classes.sizes,
        reduced_links(members, source, classes),
        reduced_links(local, classes, classes),
        subsets.sizes,
        reduced_links(up, classes, subsets),
        reduced_links((up[1], up[0]), subsets, classes),
    )
    return order, classes, subsets
