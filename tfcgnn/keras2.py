"""TensorFlow with Keras 2, and TF-GNN on top of it. Every module takes the two from here."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf

if not tf.keras.Model.__module__.startswith("tf_keras."):
    raise ImportError(
        "tfcgnn needs tf.keras to be Keras 2, as TF-GNN does, but this process already uses "
        "Keras 3. Import tfcgnn before anything touches tf.keras, or start Python with the "
        "environment variable TF_USE_LEGACY_KERAS=1."
    )

import tensorflow_gnn as tfgnn
from tensorflow.python.saved_model.save_context import in_save_context

# AutoGraph takes seconds to rewrite code that has no use for it, and all that this code calls.
without_autograph = tf.autograph.experimental.do_not_convert


def traces_real_graphs() -> bool:
    """False while Keras calls layers on a stand-in: to wire a Functional model, or to save one."""
    name = getattr(tf.compat.v1.get_default_graph(), "name", "")
    return not (in_save_context() or name.endswith("_scratch_graph"))


@contextlib.contextmanager
def resource_errors() -> Iterator[None]:
    """Turns TensorFlow's own errors for a full disk or memory into Python's."""
    try:
        yield
    except (tf.errors.ResourceExhaustedError, tf.errors.PermissionDeniedError) as error:
        if "OOM" in error.message:
            raise MemoryError from None
        cause = error.message.splitlines()[0].rpartition("}}")[2].strip()
        raise OSError(cause[:300]) from None


@contextlib.contextmanager
def full_float32() -> Iterator[None]:
    """Newer GPUs multiply with 10 bits of precision by default, which only training can afford."""
    before = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        if before:  # a thread that found it off leaves it to the one that turned it off
            tf.config.experimental.enable_tensor_float_32_execution(True)


__all__ = [
    "full_float32",
    "resource_errors",
    "tf",
    "tfgnn",
    "traces_real_graphs",
    "without_autograph",
]
