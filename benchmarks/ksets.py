"""How fast the k-sets of a TU folder are built, on one core and, as in training, on all.

python benchmarks/ksets.py NCI1
"""

import argparse
import time
from pathlib import Path

from tfcgnn.data.building import builder_of
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.layouts.data_sets import read_collection
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.settings.resolve import resolve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default="1-2-3-gnn")
    arguments = parser.parse_args()

    entries = read_collection(arguments.data, TableOptions()).entries
    recipe = GraphRecipe(resolve({"preset": arguments.preset}))
    sources = [entry.source for entry in entries]
    started = time.perf_counter()
    graphs = recipe(sources)
    print(f"One core: {len(graphs) / (time.perf_counter() - started):.0f} graphs a second")
    started = time.perf_counter()
    count = len(list(builder_of(recipe, recipe.node_kind)(sources)))
    print(f"All cores, start-up included: {count / (time.perf_counter() - started):.0f}")
    by_order = zip(*(graph.orders for graph in graphs), strict=True)
    for k, orders in zip(recipe.settings.model.higher_orders, by_order, strict=True):
        whole = sum(order.multiplicity.sum() for order in orders) / len(graphs)
        reduced = sum(len(order.types) for order in orders) / len(graphs)
        links = sum(len(order.local.senders) for order in orders) / len(graphs)
        print(f"{k}-sets per graph: {whole:.0f}, reduced to {reduced:.0f} with {links:.0f} links")


if __name__ == "__main__":
    main()
