"""A data set, read and checked: ids, graphs and targets, with a row for each row of the table."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.readers.building import MakeGraph, build_one_each
from tfcgnn.readers.collection import Collection
from tfcgnn.readers.problems import raise_if_any
from tfcgnn.readers.targets import numbers_in


@dataclasses.dataclass(frozen=True)
class Dataset:
    ids: list[str]
    graphs: list[Any]  # None where the row is skipped, so that row numbers still hold
    target_names: list[str]
    values: np.ndarray  # [rows, targets], with NaN for empty cells and skipped rows
    skipped: dict[int, str]
    elements_known: bool

    @property
    def usable(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.values).all(axis=1))


def build_dataset(
    collection: Collection,
    target_names: Sequence[str],
    make_graph: MakeGraph,
    *,
    skip_invalid: bool = False,
) -> Dataset:
    columns = [numbers_in(collection.table, name) for name in target_names]
    graphs = build_one_each(collection.entries, make_graph)
    problems = [(row, str(bad)) for row, bad in enumerate(graphs) if isinstance(bad, InputError)]
    problems += [problem for _, bad_cells in columns for problem in bad_cells.items()]
    problems.sort()
    if not skip_invalid or len(dict(problems)) == len(graphs):
        raise_if_any(
            [message for _, message in problems],
            "" if skip_invalid else "Correct them, or leave these rows out with --skip-invalid.",
        )
    skipped = dict(problems)
    values = np.column_stack([values for values, _ in columns])
    values[list(skipped)] = np.nan
    return Dataset(
        [entry.id for entry in collection.entries],
        [None if row in skipped else graph for row, graph in enumerate(graphs)],
        list(target_names),
        values,
        skipped,
        collection.elements_known,
    )
