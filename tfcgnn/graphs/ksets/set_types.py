"""The isomorphism type of each k-set's labelled induced subgraph.

A type is a hash of a canonical form. It is the same in every graph, process and release, because
stored models know types by it.
"""

import functools
import hashlib
import itertools
from collections.abc import Callable

import numpy as np

from tfcgnn.graphs.ksets.sets import KSets
from tfcgnn.graphs.refinement.quotient import Partition, scramble

Joins = Callable[[np.ndarray, np.ndarray], np.ndarray]


def stable_hash(text: str) -> int:
    """A non-negative int64."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "big") >> 1


def set_types(sets: KSets, joins: Joins, labels: np.ndarray, loops: np.ndarray) -> np.ndarray:
    """`joins` gives 0 for two nodes that are not adjacent, and else a number for their edge."""
    first, second = _pairs(sets.k)
    joined = joins(sets.rows[:, first], sets.rows[:, second])
    described = np.hstack([labels[sets.rows], loops[sets.rows], joined])
    # Few descriptions are distinct, and only those are put into canonical form.
    alike = Partition(scramble(described) @ _weights(described.shape[1]))
    types = [_type_of(sets.k, tuple(row)) for row in described[alike.representatives].tolist()]
    return np.array(types, np.int64)[alike.class_of]


@functools.cache
def _weights(count: int) -> np.ndarray:
    return scramble(np.arange(count)) | np.uint64(1)


@functools.cache
def _pairs(k: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(k, 1)


@functools.lru_cache(2**16)
def _type_of(k: int, description: tuple[int, ...]) -> int:
    """The form is the least, over all orders, of each node's label and links to those before it."""
    pairs = zip(itertools.combinations(range(k), 2), description[2 * k :], strict=True)
    joined = {frozenset(pair): edge for pair, edge in pairs}
    # A state gives each node's signature so far, or () once it is placed. Ties keep several states.
    states: set[tuple[tuple[int, ...], ...]] = {
        tuple(zip(description[:k], description[k : 2 * k], strict=True))
    }
    form = []
    for _ in range(k):
        least = min(signature for state in states for signature in state if signature)
        form.append(least)
        states = {
            tuple(
                (*other, joined[frozenset((node, placed))]) if other and node != placed else ()
                for node, other in enumerate(state)
            )
            for state in states
            for placed, signature in enumerate(state)
            if signature == least
        }
    return stable_hash(repr(form))
