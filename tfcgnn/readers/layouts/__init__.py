"""The ways in which a data set is laid out on disk."""
