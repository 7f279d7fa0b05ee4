"""What a model learns about its inputs from the training graphs."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tfcgnn.graphs.hierarchy import Hierarchy


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    labels: list[int]  # atomic numbers, for crystals
    types: list[list[int]]  # for each order above 1
    attribute_mean: list[float]
    attribute_scale: list[float]

    @classmethod
    def of_arrays(
        cls,
        labels: np.ndarray,
        types: Sequence[np.ndarray],
        attributes: np.ndarray,
        multiplicity: np.ndarray,
    ) -> Self:
        shares = multiplicity / multiplicity.sum(dtype=float)
        mean = shares @ attributes
        spread = np.sqrt(shares @ (attributes - mean) ** 2)
        return cls(
            np.unique(labels).tolist(),
            [np.unique(some).tolist() for some in types],
            mean.tolist(),
            np.where(spread > 1e-6 * np.abs(mean), spread, 1.0).tolist(),
        )

    @classmethod
    def of_graphs(cls, graphs: Sequence[Any]) -> Self:
        labels = np.concatenate([graph.labels for graph in graphs])
        if not isinstance(graphs[0], Hierarchy):
            return cls(np.unique(labels).tolist(), [], [], [])
        by_order = zip(*(graph.orders for graph in graphs), strict=True)
        return cls.of_arrays(
            labels,
            [np.concatenate([order.types for order in orders]) for orders in by_order],
            np.concatenate([graph.attributes for graph in graphs]),
            np.concatenate([graph.multiplicity for graph in graphs]),
        )
