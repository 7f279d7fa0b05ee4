"""Users' files in; structures, graphs and targets out. Nothing here loads TensorFlow."""
