"""A flag for every setting. The values stay text: the settings convert and check them."""

import argparse
import typing
from typing import Any, Literal

from tfcgnn.settings.resolve import GROUPS

_METAVARS = {int: "N", float: "X", str: "NAME"}


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    for group in reversed(GROUPS):
        section = parser.add_argument_group(f"{group.__doc__} (defaults are the cgnn preset's)")
        for name, field in group.__pydantic_fields__.items():  # type: ignore[union-attr]
            section.add_argument(
                f"--{name.replace('_', '-')}",
                default=argparse.SUPPRESS,
                help=f"{field.description} ({_shown(field.default)})",
                **_form(field.annotation),
            )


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
        return {"nargs": "+", "metavar": "N"}
    if type(None) in options:
        return {"metavar": _METAVARS[options[0]], "type": _or_none}
    return {"metavar": _METAVARS[annotation]}


def _or_none(text: str) -> str | None:
    return None if text.lower() == "none" else text


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    names = {"preset", *(name for group in GROUPS for name in group.__dataclass_fields__)}
    return {name: value for name, value in vars(arguments).items() if name in names}
