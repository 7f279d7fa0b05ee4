"""Keras `fit` on the devices of a run."""
