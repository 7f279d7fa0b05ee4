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
from tfcgnn.readers.dataset import Dataset
from tfcgnn.serving.run_config import RunConfig, Target
from tfcgnn.settings.resolve import Settings


def _arrays_in(graph: Any) -> Iterator[np.ndarray]:
    if isinstance(graph, np.ndarray):
        yield graph
    elif dataclasses.is_dataclass(graph):
        for field in dataclasses.fields(graph):
            yield from _arrays_in(getattr(graph, field.name))


def graph_digest(graph: Any) -> bytes:
    """Equal for equal quotient graphs, whose nodes are in a canonical order."""
    digest = hashlib.blake2b(digest_size=16)
    for array in _arrays_in(graph):
        digest.update(np.append(array, array.size).astype(float).tobytes())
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
    dataset: Dataset, split: Split, settings: Settings, data: dict[str, Any]
) -> RunConfig:
    """Adds to the settings what they take from the training rows."""
    graphs = [dataset.graphs[row] for row in split.train]
    values = dataset.values[split.train]
    for name, column in zip(dataset.target_names, values.T, strict=True):
        if np.isnan(column).all():
            raise InputError(f"no training row has a value for '{name}'. Leave this target out.")
    if settings.model.extensive:
        values = values / np.array([[graph.site_multiplicity.sum()] for graph in graphs])
    means, scales = np.nanmean(values, axis=0), spreads(values)
    if not settings.training.scale_targets:
        means, scales = np.zeros_like(means), np.ones_like(scales)
    if not dataset.elements_known:
        model = dataclasses.replace(settings.model, element_features=False)
        settings = dataclasses.replace(settings, model=model)
    return RunConfig(
        settings,
        [Target(*row) for row in zip(dataset.target_names, means, scales, strict=True)],
        np.unique(np.concatenate([graph.sites.atomic_numbers for graph in graphs])).tolist(),
        dataset.elements_known,
        atomic_radii(),
        data,
    )
