"""A data set, read and checked: ids, graphs and targets, with a row for each row of the table."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.readers.building import MakeGraph, build_one_each
from tfcgnn.readers.classes import classes_in
from tfcgnn.readers.collection import Collection
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.problems import raise_if_any
from tfcgnn.readers.tables import Table
from tfcgnn.readers.targets import numbers_in


@dataclasses.dataclass(frozen=True)
class Dataset:
    ids: list[str]
    graphs: list[Any]  # None where the row is skipped, so that row numbers still hold
    target_names: list[str]
    values: np.ndarray  # [rows, targets], with NaN for empty cells and skipped rows
    skipped: dict[int, str]
    node_kind: NodeKind
    classes: list[list[str]]  # for each target; empty for a quantity

    @property
    def usable(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.values).all(axis=1))


def _column(
    table: Table, name: str, classify: bool
) -> tuple[np.ndarray, dict[int, str], list[str]]:
    if not classify:
        return *numbers_in(table, name), []
    values, classes = classes_in(table, name)
    return values, {}, classes


def build_dataset(
    collection: Collection,
    target_names: Sequence[str],
    make_graph: MakeGraph,
    *,
    classify: bool = False,
    skip_invalid: bool = False,
) -> Dataset:
    columns = [_column(collection.table, name, classify) for name in target_names]
    graphs = build_one_each(collection.entries, make_graph)
    problems = [(row, str(bad)) for row, bad in enumerate(graphs) if isinstance(bad, InputError)]
    problems += [problem for _, bad_cells, _ in columns for problem in bad_cells.items()]
    problems.sort()
    if not skip_invalid or len(dict(problems)) == len(graphs):
        raise_if_any(
            [message for _, message in problems],
            "" if skip_invalid else "Correct them, or leave these rows out with --skip-invalid.",
        )
    skipped = dict(problems)
    values = np.column_stack([values for values, _, _ in columns])
    values[list(skipped)] = np.nan
    return Dataset(
        [entry.id for entry in collection.entries],
        [None if row in skipped else graph for row, graph in enumerate(graphs)],
        list(target_names),
        values,
        skipped,
        collection.node_kind,
        [classes for _, _, classes in columns],
    )
