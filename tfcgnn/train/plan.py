"""What can be decided from the data before TensorFlow is loaded."""

import dataclasses
import hashlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfcgnn.data.splits import Split
from tfcgnn.errors import InputError, InputWarning
from tfcgnn.graphs.elements import atomic_radii
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.readers.dataset import Dataset
from tfcgnn.serving.run_config import RunConfig, Target
from tfcgnn.settings.fields import CGNNSettings
from tfcgnn.settings.resolve import Settings


def _arrays_in(graph: Any) -> Iterator[np.ndarray]:
    if isinstance(graph, np.ndarray):
        yield graph
    elif isinstance(graph, tuple):
        for item in graph:
            yield from _arrays_in(item)
    elif dataclasses.is_dataclass(graph):
        for field in dataclasses.fields(graph):
            yield from _arrays_in(getattr(graph, field.name))


def graph_digest(graph: Any) -> bytes:
    """Equal for equal quotient graphs, whose nodes are in a canonical order."""
    digest = hashlib.blake2b(digest_size=16)
    for array in _arrays_in(graph):
        digest.update(np.append(array.astype(float), array.size).tobytes())
    return digest.digest()


def fingerprint(dataset: Dataset, digests: list[bytes]) -> str:
    content = repr(dataset.target_names).encode() + dataset.values.tobytes() + b"".join(digests)
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def warn_of_shared_graphs(dataset: Dataset, digests: list[bytes], split: Split) -> None:
    trained_on = {digests[row]: row for row in split.train}
    shared = [row for row in (*split.val, *split.test) if digests[row] in trained_on]
    if shared:
        warnings.warn(
            f"{len(shared)} of the validation and test rows have a graph identical to that of a "
            f"training row, such as '{dataset.ids[shared[0]]}' and "
            f"'{dataset.ids[trained_on[digests[shared[0]]]]}'. The model cannot tell such rows "
            "apart. If they are duplicates, the errors will look too small.",
            InputWarning,
            stacklevel=2,
        )


def spreads(values: np.ndarray) -> np.ndarray:
    """The standard deviation of each column, or 1 for a constant one."""
    deviations = np.nanstd(values, axis=0)
    return np.where(deviations > 1e-12 * np.nanmax(np.abs(values), axis=0), deviations, 1.0)


def configure(
    dataset: Dataset, split: Split, settings: Settings[Any], data: dict[str, Any]
) -> RunConfig:
    """Adds to the settings what they take from the training rows."""
    graphs = [dataset.graphs[row] for row in split.train]
    values = dataset.values[split.train]
    for name, column in zip(dataset.target_names, values.T, strict=True):
        if np.isnan(column).all():
            raise InputError(f"no training row has a value for '{name}'. Leave this target out.")
    is_cgnn, classify = isinstance(settings.model, CGNNSettings), any(dataset.classes)
    if is_cgnn and settings.model.extensive:
        if classify:
            raise InputError("a class cannot be extensive. Leave --extensive out.")
        values = values / np.array([[graph.multiplicity.sum()] for graph in graphs])
    means, scales = np.nanmean(values, axis=0), spreads(values)
    if classify or not settings.training.scale_targets:
        means, scales = np.zeros_like(means), np.ones_like(scales)
    if is_cgnn and dataset.node_kind.labels == "vectors":
        model = dataclasses.replace(settings.model, element_features=False)
        settings = dataclasses.replace(settings, model=model)
    return RunConfig(
        settings,
        [
            Target(*row)
            for row in zip(dataset.target_names, means, scales, dataset.classes, strict=True)
        ],
        dataset.node_kind,
        Vocabulary.of_graphs(graphs),
        atomic_radii(),
        data,
    )
