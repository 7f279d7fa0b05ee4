"""From a crystal to its bonds and its graph."""
