"""From a plain graph to its hierarchy of k-sets."""
