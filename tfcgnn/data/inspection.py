"""What was read from one input, to show to its user."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.data.building import builder_of
from tfcgnn.data.dataset import DataSet
from tfcgnn.data.reading import data_in, has_table, is_typed_smiles, read_inputs
from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.bonds import BondRule
from tfcgnn.graphs.crystals.crystal import BondedSites
from tfcgnn.readers.config_file import changes_from
from tfcgnn.readers.layouts.data_sets import tables_in
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.readers.node_kind import MOLECULES, NodeKind
from tfcgnn.readers.structures.formats import XYZ, format_of
from tfcgnn.readers.tables.targets import numbers_in, numeric_columns
from tfcgnn.settings.resolve import resolve

_MOST_LISTED = 20  # a file with more structures than this is summarised like a data set


@dataclasses.dataclass
class Inspection:
    is_many: bool
    node_kind: NodeKind = dataclasses.field(default_factory=NodeKind)
    count: int = 0
    crystals: list[tuple[str, BondedSites]] = dataclasses.field(default_factory=list)
    molecules: list[tuple[str, Any]] = dataclasses.field(default_factory=list)  # RDKit's
    sizes: list[int] = dataclasses.field(default_factory=list)
    columns: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    problems: list[str] = dataclasses.field(default_factory=list)


def bond_rule_in(config: Path | None, given: Mapping[str, Any]) -> BondRule:
    return BondRule(resolve(changes_from(config, given)).graph)


def inspected(
    given: str, rule: BondRule, options: TableOptions, features: Sequence[str] = ()
) -> Inspection:
    path, is_file = Path(given), not is_typed_smiles(given)
    found = Inspection(is_file and path.is_dir())
    try:
        is_labelled = is_file and path.exists() and (has_table(path) or bool(tables_in(path)))
        data = data_in(path, options) if is_labelled else read_inputs(given, options)
        _add_rows(found, data.for_features(features), rule, is_labelled)
        found.is_many |= is_labelled or found.count > _MOST_LISTED
        if found.is_many and not is_labelled and format_of(path) is XYZ:
            data = data_in(path, options)
        for name in numeric_columns(data.cells):
            found.columns[name], bad_cells = numbers_in(data.cells, name)
            found.problems += bad_cells.values()
    except InputError as error:
        found.problems.append(str(error))
    return found


def _as_they_are(graphs: Sequence[Any]) -> list[Any]:
    return list(graphs)


def _add_rows(found: Inspection, data: DataSet, rule: BondRule, is_labelled: bool) -> None:
    found.node_kind = data.node_kind
    if data.prepared:
        found.count = len(data) - len(data.prepared.skipped)
        return
    has_elements = data.node_kind == NodeKind()
    make_graphs = rule if has_elements else _as_they_are
    if is_labelled:
        named = list(
            zip(data.ids, data.one_each(builder_of(make_graphs, data.node_kind)), strict=True)
        )
    else:
        named = [(built.id, built.graph) for built in data.stream(make_graphs)]
    sound = [(name, graph) for name, graph in named if not isinstance(graph, InputError)]
    found.problems += [str(graph) for _, graph in named if isinstance(graph, InputError)]
    found.count = len(sound)
    if has_elements:
        found.crystals = sound
    elif data.node_kind == MOLECULES:
        found.molecules = sound
    else:
        found.sizes = [graph.size for _, graph in sound]
