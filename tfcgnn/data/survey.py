"""What one pass over the training graphs finds."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.keras2 import tfgnn
from tfcgnn.layers.shared.multiplicity import Nodes
from tfcgnn.models.family import Family


@dataclasses.dataclass(frozen=True)
class Survey:
    vocabulary: Vocabulary
    sizes: dict[str, np.ndarray]  # of each node set and edge set, in each graph
    atom_counts: np.ndarray  # empty unless the graphs are a CGNN's


def survey(chunks: Iterable[tfgnn.GraphTensor], family: Family) -> Survey:
    sizes = collections.defaultdict(list)
    atom_counts = [np.zeros(0)]

    def measured() -> Iterator[tfgnn.GraphTensor]:
        for graph in chunks:
            for name, piece in (*graph.node_sets.items(), *graph.edge_sets.items()):
                sizes[name].append(piece.sizes.numpy())
            if names.ATOMS in graph.node_sets:
                atom_counts.append(Nodes(graph, names.ATOMS).count_per_graph().numpy())
            yield graph

    vocabulary = family.vocabulary(measured())
    joined = {name: np.concatenate(parts) for name, parts in sizes.items()}
    return Survey(vocabulary, joined, np.concatenate(atom_counts))
