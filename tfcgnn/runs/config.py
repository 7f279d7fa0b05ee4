"""config.json: all that it takes to rebuild a model and its graphs, but for the weights."""

import dataclasses
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from tfcgnn import __version__
from tfcgnn.errors import InputError
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers import files
from tfcgnn.readers.inputs import Inputs, read_inputs
from tfcgnn.readers.layouts.data_sets import TableOptions
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.radii import radii_by_number, radii_by_symbol
from tfcgnn.settings.resolve import Settings
from tfcgnn.settings.stored import FORMAT_VERSION, run_settings
from tfcgnn.storage import write_json

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "weights.npz"


@dataclasses.dataclass(frozen=True)
class Target:
    name: str
    mean: float
    scale: float
    classes: list[str]  # empty for a quantity

    @property
    def size(self) -> int:
        """Its number of the model's outputs."""
        return len(self.classes) or 1

    @property
    def probability_names(self) -> list[str]:
        return [f"{self.name}_probability_{name}" for name in self.classes]

    @property
    def interval_names(self) -> list[str]:
        return [f"{self.name}_lower", f"{self.name}_upper"]


@dataclasses.dataclass(frozen=True)
class RunConfig:
    settings: Settings[Any]
    targets: list[Target]
    node_kind: NodeKind
    vocabulary: Vocabulary
    radii: np.ndarray
    data: dict[str, Any]  # what was trained on, for the record

    @property
    def target_names(self) -> list[str]:
        return [target.name for target in self.targets]

    @property
    def has_intervals(self) -> bool:
        return self.settings.training.ensemble > 1 and not self.targets[0].classes

    @property
    def recipe(self) -> GraphRecipe:
        return GraphRecipe(self.settings, self.radii, self.node_kind)

    def read_inputs(self, inputs: Any, options: TableOptions) -> Inputs:
        """Builds graphs as they were built for training."""
        return read_inputs(inputs, GraphRecipe(self.settings, self.radii), options, self.node_kind)

    def write(self, folder: Path) -> None:
        content = {
            "format_version": FORMAT_VERSION,
            "tfcgnn_version": __version__,
            "settings": self.settings.as_dict(),
            "data": self.data,
            "targets": [dataclasses.asdict(target) for target in self.targets],
            "node_kind": dataclasses.asdict(self.node_kind),
            "vocabulary": dataclasses.asdict(self.vocabulary),
            "radii": radii_by_symbol(self.radii),
        }
        write_json(folder / CONFIG_FILE, content)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / CONFIG_FILE
        if not path.exists():
            folds = sorted(folder.glob("fold-*"))
            remedy = f"Give one fold, such as {folds[0]}" if folds else "Give tfcgnn-train's --out"
            raise InputError(
                f"{folder}: this is not a run folder: it has no {CONFIG_FILE}. {remedy}."
            )
        content = files.read_json(path)
        with files.located(path), files.library_errors("the config of a run"):
            return cls(
                run_settings(content["settings"], content["format_version"]),
                TypeAdapter(list[Target]).validate_python(content["targets"]),
                TypeAdapter(NodeKind).validate_python(content["node_kind"]),
                TypeAdapter(Vocabulary).validate_python(content["vocabulary"]),
                radii_by_number(content["radii"]),
                content["data"],
            )
