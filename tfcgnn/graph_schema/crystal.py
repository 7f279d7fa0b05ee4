"""Crystal graphs as GraphTensors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.assembly import joined, joined_edges, joined_nodes
from tfcgnn.graphs.crystal import CrystalGraph
from tfcgnn.keras2 import tf, tfgnn


def crystal_schema() -> tfgnn.proto.GraphSchema:
    """The `GraphSchema` of crystal graphs."""
    return tfgnn.parse_schema(Path(__file__).with_name("crystal.pbtxt").read_text("utf-8"))


def crystal_spec(*, merged: bool = True) -> tfgnn.GraphTensorSpec:
    """The spec of any number of crystals merged into one graph, as models take them.

    With `merged=False`, the spec of exactly one crystal, as `tfgnn.parse_example` takes it.
    """
    spec = tfgnn.create_graph_spec_from_schema_pb(crystal_schema())
    return spec.relax(num_components=True) if merged else spec


def crystal_tensor(graphs: Sequence[CrystalGraph]) -> tfgnn.GraphTensor:
    """One GraphTensor with a component per crystal."""
    counts = joined([graph.sites.counts for graph in graphs], np.int32)

    def per_site(values: np.ndarray) -> tf.RaggedTensor:
        return tf.RaggedTensor.from_row_lengths(values, counts, validate=False)

    atoms = joined_nodes(
        [graph.multiplicity for graph in graphs],
        {
            names.ATOMIC_NUMBER: per_site(
                joined([graph.sites.atomic_numbers for graph in graphs], np.int32)
            ),
            names.OCCUPANCY: per_site(
                joined([graph.sites.occupancies for graph in graphs], np.float32)
            ),
        },
    )
    bonds = joined_edges(
        [(graph.senders, graph.receivers, graph.bond_multiplicity) for graph in graphs],
        source=(names.ATOMS, atoms),
        target=(names.ATOMS, atoms),
    )
    return tfgnn.GraphTensor.from_pieces(
        node_sets={names.ATOMS: atoms}, edge_sets={names.BONDS: bonds}
    )
