"""config.json: all that it takes to rebuild a model and its graphs, but for the weights."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from tfcgnn import __version__
from tfcgnn.errors import InputError
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers import files
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.radii import radii_by_number, radii_by_symbol
from tfcgnn.readers.tables.features import Feature
from tfcgnn.runs.folder import CONFIG
from tfcgnn.safe_folders import whole
from tfcgnn.settings.resolve import Settings
from tfcgnn.settings.stored import FORMAT_VERSION, run_settings
from tfcgnn.storage import write_json

NOVELTY = "novelty"
# By format version: from the content of the one before it. The settings have their own table.
_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    2: lambda content: (
        content
        | {
            "own_model": False,
            "site_targets": [],
            "features": [],
            "targets": [
                target | {"is_log": False, "has_floor": False} for target in content["targets"]
            ],
        }
    ),
}


@dataclasses.dataclass(frozen=True)
class Target:
    name: str
    mean: float
    scale: float
    classes: list[str]  # empty for a quantity
    is_log: bool = False  # the model learns its log10, which the mean and the scale are of
    has_floor: bool = False  # an output below 0 stands for 0

    def in_units(self, learned: Any) -> Any:
        return 10.0**learned if self.is_log else self.floored(learned)

    def floored(self, learned: Any) -> Any:
        """For arrays and tensors alike."""
        return (learned + abs(learned)) / 2 if self.has_floor else learned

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
    own_model: bool = False  # a user's, which is stored as its ops and not by the settings
    site_targets: list[Target] = dataclasses.field(default_factory=list)
    features: list[Feature] = dataclasses.field(default_factory=list)

    @property
    def target_names(self) -> list[str]:
        return [target.name for target in self.targets]

    @property
    def has_intervals(self) -> bool:
        return self.settings.training.ensemble > 1 and any(not one.classes for one in self.targets)

    @property
    def recipe(self) -> GraphRecipe:
        return GraphRecipe(self.settings, self.radii, self.node_kind)

    @property
    def outputs(self) -> list[str]:
        """What each of the model's outputs is."""
        return [
            name for target in self.targets for name in target.probability_names or [target.name]
        ]

    @property
    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the scale of each output."""
        pairs = [(target.mean, target.scale) for target in self.targets]
        mean, scale = np.repeat(
            np.reshape(pairs, (-1, 2)), [target.size for target in self.targets], axis=0
        ).T
        return mean, scale

    def write(self, folder: Path) -> None:
        content = {
            "format_version": FORMAT_VERSION,
            "tfcgnn_version": __version__,
            "settings": self.settings.as_dict(),
            "own_model": self.own_model,
            "data": self.data,
            "targets": [dataclasses.asdict(target) for target in self.targets],
            "site_targets": [dataclasses.asdict(target) for target in self.site_targets],
            "features": [dataclasses.asdict(feature) for feature in self.features],
            "node_kind": dataclasses.asdict(self.node_kind),
            "vocabulary": dataclasses.asdict(self.vocabulary),
            "radii": radii_by_symbol(self.radii),
        }
        write_json(folder / CONFIG, content)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = whole(folder) / CONFIG
        if not path.exists():
            folds = sorted(folder.glob("fold-*"))
            remedy = f"Give one fold, such as {folds[0]}" if folds else "Give tfcgnn-train's --out"
            raise InputError(f"{folder}: this is not a run folder: it has no {CONFIG}. {remedy}.")
        content = files.read_json(path)
        with files.located(path), files.library_errors("the config of a run"):
            settings = run_settings(content)
            for version in range(content["format_version"] + 1, FORMAT_VERSION + 1):
                content = _MIGRATIONS[version](content)
            return cls(
                settings,
                TypeAdapter(list[Target]).validate_python(content["targets"]),
                TypeAdapter(NodeKind).validate_python(content["node_kind"]),
                TypeAdapter(Vocabulary).validate_python(content["vocabulary"]),
                radii_by_number(content["radii"]),
                content["data"],
                bool(content["own_model"]),
                TypeAdapter(list[Target]).validate_python(content["site_targets"]),
                TypeAdapter(list[Feature]).validate_python(content["features"]),
            )
