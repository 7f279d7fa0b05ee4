"""A trained model as its files hold it. Reading them needs no TensorFlow."""

import dataclasses
import io
import os
import zipfile
from importlib import resources
from pathlib import Path
from typing import Any, Self

from tfcgnn.errors import InputError, warn
from tfcgnn.readers import files
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.folder import (
    CALIBRATION,
    CHECKPOINTS,
    CONFIG,
    METRICS,
    OPS,
    REFERENCES,
    WEIGHTS,
    fold_folders,
)
from tfcgnn.safe_folders import whole
from tfcgnn.storage import write_bytes


@dataclasses.dataclass(frozen=True)
class StoredModel:
    folder: Path  # for messages
    config: RunConfig
    weights: bytes
    ops: bytes | None  # of a user's own model
    calibration: bytes | None = None  # of a finished run with `intervals`
    references: Path | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        folder = whole(folder)
        config = RunConfig.read(folder)
        ops = _archive(folder / OPS) if config.own_model else None
        is_calibrated = config.settings.training.intervals and (folder / CALIBRATION).exists()
        calibration = _archive(folder / CALIBRATION) if is_calibrated else None
        references = (folder / REFERENCES).absolute() if (folder / REFERENCES).exists() else None
        return cls(folder, config, _archive(folder / WEIGHTS), ops, calibration, references)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.config.write(folder)
        write_bytes(folder / WEIGHTS, self.weights)
        if self.ops:
            write_bytes(folder / OPS, self.ops)
        if self.calibration:
            write_bytes(folder / CALIBRATION, self.calibration)
        if self.references:
            write_bytes(folder / REFERENCES, self.references.read_bytes())


def _archive(path: Path) -> bytes:
    try:
        with files.located(path), files.library_errors("a part of a model"):
            archive = zipfile.ZipFile(io.BytesIO(content := files.read_bytes(path)))
            files.check_archive(archive)
            if archive.testzip():
                raise ValueError("a checksum is wrong")
    except InputError as error:
        can_recover = any(path.parent.glob(f"{CHECKPOINTS}/*.npz"))
        remedy = " Training again with --resume restores it from a checkpoint." * can_recover
        raise InputError(f"{error}{remedy}") from None
    return content


def read_models(folder: Path) -> list[StoredModel]:
    """The one of a run folder, or one for each finished fold of a cross-validation."""
    folder = whole(folder)
    finished = [fold for fold in fold_folders(folder) if (whole(fold) / METRICS).exists()]
    if (folder / CONFIG).exists() or not finished:
        return [StoredModel.read(folder)]
    models = [StoredModel.read(fold) for fold in finished]
    first = models[0].config
    for model in models:
        if _meaning(model.config) != _meaning(first):
            raise InputError(f"{model.folder} is of another experiment. Move it out of {folder}.")
    if len(models) < (planned := first.data.get("folds") or 0):
        warn(f"{folder}: only {len(models)} of its {planned} folds have finished, and are used.")
    return models


def _meaning(config: RunConfig) -> tuple[Any, ...]:
    targets = [(one.name, one.classes, one.is_log) for one in config.targets + config.site_targets]
    return config.recipe.key, config.features, targets


def read_metrics(folder: Path) -> dict[str, Any] | None:
    path = whole(folder) / METRICS
    return files.read_json(path) if path.exists() else None


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder of that name if it holds a run of the user's, else the shipped model."""
    folder = Path(name)
    is_run = (whole(folder) / CONFIG).exists() or any(whole(folder).glob("fold-*"))
    if is_run or os.fspath(name) != folder.name:
        return folder
    configs = Path(str(resources.files("tfcgnn.saved_models"))).glob(f"*/{CONFIG}")
    shipped = {config.parent.name: config.parent for config in sorted(configs)}
    if folder.name not in shipped and not folder.exists():
        raise InputError(
            f"{folder}: there is no such model. "
            f"Give tfcgnn-train's --out, or one of {', '.join(shipped)}."
        )
    return shipped.get(folder.name, folder)
