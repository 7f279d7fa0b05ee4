"""Starts a new network from the weights of a trained one."""

import itertools

import numpy as np

from tfcgnn.keras2 import tf
from tfcgnn.models.ensemble import members_of
from tfcgnn.models.extended import network_in
from tfcgnn.models.own import embeddings_in
from tfcgnn.runs.weights import named_weights


def transfer(trained: tf.keras.Model, network: tf.keras.Model, with_outputs: bool) -> None:
    """Member i starts from the trained model's member i, counting round if it has fewer.

    The layers for features and for site targets start anew.
    """
    for old, new in zip(itertools.cycle(_networks(trained)), _networks(network)):
        values = {name: weight.numpy() for name, weight in named_weights(old).items()}
        tables = {
            ours.kernel.ref(): (np.asarray(theirs.vocabulary), np.asarray(ours.vocabulary))
            for theirs, ours in zip(embeddings_in(old), embeddings_in(new), strict=True)
        }
        for name, weight in named_weights(new).items():
            if weight.ref() in tables:
                weight.assign(_widened(values[name], *tables[weight.ref()]))
            elif with_outputs or not name.startswith(f"{new.regression.name}/"):
                weight.assign(values[name])


def freeze_body(network: tf.keras.Model) -> None:
    for member in _networks(network):
        for layer in member.layers:
            layer.trainable = layer in (member.head, member.regression)


def _networks(model: tf.keras.Model) -> list[tf.keras.Model]:
    return [network_in(member) for member in members_of(model)]


def _widened(table: np.ndarray, old_ids: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """A new id starts at zero, which is how the trained model treated it."""
    wide = np.zeros((len(ids), table.shape[1]), table.dtype)
    wide[np.searchsorted(ids, old_ids)] = table
    return wide
