"""tfcgnn-prepare."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from tfcgnn.cli import console
from tfcgnn.cli.setting_flags import add_setting_flags, add_settings_sources, given_settings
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
    console.add_features_argument(parser)
    console.add_table_arguments(parser)
    add_settings_sources(parser)
    add_setting_flags(
        parser,
        only=("cache", *CGNNSettings.OF_GRAPHS, *KGNNSettings.OF_GRAPHS, *names_in(BondSettings)),
    )
    return parser


def _command(arguments: argparse.Namespace) -> int:
    from tfcgnn.data.prepared import MANIFEST
    from tfcgnn.data.preparing import prepare
    from tfcgnn.data.reading import given_or_example
    from tfcgnn.readers.config_file import changes_from

    out, options = arguments.out, console.table_options(arguments)
    data = given_or_example(arguments.data, arguments.example, options)
    data = data.for_features(arguments.features)
    changes = changes_from(arguments.config, given_settings(arguments), data.default_preset)
    skipped = prepare(data, out, changes, arguments.overwrite, arguments.skip_invalid)
    if skipped:
        console.say(f"Left out {len(skipped):,} faulty rows, which {MANIFEST} lists.")
    console.say(f"Wrote {len(data) - len(skipped):,} graphs.")
    console.say(f"Next: tfcgnn-train {shlex.quote(str(out))} --out DIR")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(parser(), _command, argv)
