"""Keras layers over GraphTensors, one for each block of CGNN and of the k-GNNs.

They work with any set names, and honour an optional `multiplicity` feature on nodes and edges.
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
from tfcgnn.layers.kgnn.graph_conv import GraphConv
from tfcgnn.layers.kgnn.kset_conv import KSetConv
from tfcgnn.layers.kgnn.kset_readout import KSetReadout
from tfcgnn.layers.kgnn.kset_start import KSetStart
from tfcgnn.layers.shared.embedding import NodeEmbedding
from tfcgnn.layers.shared.fully_connected import GraphLevelNet, MFCNet
from tfcgnn.layers.shared.output import LinearOutput
from tfcgnn.layers.shared.pooling import BlockPooling, NodePooling

__all__ = [
    "AdditiveEdgeLayer",
    "AggregateEdgeLayer",
    "BilinearEdgeLayer",
    "BlockPooling",
    "ConvBlock",
    "EdgeNet",
    "EdgeResNet",
    "FastEdgeLayer",
    "GatedConv",
    "GraphConv",
    "GraphLevelNet",
    "KSetConv",
    "KSetReadout",
    "KSetStart",
    "LengthBasis",
    "LinearOutput",
    "MFCNet",
    "NodeEmbedding",
    "NodePooling",
]
