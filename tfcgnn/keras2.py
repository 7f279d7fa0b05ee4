"""TensorFlow with Keras 2, and TF-GNN on top of it. Every module takes the two from here."""

import tensorflow as tf

if not tf.keras.Model.__module__.startswith("tf_keras."):
    raise ImportError(
        "tfcgnn needs tf.keras to be Keras 2, as TF-GNN does, but this process already uses "
        "Keras 3. Import tfcgnn before anything touches tf.keras, or start Python with the "
        "environment variable TF_USE_LEGACY_KERAS=1."
    )

import tensorflow_gnn as tfgnn

# AutoGraph takes seconds to rewrite code that has no use for it, and all that this code calls.
without_autograph = tf.autograph.experimental.do_not_convert

__all__ = ["tf", "tfgnn", "without_autograph"]
