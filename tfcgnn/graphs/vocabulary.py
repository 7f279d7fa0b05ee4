"""What a model learns about its inputs from the training graphs."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    labels: list[int]  # atomic numbers, for crystals
    types: list[list[int]]  # for each order above 1
    attribute_mean: list[float]
    attribute_scale: list[float]
    edge_labels: list[int] = dataclasses.field(default_factory=list)
    edge_mean: list[float] = dataclasses.field(default_factory=list)
    edge_scale: list[float] = dataclasses.field(default_factory=list)
