"""A data set, read and checked: ids, graphs and targets, with a row for each row of the table."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfcgnn.data.building import Builder, build_one_each
from tfcgnn.data.prepared import Prepared, Shards
from tfcgnn.errors import InputError, raise_if_any
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.readers.collection import Collection
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.tables.classes import classes_in
from tfcgnn.readers.tables.table import Table
from tfcgnn.readers.tables.targets import numbers_in


@dataclasses.dataclass(frozen=True)
class Dataset:
    ids: list[str]
    graphs: list[Any] | Shards  # None where a row has none, so that row numbers still hold
    digests: np.ndarray  # of each row's graph, or 0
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


def rows_to_skip(faults: Sequence[Mapping[int, str]], rows: int, allowed: bool) -> dict[int, str]:
    """The faults by row. Raises them all at once unless skipping is allowed and leaves a row."""
    problems = sorted(problem for some in faults for problem in some.items())
    if not allowed or len(dict(problems)) == rows:
        raise_if_any(
            [message for _, message in problems],
            "" if allowed else "Correct them, or leave these rows out with --skip-invalid.",
        )
    return dict(problems)


def build_dataset(
    data: Collection | Prepared,
    target_names: Sequence[str],
    builder: Builder,
    *,
    classify: bool = False,
    skip_invalid: bool = False,
) -> Dataset:
    columns = [_column(data.table, name, classify) for name in target_names]
    faults = [bad_cells for _, bad_cells, _ in columns]
    graphs: list[Any] | Shards
    if isinstance(data, Prepared):
        ids, graphs, digests, skipped = data.ids, data.shards, data.digests, data.skipped
    else:
        ids, skipped = [entry.id for entry in data.entries], {}
        built = list(build_one_each(data.entries, builder))
        faults += [{row: str(bad) for row, bad in enumerate(built) if isinstance(bad, InputError)}]
        graphs = [None if isinstance(graph, InputError) else graph for graph in built]
        digests = np.array([graph_digest(graph) if graph else 0 for graph in graphs], np.uint64)
    faults = [{row: some[row] for row in some.keys() - skipped.keys()} for some in faults]
    skipped = dict(sorted((skipped | rows_to_skip(faults, len(ids), skip_invalid)).items()))
    values = np.column_stack([values for values, _, _ in columns])
    values[list(skipped)] = np.nan
    classes = [classes for _, _, classes in columns]
    return Dataset(
        ids, graphs, digests, list(target_names), values, skipped, data.node_kind, classes
    )
