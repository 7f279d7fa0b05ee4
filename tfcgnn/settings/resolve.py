"""From a preset and the user's changes to a checked, complete set of settings."""

import dataclasses
import difflib
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from tfcgnn.errors import InputError
from tfcgnn.settings.fields import BondSettings, CGNNSettings, TrainingSettings
from tfcgnn.settings.presets import DEFAULT_PRESET, PRESETS

GROUPS = (BondSettings, CGNNSettings, TrainingSettings)


@dataclasses.dataclass(frozen=True)
class Settings:
    preset: str
    graph: BondSettings
    model: CGNNSettings
    training: TrainingSettings

    def as_dict(self) -> dict[str, Any]:
        """The flat form that config files have and that `resolve` takes."""
        flat = {"preset": self.preset}
        for group in (self.graph, self.model, self.training):
            flat |= dataclasses.asdict(group)
        return flat


def names_in(group: type) -> list[str]:
    return [field.name for field in dataclasses.fields(group)]


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def resolve(changes: Mapping[str, Any]) -> Settings:
    """Lays `changes` over the preset that they name, or over the default one."""
    values = dict(changes)
    preset = values.pop("preset", DEFAULT_PRESET)
    if not isinstance(preset, str) or preset not in PRESETS:
        raise InputError(f"unknown preset '{preset}'. Use one of {', '.join(PRESETS)}.")
    known = [name for group in GROUPS for name in names_in(group)]
    for name in values:
        if name not in known:
            hint = suggestion(name, known) or " See tfcgnn-train --help."
            raise InputError(f"unknown setting '{name}'.{hint}")
    values = PRESETS[preset] | values
    return Settings(preset, *(_fill(group, values) for group in GROUPS))


def resolve_group(group: str, changes: Mapping[str, Any]) -> Any:
    """The `graph`, `model` or `training` part, refusing changes that belong to another."""
    part = getattr(resolve(changes), group)
    if misplaced := sorted(set(changes) - {"preset", *names_in(type(part))}):
        raise InputError(f"'{misplaced[0]}' is not a {group} setting. Leave it out here.")
    return part


def _fill(group: type, values: Mapping[str, Any]) -> Any:
    given = {name: values[name] for name in names_in(group) if name in values}
    for field in dataclasses.fields(group):
        if isinstance(given.get(field.name), bool) and field.type is not bool:  # True is not 1 here
            raise InputError(f"setting '{field.name}' cannot be true or false. Give its value.")
    try:
        return group(**given)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise InputError(
            f"setting '{first['loc'][0]}' cannot be {reprlib.repr(first['input'])}: {reason}."
        ) from None
