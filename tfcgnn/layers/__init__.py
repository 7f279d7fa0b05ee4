"""Keras layers over GraphTensors, one for each block of CGNN and of the k-GNNs.

They work with any set names, and honour an optional `multiplicity` feature on nodes and edges.
"""

from tfcgnn.layers.conv_block import ConvBlock
from tfcgnn.layers.edge_layers import (
    AdditiveEdgeLayer,
    AggregateEdgeLayer,
    BilinearEdgeLayer,
    FastEdgeLayer,
)
from tfcgnn.layers.edge_net import EdgeNet, EdgeResNet
from tfcgnn.layers.embedding import NodeEmbedding
from tfcgnn.layers.fully_connected import GraphLevelNet, MFCNet
from tfcgnn.layers.gated_conv import GatedConv
from tfcgnn.layers.graph_conv import GraphConv
from tfcgnn.layers.kset_conv import KSetConv
from tfcgnn.layers.kset_readout import KSetReadout
from tfcgnn.layers.kset_start import KSetStart
from tfcgnn.layers.length_basis import LengthBasis
from tfcgnn.layers.output import LinearOutput
from tfcgnn.layers.pooling import BlockPooling, NodePooling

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
