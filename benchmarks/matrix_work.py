"""How fast this machine multiplies matrices, and how much of that an epoch of a CGNN needs."""

import json
import time
from pathlib import Path

import numpy as np

from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.layouts.data_sets import read_collection
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.runs.config import RunConfig

_SIDE = 2048
# The weights that act on each bond if there is an EdgeNet. The others in a block act on each atom.
_ON_BONDS = ("conv/gate/", "conv/value/", "/bilinear/", "/merge/")


def multiply_rate() -> float:
    """Float32 operations a second, on all cores: the best of several large products."""
    matrix = np.ones((_SIDE, _SIDE), np.float32)
    times = []
    for _ in range(10):
        started = time.perf_counter()
        np.matmul(matrix, matrix)
        times.append(time.perf_counter() - started)
    return 2 * _SIDE**3 / min(times)


def operations_per_epoch(data: Path, run: Path) -> float:
    """Two for each entry of a kernel and row that it acts on, and twice more for the gradients."""
    settings = RunConfig.read(run).settings
    entries = read_collection(data, TableOptions()).entries
    graphs = GraphRecipe(settings)([entry.source for entry in entries])
    split = json.loads((run / "split.json").read_text())
    passes = np.zeros(len(graphs))
    passes[split["train"]], passes[split["val"]] = 3, 1
    atoms = passes @ [len(graph.multiplicity) for graph in graphs]
    bonds = passes @ [len(graph.senders) for graph in graphs]

    def rows(name: str) -> float:
        if settings.model.edge_layers and any(part in name for part in _ON_BONDS):
            return bonds
        return atoms if "block_" in name or "pool_" in name else passes.sum()

    with np.load(run / "weights.npz") as weights:
        kernels = [name for name in weights if name.endswith("kernel") and "embedding" not in name]
        return sum(2 * weights[name].size * rows(name) for name in kernels)
