"""The steps of tfcgnn-inspect."""

import argparse
from pathlib import Path

from tfcgnn.cli import console, descriptions
from tfcgnn.data.building import build_one_each, builder_of
from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.bonds import BondRule
from tfcgnn.graphs.crystals.crystal import BondedSites
from tfcgnn.readers import files
from tfcgnn.readers.config_file import read_config_file
from tfcgnn.readers.inputs import Inputs, is_data_set, read_inputs
from tfcgnn.readers.layouts.data_sets import TableOptions, read_collection, tables_in
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.structures.formats import XYZ, format_of
from tfcgnn.readers.tables.table import Table
from tfcgnn.readers.tables.targets import numbers_in, numeric_columns
from tfcgnn.settings.resolve import resolve

_MOST_LISTED = 20  # a file with more structures than this is summarised like a data set


def run_inspection(arguments: argparse.Namespace) -> int:
    if arguments.plot:
        console.check_new_file(arguments.plot, "--plot", arguments.overwrite)
        if arguments.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{arguments.plot}: --plot must end in .png, .svg or .pdf.")
    changes = read_config_file(arguments.config) if arguments.config else {}
    with files.located(arguments.config):
        rule = BondRule(resolve(changes).graph)
    options = TableOptions(arguments.encoding, arguments.id_column)

    shown: list[tuple[str, BondedSites]] = []
    problems: list[str] = []
    for path in arguments.inputs:
        try:
            inputs, table = _read(path, rule, options)
            crystals = list(zip(inputs.ids, inputs.graphs, strict=True))
            is_many = table is not None or path.is_dir() or len(crystals) > _MOST_LISTED
            if arguments.sites or not is_many:
                for name, crystal in crystals:
                    print(descriptions.crystal(name, crystal), end="\n\n")
            if is_many and crystals:
                print(descriptions.data_set(str(path), inputs.graphs))
            problems += inputs.problems + (_print_targets(table) if table else [])
            shown += crystals
        except InputError as error:
            problems.append(str(error))
    for problem in problems:
        console.say(f"error: {problem}")
    if arguments.plot and shown:
        from tfcgnn.cli.drawing import draw

        draw(arguments.plot, shown)
    return 1 if problems else 0


def _read(path: Path, rule: BondRule, options: TableOptions) -> tuple[Inputs, Table | None]:
    if not (is_data_set(path) or tables_in(path)):
        inputs = read_inputs(path, rule, options, NodeKind())
        has_values = format_of(path) is XYZ and len(inputs.ids) > _MOST_LISTED
        return inputs, read_collection(path, options).table if has_values else None
    collection = read_collection(path, options)
    if collection.node_kind != NodeKind():
        raise InputError(f"{path}: only crystals can be inspected, not {collection.node_kind}.")
    inputs = Inputs(NodeKind())
    built = build_one_each(collection.entries, builder_of(rule))
    for entry, outcome in zip(collection.entries, built, strict=True):
        inputs.add(entry.id, outcome)
    return inputs, collection.table


def _print_targets(table: Table) -> list[str]:
    problems: list[str] = []
    for name in numeric_columns(table):
        values, bad_cells = numbers_in(table, name)
        print(descriptions.target(name, values))
        problems += bad_cells.values()
    return problems
