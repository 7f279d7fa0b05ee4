"""What a model learns about its inputs from the training graphs."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    labels: list[int]  # atomic numbers, for crystals
    types: list[list[int]]  # for each order above 1
    attribute_mean: list[float]
    attribute_scale: list[float]
