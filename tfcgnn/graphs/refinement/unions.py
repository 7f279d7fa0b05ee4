"""Several small graphs as one, and the way back from its quotient to each of theirs.

On a small graph, NumPy's calls cost more than its work, so many are built at once.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.indexing import cut, row_starts
from tfcgnn.graphs.refinement.quotient import (
    Links,
    Partition,
    messages,
    quotient_edges,
    scramble,
)

_MAX_GRAPHS = 256  # so that a graph's number is a byte, which sorts fastest


class Union:
    def __init__(self, sizes: list[int]) -> None:
        self.sizes = sizes
        self.graph_of = np.arange(len(sizes), dtype=np.uint8).repeat(sizes)
        self.starts = row_starts(np.array(sizes))

    def renumbered(self, nodes: Sequence[np.ndarray]) -> np.ndarray:
        """Joins each graph's array of nodes."""
        return np.asarray(np.concatenate(nodes).T + self.starts.repeat([*map(len, nodes)])).T

    def bounds(self, classes: Partition) -> np.ndarray:
        """Where each graph's classes start, and then where the last one's end."""
        graphs = classes.graph_of[classes.representatives]
        return graphs.searchsorted(np.arange(len(self.sizes) + 1))

    def split(self, values: np.ndarray, classes: Partition) -> list[np.ndarray]:
        """A value for each class, graph by graph."""
        return cut(values, self.bounds(classes))

    def class_of_each(self, classes: Partition) -> list[np.ndarray]:
        """For each graph, the class of each of its nodes, counted from 0."""
        own = classes.class_of - self.bounds(classes)[:-1].repeat(self.sizes)
        return cut(own.astype(np.int32), np.append(self.starts, len(own)))

    def split_links(self, links: Links, sending: Partition, receiving: Partition) -> list[Links]:
        """The links of each graph, whose classes count from 0."""
        if not len(links.senders):
            return [links] * len(self.sizes)
        first_senders, first_receivers = self.bounds(sending), self.bounds(receiving)
        bounds = links.receivers.searchsorted(first_receivers)
        senders, receivers = (
            cut(ends - first[:-1].astype(ends.dtype).repeat(np.diff(bounds)), bounds)
            for ends, first in ((links.senders, first_senders), (links.receivers, first_receivers))
        )
        return list(map(Links, senders, receivers, cut(links.multiplicity, bounds)))

    def links_by_kind(
        self,
        classes: Partition,
        senders: np.ndarray,
        receivers: np.ndarray,
        kinds: np.ndarray | None,
        is_whole: bool,
    ) -> tuple[list[Links], Callable[[np.ndarray], list[np.ndarray]]]:
        """Each graph's quotient edges, of which two classes have one for each kind.

        Also gives a function from a row for each edge to each graph's own values, flattened.
        """
        if is_whole:  # each keeps its own colour, in an order that no rounding error decides
            carried = np.lexsort((senders,) if kinds is None else (kinds, senders)).argsort()
        else:
            carried = messages(scramble(classes.colours), senders, kinds)
        alike = Partition(carried, self.graph_of[senders])
        sent, to, counts = quotient_edges(np.arange(len(senders)), receivers, alike, classes)
        chosen, bounds = alike.representatives[sent], to.searchsorted(self.bounds(classes))
        links = Links(classes.class_of[senders[chosen]], to, counts)
        return self.split_links(links, classes, classes), lambda values: [
            own.ravel() for own in cut(values[chosen], bounds)
        ]


def in_unions(
    build: Callable[[Sequence[Any]], list[Any]],
    graphs: Sequence[Any],
    share: Callable[[Any], float],
) -> list[Any]:
    """Calls `build` on runs of graphs whose shares of a union add up to 1 at most.

    An InputError takes the place of the graph that causes it.
    """
    built = []
    for run in _runs(graphs, share):
        try:
            built += build(run)
        except InputError as error:
            built += in_unions(build, run, lambda _: 1) if len(run) > 1 else [error]
    return built


def _runs(graphs: Sequence[Any], share: Callable[[Any], float]) -> Iterator[list[Any]]:
    run: list[Any] = []
    total = 0.0
    for graph in graphs:
        own = max(share(graph), 1 / _MAX_GRAPHS)
        if run and total + own > 1:
            yield run
            run, total = [], 0
        run.append(graph)
        total += own
    if run:
        yield run
