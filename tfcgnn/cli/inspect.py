"""tfcgnn-inspect."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tfcgnn.cli import console


def parser() -> console.Parser:
    parser = console.Parser(
        "tfcgnn-inspect",
        description="Shows what was read from structures and which sites are bonded, "
        "or summarises a data set.",
    )
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="structure files, folders, data sets")
    add("--sites", action="store_true", help="list the sites of a folder or a data set too")
    add("--plot", type=Path, metavar="FILE", help="draw the graphs, as .png, .svg or .pdf")
    add("--overwrite", action="store_true", help="replace the file that --plot names")
    add("--config", type=Path, metavar="FILE", help="bond settings, or the config.json of a run")
    console.add_table_arguments(parser)
    return parser


def _command(arguments: argparse.Namespace) -> int:
    from tfcgnn.cli.inspection_job import run_inspection

    return run_inspection(arguments)


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(parser(), _command, argv)
