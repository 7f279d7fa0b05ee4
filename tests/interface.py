"""The public interface as plain data, to hold beside that of a release."""

import inspect

import tfcgnn
from tfcgnn.cli import inspect as inspect_command
from tfcgnn.cli import predict, prepare, train
from tfcgnn.settings.presets import PRESETS
from tfcgnn.settings.resolve import resolve


def _parameters(function):
    return {
        name: f"{parameter.kind.name} = {parameter.default!r}".removesuffix(
            f" = {parameter.empty!r}"
        )
        for name, parameter in inspect.signature(function).parameters.items()
    }


def _callables(name, item):
    if inspect.isfunction(item):
        yield name, _parameters(item)
    elif inspect.isclass(item):
        yield name, {}
        ours = [base for base in item.__mro__ if base.__module__.startswith("tfcgnn")]
        for member in sorted({member for base in ours for member in vars(base)}):
            is_public = member == "__init__" or not member.startswith("_")
            if is_public and inspect.isroutine(getattr(item, member)):
                yield f"{name}.{member}", _parameters(getattr(item, member))


def public_interface():
    found = {}
    items = {name: getattr(tfcgnn, name) for name in tfcgnn.__all__}
    items |= {f"layers.{name}": getattr(tfcgnn.layers, name) for name in tfcgnn.layers.__all__}
    items["load()"] = type(tfcgnn.load("band_gap"))
    for name, item in items.items():
        found.update(_callables(name, item))
    for command in (inspect_command, predict, prepare, train):
        parser = command.parser()
        found[parser.prog] = {
            flag: f"takes {action.nargs}"
            for action in parser._actions
            for flag in action.option_strings
        }
    for preset in PRESETS:
        settings = resolve({"preset": preset}).as_dict()
        found[f"preset {preset}"] = {name: repr(value) for name, value in settings.items()}
    return found
