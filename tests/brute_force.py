"""The k-GNN definitions, read as literally as possible."""

import itertools

import networkx as nx
from hypothesis import strategies as st


@st.composite
def networks(draw, most_nodes=6):
    """Small labelled graphs, with loops, repeated edges and isolated nodes."""
    size = draw(st.integers(1, most_nodes))
    node = st.integers(0, size - 1)
    network = nx.MultiGraph()
    network.add_nodes_from((i, {"label": draw(st.integers(0, 1))}) for i in range(size))
    count = draw(st.integers(0, 2 * size))
    network.add_edges_from(draw(st.lists(st.tuples(node, node), min_size=count, max_size=count)))
    return network


def shuffled(network, rng):
    nodes = list(network.nodes(data=True))
    rng.shuffle(nodes)
    copy = nx.MultiGraph()
    copy.add_nodes_from(nodes)
    copy.add_edges_from(network.edges())
    return copy


def k_sets(network, k, kind, hops=2):
    distances = dict(nx.all_pairs_shortest_path_length(network))
    is_wanted = {
        "all": lambda s: True,
        "connected": lambda s: nx.is_connected(network.subgraph(s)),
        "near": lambda s: all(distances[u].get(v, hops + 1) <= hops for u in s for v in s),
    }[kind]
    return [frozenset(s) for s in itertools.combinations(network, k) if is_wanted(s)]


def neighbours(s, sets):
    return [t for t in sets if len(s & t) == len(s) - 1]


def local_neighbours(network, s, sets, wide=False):
    return [
        t
        for t in neighbours(s, sets)
        if any(network.has_edge(v, w) for v in (s if wide else s - t) for w in t - s)
    ]


def form(network, s):
    """Equal for isomorphic labelled induced subgraphs, by trying every order."""
    return min(
        (
            tuple(network.nodes[v]["label"] for v in order),
            tuple(network.has_edge(u, v) for u in order for v in order),
        )
        for order in itertools.permutations(s)
    )
