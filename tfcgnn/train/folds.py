"""The metrics and the predictions of a cross-validation, from those of its folds."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.readers.files import read_json
from tfcgnn.runs.folder import METRICS, OUT_OF_FOLD, SPLIT, fold_folders
from tfcgnn.safe_folders import whole
from tfcgnn.storage import write_json, write_text

_SCORES = ("test", "val", "baseline", "composition_baseline")
_COUNTS = ("test_rows", "test_rows_with_a_training_formula")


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

    shared = set.intersection(*map(set, folds.values()))  # a fold from format 1 has fewer
    parts, counts = ([name for name in names if name in shared] for names in (_SCORES, _COUNTS))
    summary: dict[str, Any] = {part: over_folds(part, np.mean) for part in parts}
    summary |= {name: sum(fold[name] for fold in folds.values()) for name in counts}
    metrics = {**summary, "test_std": over_folds("test", np.std), "folds": sorted(folds)}
    write_json(out / METRICS, metrics)
    return metrics


def write_out_of_fold(out: Path) -> None:
    """Each row's prediction by the one fold that did not train on it, in the data's order."""
    folds = {folder.name: whole(folder) for folder in fold_folders(out)}
    for of_a_fold, joined in OUT_OF_FOLD.items():
        tables = [
            _numbered(folder / of_a_fold, read_json(folder / SPLIT)["test"]).assign(fold=name[5:])
            for name, folder in folds.items()
            if (folder / METRICS).exists() and (folder / of_a_fold).exists()
        ]
        if tables:
            table = pd.concat(tables).sort_index(kind="stable")
            write_text(out / joined, table.to_csv(index=False, lineterminator="\n"))


def _numbered(path: Path, rows: list[int]) -> pd.DataFrame:
    """Its cells as the text that they are, and the data set's row numbers as its index."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, skip_blank_lines=False)
    if len(table) == len(rows):
        return table.set_axis(rows)
    return table.set_axis(np.array(rows)[(table["site"] == "0").cumsum() - 1])
