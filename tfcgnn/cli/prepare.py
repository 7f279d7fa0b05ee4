"""The arguments of tfcgnn-prepare."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tfcgnn.cli import console
from tfcgnn.cli.setting_flags import add_setting_flags, add_settings_sources
from tfcgnn.settings.fields import BondSettings, CGNNSettings, KGNNSettings
from tfcgnn.settings.resolve import names_in


def parser() -> console.Parser:
    parser = console.Parser(
        "tfcgnn-prepare",
        usage="%(prog)s (DATA | --example) --out DIR [--preset NAME] [options]",
        description="Writes a data set's graphs as TFRecords, which tfcgnn-train streams.",
    )
    console.add_data_arguments(parser)
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write")
    add("--overwrite", action="store_true", help="replace the prepared data that --out holds")
    add("--skip-invalid", action="store_true", help="leave faulty rows out, and record them")
    console.add_table_arguments(parser)
    add_settings_sources(parser)
    add_setting_flags(
        parser,
        only=("cache", *CGNNSettings.OF_GRAPHS, *KGNNSettings.OF_GRAPHS, *names_in(BondSettings)),
    )
    return parser


def _command(arguments: argparse.Namespace) -> int:
    from tfcgnn.cli.preparation_job import run_preparation

    return run_preparation(arguments)


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(parser(), _command, argv)
