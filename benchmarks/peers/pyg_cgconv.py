"""Prints the seconds of each epoch of a stack of PyTorch Geometric's CGConv.

    python pyg_cgconv.py GRAPHS RUN EPOCHS

GRAPHS is the file of full graphs that speed.py writes. RUN has the width, the depth and the split.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pyg_epochs import per_graph, time_epochs
from torch_geometric.data import Data
from torch_geometric.nn import CGConv, global_mean_pool

ELEMENTS, LONGEST = 119, 6.0


class Network(torch.nn.Module):
    def __init__(self, width: int, blocks: int, basis_size: int) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(ELEMENTS, width)
        self.centres = torch.linspace(0, LONGEST, basis_size)
        self.convs = torch.nn.ModuleList(CGConv(width, basis_size, "mean") for _ in range(blocks))
        self.output = torch.nn.Linear(width, 1)

    def forward(self, batch: Any) -> torch.Tensor:
        state = self.embedding(batch.x)
        basis = torch.exp(-((batch.edge_attr[:, None] - self.centres) ** 2))
        for conv in self.convs:
            state = conv(state, batch.edge_index, basis)
        return self.output(global_mean_pool(state, batch.batch))[:, 0]


def main() -> None:
    path, run, epochs = sys.argv[1:]
    arrays, settings = np.load(path), json.loads(Path(run, "config.json").read_text())["settings"]
    columns = [per_graph(arrays, name) for name in ("numbers", "bonds", "lengths", "targets")]
    network = Network(settings["width"], settings["blocks"], settings["basis_size"])
    graphs, loss = [*map(Data, *columns)], torch.nn.functional.l1_loss
    time_epochs(network, loss, graphs, Path(run), int(epochs))


if __name__ == "__main__":
    main()
