"""Installed as `tfcgnn.saved_models`, so that the models can be found by name."""
