"""Keras layers over GraphTensors, one for each block of CGNN and of the k-GNNs.

They work with any set names, and honour an optional `multiplicity` feature on nodes and edges.
Importing this module registers every layer and model with Keras, so that saved models load.

The layers' examples run on these two graphs, whose node sets have states of size 8.
Equivalent atoms, nodes or sets share one row.

>>> import ase.build, networkx, tfcgnn
>>> from tensorflow_gnn.keras.layers import GraphUpdate
>>> from tfcgnn import layers
>>> crystals = tfcgnn.crystal_graphs([ase.build.bulk("NaCl", "rocksalt", 5.6)], bond_lengths=True)
>>> crystals = GraphUpdate(
...     node_sets={"atoms": layers.NodeEmbedding(8, 119)}, context=layers.BlockPooling("atoms")
... )(crystals)
>>> paths = tfcgnn.kset_graphs([networkx.path_graph(4)], "1-2-gnn")
>>> by_degree = layers.NodeEmbedding(8, 3, feature_name="label")
>>> paths = GraphUpdate(node_sets={"nodes": by_degree})(paths)
>>> paths = GraphUpdate(node_sets={"sets_2": layers.KSetStart(8, types=[])})(paths)
"""

from tfcgnn.layers.cgnn.conv_block import ConvBlock
from tfcgnn.layers.cgnn.edge_layers import (
    AdditiveEdgeLayer,
    AggregateEdgeLayer,
    BilinearEdgeLayer,
    FastEdgeLayer,
)
from tfcgnn.layers.cgnn.edge_net import EdgeNet, EdgeResNet
from tfcgnn.layers.cgnn.gated_conv import GatedConv
from tfcgnn.layers.cgnn.length_basis import LengthBasis
from tfcgnn.layers.graph_updates import CGNNGraphUpdate, KGNNGraphUpdate
from tfcgnn.layers.kgnn.graph_conv import GraphConv
from tfcgnn.layers.kgnn.kset_conv import KSetConv
from tfcgnn.layers.kgnn.kset_readout import KSetReadout
from tfcgnn.layers.kgnn.kset_start import KSetStart
from tfcgnn.layers.shared.embedding import NodeEmbedding
from tfcgnn.layers.shared.fully_connected import GraphLevelNet, MFCNet
from tfcgnn.layers.shared.output import LinearOutput
from tfcgnn.layers.shared.pooling import BlockPooling, NodePooling
from tfcgnn.layers.shared.saving import register_unimported as _register_unimported

# The models are built from the layers, and so cannot be imported here.
_register_unimported(
    "tfcgnn.models.cgnn.network:CGNN",
    "tfcgnn.models.kgnn.network:KGNN",
    "tfcgnn.models.extended:Extended",
    "tfcgnn.models.ensemble:Ensemble",
    "tfcgnn.models.ensemble:Intervals",
)

__all__ = [
    "AdditiveEdgeLayer",
    "AggregateEdgeLayer",
    "BilinearEdgeLayer",
    "BlockPooling",
    "CGNNGraphUpdate",
    "ConvBlock",
    "EdgeNet",
    "EdgeResNet",
    "FastEdgeLayer",
    "GatedConv",
    "GraphConv",
    "GraphLevelNet",
    "KGNNGraphUpdate",
    "KSetConv",
    "KSetReadout",
    "KSetStart",
    "LengthBasis",
    "LinearOutput",
    "MFCNet",
    "NodeEmbedding",
    "NodePooling",
]
