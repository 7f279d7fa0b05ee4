"""tfcgnn-predict."""

import argparse
import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

from tfcgnn.cli import console


def parser() -> console.Parser:
    parser = console.Parser(
        "tfcgnn-predict",
        description="Prints a trained model's predictions as CSV, in the order of the inputs.",
    )
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="a run folder, or a shipped model, such as materials_2",
    )
    add("inputs", nargs="+", metavar="INPUT", help="structure files, folders, data sets, SMILES")
    add("--out", type=Path, metavar="FILE", help="write the CSV to this new file instead")
    add("--overwrite", action="store_true", help="replace the files that --out and --plot name")
    add("--embeddings", action="store_true", help="add each input's vector, as embedding_0, ...")
    add("--sites", action="store_true", help="a row for each site, with the site targets")
    add("--explain", action="store_true", help="a row for each site, with its share of each target")
    add("--plot", type=Path, metavar="FILE", help="draw those on the structures: .png, .svg, .pdf")
    add(
        "--hull",
        nargs="?",
        const=True,
        type=Path,
        metavar="TABLE",
        help="add e_above_hull and decomposes_to; TABLE has formulas and formation energies",
    )
    console.add_table_arguments(parser)
    return parser


def _command(arguments: argparse.Namespace) -> int:
    from tfcgnn.runs.hull import Hull
    from tfcgnn.runs.prediction import Wanted, check_not_an_input, inputs_for, predictions
    from tfcgnn.runs.stored import find_model, read_models
    from tfcgnn.storage import atomic, csv_text

    out, problems = arguments.out, []

    def on_problem(problem: str) -> None:
        problems.append(problem)
        console.say(f"error: {problem}")

    for flag, path in ("--out", out), ("--plot", arguments.plot):
        if path:
            console.check_new_file(path, flag, arguments.overwrite)
    models = read_models(find_model(arguments.model))
    options = console.table_options(arguments)
    hull = arguments.hull and Hull.for_model(models[0], arguments.hull, arguments.encoding)
    asked = Wanted(arguments.embeddings, arguments.sites, arguments.explain, arguments.plot, hull)
    wanted = asked.of(models[0].config)
    data = inputs_for(models[0].config, arguments.inputs, options)
    with contextlib.ExitStack() as stack:
        stream = sys.stdout
        if out:
            table = [arguments.hull] if isinstance(arguments.hull, Path) else []
            check_not_an_input(out, [*arguments.inputs, *table], data, models)
            draft = stack.enter_context(atomic(out))
            stream = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
        parts = predictions(models, data, wanted, on_problem)
        for number, part in enumerate(parts):
            stream.write(csv_text(part, header=number == 0))
            stream.flush()
    return 1 if problems else 0


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(parser(), _command, argv)
