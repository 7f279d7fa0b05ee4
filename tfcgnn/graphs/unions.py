"""Several small graphs as one, and the way back from its quotient to each of theirs."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from tfcgnn.graphs.indexing import cut, row_starts
from tfcgnn.graphs.orders import Links
from tfcgnn.graphs.plain import PlainGraph
from tfcgnn.graphs.quotient import MAX_ROUNDS, Partition

_MAX_GRAPHS = 256  # so that a graph's number is a byte, which sorts fastest
# Of k nodes, or three if k is less. It keeps a union within a CPU's cache and all limits on sets.
_MAX_TUPLES = 2**19


class Union:
    def __init__(self, graphs: Sequence[PlainGraph]) -> None:
        self.sizes = [graph.size for graph in graphs]
        self.graph_of = np.arange(len(graphs), dtype=np.uint8).repeat(self.sizes)
        starts = row_starts(np.array(self.sizes))
        labels = [graph.labels for graph in graphs if graph.labels is not None]
        self.graph = PlainGraph(
            sum(self.sizes),
            np.concatenate([one.edges + start for one, start in zip(graphs, starts, strict=True)]),
            np.concatenate(labels) if labels else None,
            np.concatenate([graph.attributes for graph in graphs]),
        )

    def _bounds(self, classes: Partition) -> np.ndarray:
        graphs = classes.graph_of[classes.representatives]
        return graphs.searchsorted(np.arange(len(self.sizes) + 1))

    def split(self, values: np.ndarray, classes: Partition) -> list[np.ndarray]:
        """A value for each class, graph by graph."""
        return cut(values, self._bounds(classes))

    def split_links(self, links: Links, sending: Partition, receiving: Partition) -> list[Links]:
        """The links of each graph, whose classes count from 0."""
        if not len(links.senders):
            return [links] * len(self.sizes)
        first_senders, first_receivers = self._bounds(sending), self._bounds(receiving)
        bounds = links.receivers.searchsorted(first_receivers)
        senders, receivers = (
            cut(ends - first[:-1].astype(ends.dtype).repeat(np.diff(bounds)), bounds)
            for ends, first in ((links.senders, first_senders), (links.receivers, first_receivers))
        )
        return list(map(Links, senders, receivers, cut(links.multiplicity, bounds)))


def unions_of(graphs: Sequence[PlainGraph], k: int) -> Iterator[Union]:
    """Runs of graphs that have the same kind of nodes, in order."""
    for _, alike in itertools.groupby(graphs, lambda g: (g.labels is None, g.attributes.shape[1])):
        run: list[PlainGraph] = []
        tuples = 0
        for graph in alike:
            # If refinement gives up, the classes are in the order of the sets, and so of the union.
            own = _MAX_TUPLES if graph.size > MAX_ROUNDS else graph.size ** max(k, 3)
            if run and (tuples + own > _MAX_TUPLES or len(run) == _MAX_GRAPHS):
                yield Union(run)
                run, tuples = [], 0
            run.append(graph)
            tuples += own
        yield Union(run)
