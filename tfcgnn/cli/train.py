"""tfcgnn-train."""

import argparse
import dataclasses
import functools
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfcgnn.cli import console
from tfcgnn.cli.setting_flags import add_setting_flags, add_settings_sources, given_settings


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
    for flag, name, meaning in (
        ("--log-target", "NAME", "targets to learn as their logarithm, such as moduli"),
        ("--site-target", "NAME", "targets with a value for each site, such as magnetic moments"),
        ("--features", "COLUMN", "numbers or categories that the model takes, such as temperature"),
    ):
        add(flag, nargs="+", action="extend", default=[], metavar=name, help=meaning)
    add("--weights", metavar="COLUMN", help="how much each row counts in training")
    add("--fine-tune", metavar="MODEL", help="start from this run folder or shipped model")
    add_settings_sources(parser)

    data = parser.add_argument_group("Data and split (by default, a seeded 80/10/10)")
    add = data.add_argument
    add("--split", type=Path, metavar="FILE", help="JSON lists of rows: train, val and test")
    add("--group-by", metavar="WHAT", help="formula, system, scaffold or a column: keep it whole")
    add("--folds", type=int, metavar="K", help="cross-validate; 5 gives Matbench's folds")
    add("--fold", type=int, metavar="I", help="run only this fold, counted from 0")
    add("--skip-invalid", action="store_true", help="leave faulty rows out, and record them")
    console.add_table_arguments(data)
    add_setting_flags(parser)
    return parser


def _command(arguments: argparse.Namespace) -> int:
    from tfcgnn.data.labels import Roles
    from tfcgnn.train.fitting import train
    from tfcgnn.train.job import Job
    from tfcgnn.train.messages import Listener

    def given(kind: type) -> dict[str, Any]:
        names = {field.name for field in dataclasses.fields(kind)} & set(vars(arguments))
        return {name: getattr(arguments, name) for name in names}

    job = Job(
        settings=given_settings(arguments),
        roles=Roles(**given(Roles)),
        options=console.table_options(arguments),
        **given(Job),
    )
    again = [word for word in arguments.typed if word not in ("--overwrite", "--resume")]
    listener = Listener(
        console.say,
        functools.partial(print, file=console.unheeded(sys.stdout)),
        how_to_resume=f"To go on after the last finished epoch:\n  {shlex.join(again)} --resume",
    )
    if train(job, listener):
        console.say(f"Next: tfcgnn-predict {shlex.quote(str(job.out))} INPUT ...")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(parser(), _command, argv)
