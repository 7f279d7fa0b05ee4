"""Arrays in, arrays out: bonds and quotients. Nothing here loads TensorFlow."""
