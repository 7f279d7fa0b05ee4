"""A model's weights as named arrays, in a file that holds no code."""

import collections
import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.keras2 import tf
from tfcgnn.models.extended import Extended
from tfcgnn.models.own import InTargetUnits
from tfcgnn.readers import files


def named_weights(model: tf.keras.Model) -> dict[str, tf.Variable]:
    """By the path of layer names, such as `block_0/conv/gate/kernel`. The names are stored."""
    names: dict[Any, str] = {}
    for name, weight in _weights_of(model):
        names.setdefault(weight.ref(), name)  # a shared layer has several paths
    return {name: reference.deref() for reference, name in names.items()}


def _weights_of(layer: tf.keras.layers.Layer) -> Iterator[tuple[str, tf.Variable]]:
    if isinstance(layer, InTargetUnits):
        layer = layer.inner
    if isinstance(layer, Extended):  # the network's weights keep the names that they have alone
        yield from _weights_of(layer.network)
    if hasattr(layer, "stored_weights"):
        yield from layer.stored_weights
        return
    taken: collections.Counter[str] = collections.Counter()

    def distinct(name: str) -> str:
        taken[name] += 1
        return name if taken[name] == 1 else f"{name}_{taken[name] - 1}"

    children = list(layer._flatten_layers(include_self=False, recursive=False))
    for child in children:
        if not isinstance(child, tf.keras.metrics.Metric):
            own = distinct(_lasting_name(child))
            yield from ((f"{own}/{name}", weight) for name, weight in _weights_of(child))
    theirs = {weight.ref() for child in children for weight in child.weights}
    for weight in layer.weights:
        if weight.ref() not in theirs:
            yield distinct(weight.name.rpartition("/")[2].removesuffix(":0")), weight


def _lasting_name(layer: tf.keras.layers.Layer) -> str:
    """Without the number by which Keras counts the unnamed layers of a whole process."""
    stem = re.sub(r"_\d+$", "", layer.name)
    kinds = (
        type(layer).__name__.lower().replace("_", ""),
        "private" + type(layer).__name__.lower(),
        "model",
    )
    return stem if stem.replace("_", "") in kinds else layer.name


def weights_file(model: tf.keras.Model) -> bytes:
    arrays = {name: weight.numpy() for name, weight in named_weights(model).items()}
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def load_weights(model: tf.keras.Model, content: bytes) -> None:
    weights = named_weights(model)
    with files.library_errors("the weights of this model"):
        stored = np.load(io.BytesIO(content), allow_pickle=False)
        files.check_archive(stored.zip)
        if strays := sorted(set(stored) ^ set(weights)):
            raise InputError(
                f"it and config.json disagree about the weight '{strays[0]}'. "
                "Restore both files as training wrote them."
            )
        for name, weight in weights.items():
            weight.assign(stored[name])
