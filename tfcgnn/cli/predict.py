"""tfcgnn-predict."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tfcgnn.cli import console
from tfcgnn.errors import InputError


def parser() -> console.Parser:
    parser = console.Parser(
        "tfcgnn-predict",
        description="Prints a trained model's predictions as CSV, in the order of the inputs.",
    )
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="a run folder, or formation_energy, formation_energy_distance or band_gap",
    )
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="structure files, folders, data sets")
    add("--out", type=Path, metavar="FILE", help="write the CSV to this new file instead")
    add("--overwrite", action="store_true", help="replace the file that --out names")
    add("--embeddings", action="store_true", help="add each input's vector, as embedding_0, ...")
    console.add_table_arguments(parser)
    return parser


def _command(arguments: argparse.Namespace) -> int:
    from tfcgnn.readers.layouts.data_sets import TableOptions
    from tfcgnn.runs.config import RunConfig
    from tfcgnn.runs.shipped import find_model
    from tfcgnn.storage import csv_text, write_text

    if arguments.out:
        console.check_new_file(arguments.out, "--out", arguments.overwrite)
    folder = find_model(arguments.model)
    config = RunConfig.read(folder)
    options = TableOptions(arguments.encoding, arguments.id_column)
    inputs = config.read_inputs(arguments.inputs, options)
    for problem in inputs.problems:
        console.say(f"error: {problem}")
    if not inputs.graphs:
        raise InputError("there is nothing to predict.")

    from tfcgnn.runs.predictor import load_predictor

    text = csv_text(load_predictor(folder, config).predict(inputs, arguments.embeddings))
    if arguments.out:
        write_text(arguments.out, text)
    else:
        sys.stdout.write(text)
        sys.stdout.flush()
    return 1 if inputs.problems else 0


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(parser(), _command, argv)
