"""The k-GNN family."""
