import numpy as np
import pytest

import tfcgnn
from tests.support import binary
from tfcgnn.keras2 import tf, tfgnn


def graph(sources=(0, 1, 2, 3), **changes):
    features = {
        "atomic_number": tf.ragged.constant([[11], [17], [11], [8, 9]], tf.int32),
        "occupancy": tf.ragged.constant([[1.0], [1.0], [1.0], [0.5, 0.5]]),
    } | changes
    return tfgnn.GraphTensor.from_pieces(
        node_sets={
            "atoms": tfgnn.NodeSet.from_fields(
                sizes=[2, 2], features={k: v for k, v in features.items() if v is not None}
            )
        },
        edge_sets={
            "bonds": tfgnn.EdgeSet.from_fields(
                sizes=[2, 2],
                adjacency=tfgnn.Adjacency.from_indices(
                    ("atoms", list(sources)), ("atoms", [1, 0, 3, 2])
                ),
            )
        },
    )


def test_our_graphs_follow_the_shipped_schema():
    tfgnn.validate_schema(tfcgnn.crystal_schema())
    graphs = tfcgnn.crystal_graphs([binary("Na", "Cl"), binary("K", "F")])
    assert tfcgnn.crystal_spec().is_compatible_with(graphs)
    assert not tfcgnn.crystal_spec(merged=False).is_compatible_with(graphs)
    tfcgnn.validate_graph(graphs)
    tfcgnn.validate_graph(graph())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sources": (0, 1, 2, 4)}, "graph 1: an edge of 'bonds'"),
        ({"sources": (2, 1, 2, 3)}, "graph 0: an edge of 'bonds'"),
        ({"occupancy": None}, "needs a feature 'occupancy'"),
        ({"atomic_number": tf.ones([4, 1])}, "'atomic_number' of type int32"),
        ({"multiplicity": [1.0, 1.0, -1.0, 1.0]}, "graph 1: 'multiplicity' of 'atoms' is negative"),
        ({"multiplicity": [1.0, np.nan, 1.0, 1.0]}, "not finite"),
        ({"occupancy": tf.ragged.constant([[1.0]] * 4)}, "one occupancy for each"),
    ],
)
def test_faults_are_named(changes, cause):
    with pytest.raises(tfcgnn.InputError, match=cause):
        tfcgnn.validate_graph(graph(**changes))
