"""From a preset and the user's changes to a checked, complete set of settings."""

import dataclasses
import difflib
import json
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from tfcgnn.errors import InputError
from tfcgnn.settings.fields import (
    BondSettings,
    CGNNSettings,
    KGNNSettings,
    RuntimeSettings,
    TrainingSettings,
)
from tfcgnn.settings.presets import (
    CGNN_PRESETS,
    DEFAULT_PRESET,
    KGNN_PRESETS,
    MODEL_SETTINGS,
    PRESETS,
)

Model_co = TypeVar("Model_co", bound=Any, covariant=True)


@dataclasses.dataclass(frozen=True)
class Settings(Generic[Model_co]):
    preset: str
    graph: BondSettings
    model: Model_co
    training: TrainingSettings
    runtime: RuntimeSettings

    def as_dict(self) -> dict[str, Any]:
        """The flat form that config files have and that `resolve` takes."""
        flat = {"preset": self.preset}
        for group in (self.graph, self.model, self.training, self.runtime):
            flat |= dataclasses.asdict(group)
        return flat

    def of_graphs(self) -> dict[str, Any]:
        """The settings that decide what graph an input becomes."""
        names = self.model.OF_GRAPHS
        return dataclasses.asdict(self.graph) | {name: getattr(self.model, name) for name in names}

    def of_preset_and_graphs(self) -> dict[str, Any]:
        return {"preset": self.preset, **self.of_graphs()}

    def recipe_mark(self) -> dict[str, Any]:
        """The family, and the graph settings that are not the defaults. A new one changes none."""
        changed = changed_from_defaults(self.graph) | changed_from_defaults(self.model)
        own = {name: changed[name] for name in self.of_graphs() if name in changed}
        return {"family": self.model.FAMILY, **own}


def changed_from_defaults(group: Any) -> dict[str, Any]:
    """As JSON would give them back."""
    ours, defaults = dataclasses.asdict(group), dataclasses.asdict(type(group)())
    return json.loads(
        json.dumps({name: ours[name] for name in ours if ours[name] != defaults[name]})
    )


def settings_of_mark(mark: Mapping[str, Any]) -> "Settings[Any]":
    """Settings that build the graphs of a `recipe_mark`."""
    changes = dict(mark)
    family = changes.pop("family")
    presets = [name for name, group in MODEL_SETTINGS.items() if family == group.FAMILY]
    if not presets:
        raise InputError(f"the graphs are of the family '{family}', which is not registered.")
    model = MODEL_SETTINGS[presets[0]]()
    defaults = dataclasses.asdict(BondSettings()) | dataclasses.asdict(model)
    return resolve({"preset": presets[0], **defaults, **changes})


def preset_named(given: Any) -> str:
    if (preset := str(given).strip().lower()) not in PRESETS:
        raise InputError(f"unknown preset {reprlib.repr(given)}. Use one of {', '.join(PRESETS)}.")
    return preset


def groups_of(preset: str) -> tuple[Any, ...]:
    return BondSettings, MODEL_SETTINGS[preset_named(preset)], TrainingSettings, RuntimeSettings


def all_groups() -> tuple[Any, ...]:
    return TrainingSettings, RuntimeSettings, *dict.fromkeys(MODEL_SETTINGS.values()), BondSettings


def names_in(*groups: Any) -> list[str]:
    return [field.name for group in groups for field in dataclasses.fields(group)]


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def resolve(changes: Mapping[str, Any]) -> Settings[Any]:
    """Lays `changes` over the preset that they name, or over the default one."""
    values = dict(changes)
    preset = preset_named(values.pop("preset", DEFAULT_PRESET))
    groups = groups_of(preset)
    for name in values:
        if name not in names_in(*all_groups()):
            hint = suggestion(name, names_in(*groups)) or " See tfcgnn-train --help."
            raise InputError(f"unknown setting '{name}'.{hint}")
        if name not in names_in(*groups):
            raise InputError(f"'{name}' is not a setting of {preset}. Choose another --preset.")
    return Settings(preset, *(_fill(group, PRESETS[preset] | values) for group in groups))


def _resolve_cgnn(preset: str, changes: Mapping[str, Any]) -> Settings[CGNNSettings]:
    settings = resolve({"preset": preset, **changes})
    if settings.preset not in CGNN_PRESETS:
        raise InputError(f"{settings.preset} is no CGNN. Use one of {', '.join(CGNN_PRESETS)}.")
    return settings


def resolve_cgnn_model(preset: str, changes: Mapping[str, Any]) -> CGNNSettings:
    settings = _resolve_cgnn(preset, changes)
    _refuse_others(changes, names_in(CGNNSettings))
    return settings.model


def resolve_cgnn_graphs(preset: str, changes: Mapping[str, Any]) -> Settings[CGNNSettings]:
    settings = _resolve_cgnn(preset, changes)
    _refuse_others(changes, settings.of_graphs())
    return settings


def resolve_kgnn(preset: str, changes: Mapping[str, Any]) -> Settings[KGNNSettings]:
    """A k-GNN's graphs and model share their settings, so both take all but those of training."""
    settings = resolve({"preset": preset, **changes})
    if settings.preset not in KGNN_PRESETS:
        raise InputError(f"{settings.preset} is no k-GNN. Use one of {', '.join(KGNN_PRESETS)}.")
    _refuse_others(changes, names_in(BondSettings, KGNNSettings))
    return settings


def _refuse_others(changes: Mapping[str, Any], allowed: Iterable[str]) -> None:
    if misplaced := sorted(set(changes) - set(allowed)):
        raise InputError(f"the setting '{misplaced[0]}' has no effect here. Leave it out.")


def _fill(group: Any, values: Mapping[str, Any]) -> Any:
    given = {name: values[name] for name in names_in(group) if name in values}
    for field in dataclasses.fields(group):
        if isinstance(given.get(field.name), bool) and field.type is not bool:  # True is not 1 here
            raise InputError(f"setting '{field.name}' cannot be true or false. Give its value.")
    try:
        return group(**given)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not first["loc"]:
            raise InputError(f"{reason}.") from None
        value = reprlib.repr(first["input"])
        raise InputError(f"setting '{first['loc'][0]}' cannot be {value}: {reason}.") from None
