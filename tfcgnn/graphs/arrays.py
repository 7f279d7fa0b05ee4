"""A graph of any family as the list of its arrays."""

import dataclasses
import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np


def _parts(graph: Any) -> list[Any]:
    if isinstance(graph, tuple):
        return list(graph)
    return [getattr(graph, field.name) for field in dataclasses.fields(graph)]


def arrays_in(graph: Any) -> Iterator[np.ndarray]:
    for part in _parts(graph):
        yield from (part,) if isinstance(part, np.ndarray) else arrays_in(part)


def rebuilt(model: Any, arrays: Iterator[np.ndarray]) -> Any:
    """The reverse of `arrays_in`, given any graph of the same family and settings."""
    parts = [
        next(arrays) if isinstance(part, np.ndarray) else rebuilt(part, arrays)
        for part in _parts(model)
    ]
    return tuple(parts) if type(model) is tuple else type(model)(*parts)


def graph_digest(graph: Any) -> int:
    """64 bits, equal for equal quotient graphs, whose nodes are in a canonical order."""
    digest = hashlib.blake2b(digest_size=8)
    for array in arrays_in(graph):
        digest.update(array.size.to_bytes(8) + array.astype(float).tobytes())
    return int.from_bytes(digest.digest())
