"""How much of a prediction each site accounts for.

A site's share is how fast the prediction would change if the pooling counted that site more often,
plus an equal part of whatever is then left of the prediction less its baseline. Where the model
has learned a sum over sites, that is the site's own term.
"""

from collections.abc import Callable, Mapping

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tf, tfgnn


def shares_per_site(
    predict: Callable[[tfgnn.GraphTensor], Mapping[str, tf.Tensor]],
    graph: tfgnn.GraphTensor,
    baselines: Mapping[str, np.ndarray],
) -> dict[str, np.ndarray]:
    """For each output that has a baseline, and each node, the share of one of its sites."""
    counts = {name: nodes[names.MULTIPLICITY] for name, nodes in graph.node_sets.items()}
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        tape.watch(counts)
        outputs = predict(graph)
    own = names.of_sites(graph.node_sets)
    sizes = np.asarray(counts[own], float)
    graph_of = np.arange(graph.num_components).repeat(graph.node_sets[own].sizes)
    shares = {}
    for output, baseline in baselines.items():
        slopes = tape.gradient(outputs[output], counts, unconnected_gradients="zero")
        totals = {n: np.asarray(tf.convert_to_tensor(slopes[n]) * counts[n], float) for n in counts}
        _pass_down(totals, graph)
        left = np.asarray(outputs[output], float) - baseline - np.bincount(graph_of, totals[own])
        shares[output] = totals[own] / sizes + (left / np.bincount(graph_of, sizes))[graph_of]
    return shares


def _pass_down(totals: dict[str, np.ndarray], graph: tfgnn.GraphTensor) -> None:
    """What a k-set accounts for goes in equal parts to its members, from the highest k."""
    orders = [name for name in totals if names.part(name, names.MEMBERS) in graph.edge_sets]
    for name in sorted(orders, key=names.order_of, reverse=True):
        members = graph.edge_sets[names.part(name, names.MEMBERS)]
        sources, sets = members.adjacency.source.numpy(), members.adjacency.target.numpy()
        times = members[names.MULTIPLICITY].numpy()
        parts = totals[name][sets] * times / np.bincount(sets, times)[sets]
        np.add.at(totals[members.adjacency.source_name], sources, parts)
