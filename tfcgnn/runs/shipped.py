"""The trained models that come with the package."""

import os
from importlib import resources
from pathlib import Path

from tfcgnn.errors import InputError
from tfcgnn.runs.config import CONFIG_FILE


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder of that name if it holds a run of the user's, else the shipped model."""
    folder = Path(name)
    is_run = (folder / CONFIG_FILE).exists() or any(folder.glob("fold-*"))
    if is_run or os.fspath(name) != folder.name:
        return folder
    configs = Path(str(resources.files("tfcgnn.saved_models"))).glob(f"*/{CONFIG_FILE}")
    shipped = {config.parent.name: config.parent for config in sorted(configs)}
    if folder.name not in shipped and not folder.exists():
        raise InputError(
            f"{folder}: there is no such model. "
            f"Give tfcgnn-train's --out, or one of {', '.join(shipped)}."
        )
    return shipped.get(folder.name, folder)
