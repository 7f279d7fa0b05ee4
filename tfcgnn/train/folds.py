"""The metrics of a cross-validation, from those of its folds."""

from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.readers.files import read_json
from tfcgnn.runs.folder import METRICS, fold_folders
from tfcgnn.safe_folders import whole
from tfcgnn.storage import write_json


def summarise_folds(out: Path) -> dict[str, Any]:
    """Writes the means over the folds that are complete, whichever command ran them."""
    folds = {
        int(folder.name.removeprefix("fold-")): read_json(whole(folder) / METRICS)
        for folder in fold_folders(out)
        if (whole(folder) / METRICS).exists()
    }

    def over_folds(part: str, statistic: Any) -> dict[str, dict[str, float | None]]:
        def of(target: str, measure: str) -> float | None:
            values = [fold[part][target][measure] for fold in folds.values()]
            known = [value for value in values if value is not None]
            return float(statistic(known)) if known else None

        layout = next(iter(folds.values()))[part]
        return {target: {name: of(target, name) for name in layout[target]} for target in layout}

    summary = {part: over_folds(part, np.mean) for part in ("test", "val", "baseline")}
    metrics = {**summary, "test_std": over_folds("test", np.std), "folds": sorted(folds)}
    write_json(out / METRICS, metrics)
    return metrics
