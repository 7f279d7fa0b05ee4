"""A data set: ids, a table, the graphs in memory or streamed, and the faulty rows."""

import dataclasses
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tfcgnn.data.building import Builder, MakeGraphs, build, build_one_each, builder_of
from tfcgnn.data.cache import builder_for
from tfcgnn.data.groups import SCAFFOLD
from tfcgnn.data.prepared import Prepared, Shards
from tfcgnn.errors import WARNING_FILTERS, InputError, listed, raise_if_any, warn
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.collection import Entry, without_duplicates
from tfcgnn.readers.molecules.description import scaffolds_of
from tfcgnn.readers.node_kind import MOLECULES, NodeKind
from tfcgnn.readers.structures.formats import NotAStructureError
from tfcgnn.readers.tables.table import Table, key
from tfcgnn.readers.tables.targets import numbers_in, numeric_columns
from tfcgnn.settings.resolve import resolve


class Graphs(NamedTuple):
    by_row: list[Any] | Shards  # None where a row has none, so that row numbers still hold
    digests: np.ndarray  # of each row's graph, or 0
    faults: dict[int, str]


class Built(NamedTuple):
    """One structure of the inputs to a prediction."""

    row: int
    id: str
    graph: Any  # or the InputError that says why there is none


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class DataSet:
    """What `tfcgnn.read_data` returns. Give it to `fit`, `crystal_graphs` or `.predict`.

    Its graphs are built when they are first needed, and kept for the next use of the same recipe.

    Attributes:
        ids: Each row's id.
        table: The other columns, as a DataFrame.
        problems: By row number, why a row has no graph.
    """

    name: str
    ids: list[str]
    cells: Table
    rows: Sequence[Entry] | Prepared
    node_kind: NodeKind
    class_column: str | None = None  # the default target, if the layout says that it has classes
    # Rows that are files which were found in a folder, and so need not be structures.
    found_rows: frozenset[int] = frozenset()
    repeats_ids: bool = False  # which rows with features may
    _built: dict[str, Graphs] = dataclasses.field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<DataSet of {len(self):,} {self.node_kind}, with {list(self.cells.columns)}>"

    @property
    def table(self) -> pd.DataFrame:
        columns: dict[str, Any] = dict(self.cells.columns)
        for name in numeric_columns(self.cells):
            values, bad_cells = numbers_in(self.cells, name)
            columns[name] = columns[name] if bad_cells else values
        return pd.DataFrame(columns, pd.Index(self.ids, name="id"))

    @property
    def problems(self) -> dict[int, str]:
        settings = resolve({"preset": self.default_preset})
        return dict(self.graphs(GraphRecipe(settings, node_kind=self.node_kind)).faults)

    @property
    def prepared(self) -> Prepared | None:
        return self.rows if isinstance(self.rows, Prepared) else None

    @property
    def entries(self) -> Sequence[Entry]:
        if isinstance(self.rows, Prepared):
            raise InputError(
                f"{self.name}: only training takes prepared data. "
                "Give the data that it was made from."
            )
        return self.rows

    @property
    def default_preset(self) -> str:
        return self.node_kind.default_preset

    def checked_entries(self) -> list[Entry]:
        return list(self.entries) if self.repeats_ids else without_duplicates(list(self.entries))

    def for_features(self, features: Sequence[str]) -> "DataSet":
        return dataclasses.replace(self, repeats_ids=True) if features else self

    def with_scaffolds(self) -> "DataSet":
        """With a column of them, for molecules whose table has none."""
        if self.node_kind != MOLECULES or self.prepared or SCAFFOLD in map(key, self.cells.columns):
            return self
        with WARNING_FILTERS, warnings.catch_warnings(action="ignore"):  # they come with the graphs
            found = [*self.one_each(builder_of(scaffolds_of, MOLECULES))]
        cells = [own if isinstance(own, str) else "unknown" for own in found]
        columns = self.cells.columns | {SCAFFOLD: cells}
        return dataclasses.replace(self, cells=dataclasses.replace(self.cells, columns=columns))

    def node_of_site(self, recipe: GraphRecipe) -> list[np.ndarray]:
        """For each row, the node that stands for each of its sites."""
        graphs = self.graphs(recipe).by_row
        if isinstance(graphs, Shards):
            return graphs.node_of_site()
        return [graph.node_of_site if graph else np.zeros(0, np.int32) for graph in graphs]

    def graphs(self, recipe: GraphRecipe) -> Graphs:
        """One for each row. Prepared data has those that it was prepared with."""
        if stored := self.prepared:
            return Graphs(stored.shards, stored.shards.index["digest"], stored.skipped)
        if recipe.key not in self._built:
            built = list(self.one_graph_each(recipe))
            faults = {row: str(bad) for row, bad in enumerate(built) if isinstance(bad, InputError)}
            graphs = [None if row in faults else graph for row, graph in enumerate(built)]
            digests = np.array([graph_digest(graph) if graph else 0 for graph in graphs], np.uint64)
            self._built.clear()
            self._built[recipe.key] = Graphs(graphs, digests, faults)
        return self._built[recipe.key]

    def one_graph_each(self, recipe: GraphRecipe) -> Iterator[Any]:
        if refusal := recipe.family.refusal(recipe, self.entries[0].source):
            raise InputError(f"{self.name}: {refusal}")
        return self.one_each(builder_for(recipe))

    def one_each(self, builder: Builder) -> Iterator[Any]:
        return build_one_each(self.checked_entries(), builder)

    def stream(self, make_graphs: MakeGraphs) -> Iterator[Built]:
        """Every structure of every row, with only a few in memory at a time."""
        passed_over: list[Path] = []
        built = build(self.entries, builder_of(make_graphs, self.node_kind))
        for row, (entry, outcomes) in enumerate(zip(self.entries, built, strict=True)):
            for index, outcome in enumerate(outcomes):
                if row in self.found_rows and isinstance(outcome, NotAStructureError):
                    passed_over.append(entry.source)
                else:
                    name = entry.id if len(outcomes) == 1 else f"{entry.id}#{index}"
                    yield Built(row, name, outcome)
        warn_of_passed_over(passed_over, "whose content is no structure")

    def all_graphs(self, make_graphs: MakeGraphs) -> list[Any]:
        graphs = [built.graph for built in self.stream(make_graphs)]
        raise_if_any([str(graph) for graph in graphs if isinstance(graph, InputError)])
        return graphs


def warn_of_passed_over(paths: Sequence[Path], cause: str) -> None:
    if paths:
        count = f"{len(paths):,} file{'s' * (len(paths) > 1)}"
        warn(f"passed over {count} {cause}: {listed([*map(str, paths)], 10)}.")


def rows_to_skip(faults: Sequence[Mapping[int, str]], rows: int, allowed: bool) -> dict[int, str]:
    """The faults by row. Raises them all at once unless skipping is allowed and leaves a row."""
    problems = sorted(problem for some in faults for problem in some.items())
    if not allowed or len(dict(problems)) == rows:
        raise_if_any(
            [message for _, message in problems],
            "" if allowed else "Correct them, or leave these rows out with --skip-invalid.",
        )
    return dict(problems)
