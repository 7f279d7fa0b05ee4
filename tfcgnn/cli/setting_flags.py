"""A flag for every setting. The values stay text: the settings convert and check them."""

import argparse
import typing
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any, Literal

from tfcgnn.settings.presets import PRESETS
from tfcgnn.settings.resolve import all_groups, names_in

_METAVARS = {int: "N", float: "X", str: "NAME"}


def add_settings_sources(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--preset",
        default=argparse.SUPPRESS,
        metavar="NAME",
        help=f"where the settings start: {', '.join(PRESETS)} "
        "(cgnn for crystals, molecules for molecules, 1-2-3-gnn for other graphs)",
    )
    add("--config", type=Path, metavar="FILE", help="settings in YAML or JSON; flags override them")


def add_setting_flags(parser: argparse.ArgumentParser, only: Container[str] | None = None) -> None:
    added: set[str] = set()
    for group in all_groups():
        fields = {
            name: field
            for name, field in group.__pydantic_fields__.items()
            if only is None or name in only
        }
        shared = [
            f"{_flag(name)} ({_shown(fields[name].default)})" for name in fields if name in added
        ]
        section = parser.add_argument_group(
            group.__doc__, f"Also {', '.join(shared)}." if shared else None
        )
        for name in [name for name in fields if name not in added]:
            section.add_argument(
                _flag(name),
                default=argparse.SUPPRESS,
                help=f"{fields[name].description} ({_shown(fields[name].default)})",
                **_form(fields[name].annotation),
            )
            added.add(name)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _shown(default: Any) -> str:
    if isinstance(default, bool):
        return "on" if default else "off"
    return " ".join(map(str, default)) if isinstance(default, tuple) else str(default).lower()


def _form(annotation: Any) -> dict[str, Any]:
    origin, options = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is bool:
        return {"action": argparse.BooleanOptionalAction}
    if origin is Literal:
        return {"choices": options, "type": str.lower}
    if origin is tuple:
        return {"nargs": "+", **_form(options[0])}
    if origin is Annotated:
        return _form(options[0])
    if type(None) in options:
        return {"metavar": _METAVARS[options[0]], "type": _or_none}
    return {"metavar": _METAVARS[annotation]}


def _or_none(text: str) -> str | None:
    return None if text.lower() == "none" else text


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    names = {"preset", *names_in(*all_groups())}
    return {name: value for name, value in vars(arguments).items() if name in names}
