"""What the peers in PyTorch Geometric share: their input, and the timing of their epochs."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch_geometric.loader import DataLoader


def per_graph(arrays: Any, name: str) -> tuple[torch.Tensor, ...]:
    values = torch.from_numpy(arrays[name])
    values = values.float() if values.is_floating_point() else values.long()
    return values.split(arrays[f"{name}_sizes"].tolist(), dim=-1)


def time_epochs(
    network: torch.nn.Module, loss: Callable[..., Any], graphs: list[Any], run: Path, epochs: int
) -> None:
    """On the split and in the batches of one of our runs."""
    split = json.loads((run / "split.json").read_text())
    batch_size = json.loads((run / "config.json").read_text())["settings"]["batch_size"]
    optimizer = torch.optim.Adam(network.parameters())
    training, validation = (
        DataLoader([graphs[row] for row in split[part]], batch_size, shuffle=part == "train")
        for part in ("train", "val")
    )
    for _ in range(epochs):
        started = time.perf_counter()
        network.train()
        for batch in training:
            optimizer.zero_grad()
            loss(network(batch), batch.y).backward()
            optimizer.step()
        network.eval()
        with torch.no_grad():
            for batch in validation:
                loss(network(batch), batch.y)
        print(time.perf_counter() - started)
