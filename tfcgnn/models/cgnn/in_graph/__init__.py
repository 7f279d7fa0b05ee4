"""The bond rule of `tfcgnn.graphs` once more, in stock TensorFlow ops and on a whole batch."""
