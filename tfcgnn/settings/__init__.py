"""Typed settings and presets. Nothing here loads TensorFlow."""
