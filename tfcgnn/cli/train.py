"""The arguments of tfcgnn-train."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tfcgnn.cli import console
from tfcgnn.cli.setting_flags import add_setting_flags, add_settings_sources


def parser() -> console.Parser:
    parser = console.Parser(
        "tfcgnn-train",
        usage="%(prog)s (DATA | --example) --out DIR [--target NAME ...] [options]",
        description="Trains a model, tests it, and writes a run folder for tfcgnn-predict.",
        epilog="The defaults in brackets are those of cgnn and, for k-GNN models, of 1-2-3-gnn. "
        "A run's config.json lists every setting that it used.",
    )
    console.add_data_arguments(parser)
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="the run folder to write")
    add("--overwrite", action="store_true", help="replace the run that --out holds")
    add("--resume", action="store_true", help="go on after the last epoch that --out finished")
    add(
        "--target",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="the columns to learn; not needed if there is only one",
    )
    add("--fine-tune", metavar="MODEL", help="start from this run folder or shipped model")
    add_settings_sources(parser)

    data = parser.add_argument_group("Data and split (by default, a seeded 80/10/10)")
    add = data.add_argument
    add("--split", type=Path, metavar="FILE", help="JSON lists of rows: train, val and test")
    add("--folds", type=int, metavar="K", help="cross-validate; 5 gives Matbench's folds")
    add("--fold", type=int, metavar="I", help="run only this fold, counted from 0")
    add("--skip-invalid", action="store_true", help="leave faulty rows out, and record them")
    console.add_table_arguments(data)
    add_setting_flags(parser)
    return parser


def _command(arguments: argparse.Namespace) -> int:
    from tfcgnn.cli.training_job import run_training

    return run_training(arguments)


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(parser(), _command, argv)
