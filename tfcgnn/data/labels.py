"""What a run learns from a data set's table, with a row for each of its rows."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from tfcgnn.data.dataset import DataSet, rows_to_skip
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.tables.classes import classes_in
from tfcgnn.readers.tables.table import Table
from tfcgnn.readers.tables.targets import choose_targets, numbers_in


@dataclasses.dataclass(frozen=True)
class Labels:
    names: list[str]
    values: np.ndarray  # [rows, targets], with NaN for empty cells and skipped rows
    classes: list[list[str]]  # for each target; empty for a quantity
    skipped: dict[int, str]

    @property
    def usable(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.values).all(axis=1))


def labels_of(
    data: DataSet, recipe: GraphRecipe, targets: Sequence[str] = (), skip_invalid: bool = False
) -> Labels:
    """Builds the graphs too, so that all faulty rows are reported together."""
    default = [data.class_column] if data.class_column else []
    names, task = choose_targets(data.cells, targets or default), recipe.settings.training.task
    classify = names == default if task == "auto" else task == "classification"
    columns = [_column(data.cells, name, classify) for name in names]
    faults = [*(bad_cells for _, bad_cells, _ in columns), data.graphs(recipe).faults]
    left_out = data.prepared.skipped if data.prepared else {}
    faults = [{row: some[row] for row in some.keys() - left_out.keys()} for some in faults]
    skipped = dict(sorted((left_out | rows_to_skip(faults, len(data), skip_invalid)).items()))
    values = np.column_stack([values for values, _, _ in columns])
    values[list(skipped)] = np.nan
    return Labels(names, values, [classes for _, _, classes in columns], skipped)


def _column(
    table: Table, name: str, classify: bool
) -> tuple[np.ndarray, dict[int, str], list[str]]:
    if not classify:
        return *numbers_in(table, name), []
    values, classes = classes_in(table, name)
    return values, {}, classes
