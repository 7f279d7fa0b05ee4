"""A graph of any family as the list of its arrays."""

import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

# Stored runs know their data by its digests, so a new field of a graph takes one of these marks.
ADDED_LATER = {"digest": "unless empty"}
NOT_DIGESTED = {"digest": "never"}


@functools.cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def _parts(graph: Any) -> Iterable[Any]:
    if isinstance(graph, tuple):
        return graph
    return [getattr(graph, name) for name in _field_names(graph.__class__)]


def arrays_in(graph: Any) -> list[np.ndarray]:
    arrays: list[np.ndarray] = []
    for part in _parts(graph):
        arrays += [part] if isinstance(part, np.ndarray) else arrays_in(part)
    return arrays


def rebuilt(model: Any, columns: Iterator[Iterable[np.ndarray]]) -> Iterator[Any]:
    """The reverse of `arrays_in` for many graphs, given any of the same family and settings."""
    parts = [
        next(columns) if isinstance(part, np.ndarray) else rebuilt(part, columns)
        for part in _parts(model)
    ]
    if type(model) is not tuple:
        return map(type(model), *parts)
    return zip(*parts, strict=True) if parts else itertools.repeat(())


@functools.cache
def _digested_fields(kind: type) -> list[tuple[str, bool]]:
    fields = [field for field in dataclasses.fields(kind) if field.metadata != NOT_DIGESTED]
    return [(field.name, field.metadata == ADDED_LATER) for field in fields]


def _digested(graph: Any) -> list[np.ndarray]:
    if isinstance(graph, np.ndarray):
        return [graph]
    if isinstance(graph, tuple):
        return [array for part in graph for array in _digested(part)]
    arrays: list[np.ndarray] = []
    for name, is_later in _digested_fields(graph.__class__):
        own = _digested(getattr(graph, name))
        if not is_later or any(array.size for array in own):
            arrays += own
    return arrays


def graph_digest(graph: Any) -> int:
    """64 bits, equal for equal quotient graphs, whose nodes are in a canonical order."""
    parts = [array.size.to_bytes(8) + array.astype(float).tobytes() for array in _digested(graph)]
    return int.from_bytes(hashlib.blake2b(b"".join(parts), digest_size=8).digest())
