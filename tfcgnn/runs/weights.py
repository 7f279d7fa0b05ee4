"""A model's weights as named arrays, in a file that holds no code."""

import io
from pathlib import Path

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.keras2 import tf
from tfcgnn.readers import files


def named_weights(model: tf.keras.Model) -> dict[str, tf.Variable]:
    """By the path of layer names, such as `block_0/conv/gate/kernel`. The names are stored."""
    return {
        weight.name.rpartition(f"{model.name}/")[2].removesuffix(":0"): weight
        for layer in model.layers
        if not isinstance(layer, tf.keras.metrics.Metric)
        for weight in layer.weights
    }


def weights_file(model: tf.keras.Model) -> bytes:
    arrays = {name: weight.numpy() for name, weight in named_weights(model).items()}
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def load_weights(model: tf.keras.Model, path: Path) -> None:
    weights = named_weights(model)
    with files.located(path), files.library_errors("the weights of this model"):
        stored = np.load(io.BytesIO(files.read_bytes(path)), allow_pickle=False)
        files.check_archive(stored.zip)
        if strays := sorted(set(stored) ^ set(weights)):
            raise InputError(
                f"it and config.json disagree about the weight '{strays[0]}'. "
                "Restore both files as training wrote them."
            )
        for name, weight in weights.items():
            weight.assign(stored[name])
