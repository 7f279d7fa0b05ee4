"""tfcgnn-inspect."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tfcgnn.cli import console
from tfcgnn.cli.setting_flags import given_settings
from tfcgnn.errors import InputError


def parser() -> console.Parser:
    parser = console.Parser(
        "tfcgnn-inspect",
        description="Shows what was read from structures and which sites are bonded, "
        "or summarises a data set.",
    )
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="structure files, folders, data sets, SMILES")
    add("--sites", action="store_true", help="list the sites of a folder or a data set too")
    add("--plot", type=Path, metavar="FILE", help="draw them, as .png, .svg or .pdf")
    add("--overwrite", action="store_true", help="replace the file that --plot names")
    add("--preset", default=argparse.SUPPRESS, metavar="NAME", help="whose bonds to show (cgnn)")
    add("--config", type=Path, metavar="FILE", help="bond settings, or the config.json of a run")
    console.add_features_argument(parser)
    console.add_table_arguments(parser)
    return parser


def _command(arguments: argparse.Namespace) -> int:
    from tfcgnn.cli import descriptions
    from tfcgnn.data.inspection import bond_rule_in, inspected

    if arguments.plot:
        console.check_new_file(arguments.plot, "--plot", arguments.overwrite)
        if arguments.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{arguments.plot}: --plot must end in .png, .svg or .pdf.")
    rule = bond_rule_in(arguments.config, given_settings(arguments))
    options = console.table_options(arguments)

    shown, problems = [], []
    for path in arguments.inputs:
        found = inspected(path, rule, options, arguments.features)
        if arguments.sites or not found.is_many:
            for name, crystal in found.crystals:
                print(descriptions.crystal(name, crystal), end="\n\n")
            for name, mol in found.molecules:
                print(descriptions.molecule(name, mol), end="\n\n")
        if found.is_many and found.count:
            print(descriptions.summary(path, found))
        problems += found.problems
        shown += found.crystals + found.molecules
    for problem in problems:
        console.say(f"error: {problem}")
    if arguments.plot and shown:
        from tfcgnn.cli.drawing import draw

        draw(arguments.plot, shown)
    elif arguments.plot and not problems:
        raise InputError(
            "--plot draws only molecules, and crystals whose sites are known. Leave it out."
        )
    return 1 if problems else 0


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(parser(), _command, argv)
