"""Prints the seconds of each epoch of the `1-2-3-gnn` network in PyTorch Geometric.

    python pyg_kgnn.py SETS RUN EPOCHS (edge_index | csr)

SETS is the file of whole, ready-made sets that speed.py writes. RUN has the split.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pyg_epochs import per_graph, time_epochs
from torch_geometric.data import HeteroData
from torch_geometric.nn import GraphConv, global_mean_pool
from torch_geometric.utils import scatter

WIDTH = 64
ORDERS = ("1", "2", "3")


def read_graphs(sets: Any) -> list[HeteroData]:
    graphs = [HeteroData(y=torch.tensor([label])) for label in sets["classes"].tolist()]
    for k in ORDERS:
        for graph, types, links in zip(
            graphs, per_graph(sets, f"types_{k}"), per_graph(sets, f"links_{k}"), strict=True
        ):
            graph[k].x, graph[k, "local", k].edge_index = types, links
    for k in ORDERS[1:]:
        for graph, links in zip(graphs, per_graph(sets, f"members_{k}"), strict=True):
            graph["1", "member", k].edge_index = links
    return graphs


class Network(torch.nn.Module):
    def __init__(self, type_counts: list[int], classes: int, as_csr: bool) -> None:
        super().__init__()
        nn, self.as_csr = torch.nn, as_csr
        self.types = nn.ModuleList(nn.Embedding(count, WIDTH) for count in type_counts)
        self.members = nn.ModuleDict({k: nn.Linear(WIDTH, WIDTH, bias=False) for k in ORDERS[1:]})
        self.convs = nn.ModuleList(
            nn.ModuleList(GraphConv(WIDTH, WIDTH, aggregation) for _ in range(depth))
            for depth, aggregation in ((3, "sum"), (2, "mean"), (2, "mean"))
        )
        self.head = nn.Sequential(
            *(nn.Linear(len(ORDERS) * WIDTH, 64), nn.ReLU(), nn.Dropout(0.5)),
            *(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, classes)),
        )

    def forward(self, batch: Any) -> torch.Tensor:
        states = {}
        for k, embedding, convs in zip(ORDERS, self.types, self.convs, strict=True):
            state, links = embedding(batch[k].x), batch[k, "local", k].edge_index
            count = len(state)
            if k in self.members:
                nodes, sets = batch["1", "member", k].edge_index
                sent = self.members[k](states["1"]).index_select(0, nodes)
                state = state + scatter(sent, sets, dim_size=count, reduce="mean")
            if self.as_csr:  # the links come sorted by receiver
                starts = torch.searchsorted(links[1], torch.arange(count + 1))
                ones = torch.ones(links.shape[1])
                links = torch.sparse_csr_tensor(starts, links[0], ones, (count, count))
            for conv in convs:
                state = conv(state, links).relu()
            states[k] = state
        pooled = [global_mean_pool(states[k], batch[k].batch, len(batch.y)) for k in ORDERS]
        return self.head(torch.cat(pooled, dim=1))


def main() -> None:
    sets_path, run, epochs, form = sys.argv[1:]
    sets = np.load(sets_path)
    graphs = read_graphs(sets)
    counts = [int(sets[name].max()) + 1 for name in (*(f"types_{k}" for k in ORDERS), "classes")]
    network = Network(counts[:-1], counts[-1], form == "csr")
    time_epochs(network, torch.nn.functional.cross_entropy, graphs, Path(run), int(epochs))


if __name__ == "__main__":
    main()
