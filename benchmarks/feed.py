"""How many crystals a second the input pipeline of training gives, with no model to wait for.

python benchmarks/feed.py cgnn-format
"""

import argparse
import time
from pathlib import Path

import numpy as np

from tfcgnn.cli.console import configure_tensorflow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--target", default="formation_energy_per_atom")
    arguments = parser.parse_args()
    configure_tensorflow()

    from tfcgnn import read_data
    from tfcgnn.data.feed import Feed
    from tfcgnn.data.labels import Roles, labels_of
    from tfcgnn.data.sources import GraphSource
    from tfcgnn.keras2 import tf
    from tfcgnn.models.recipe import GraphRecipe
    from tfcgnn.settings.resolve import resolve

    data, recipe = read_data(arguments.data), GraphRecipe(resolve({}))
    labels = labels_of(data, recipe, Roles([arguments.target]))
    source = GraphSource(data.graphs(recipe).by_row, recipe, None)

    @tf.function
    def drain(shares: object, steps: tf.Tensor) -> tf.Tensor:
        count = 0
        for _ in tf.range(steps):
            count += tf.shape(next(shares).targets)[0]
        return count

    for size in (128, 512):
        feed = Feed(source, labels, size, tf.distribute.get_strategy(), None)
        shares = iter(feed.training(np.arange(len(data)), 0, 0))
        drain(shares, tf.constant(20))
        started = time.perf_counter()
        count = int(drain(shares, tf.constant(200_000 // size)))
        print(
            f"Batches of {size}: {count / (time.perf_counter() - started):,.0f} crystals a second"
        )


if __name__ == "__main__":
    main()
