"""The blocks of the k-GNNs."""
