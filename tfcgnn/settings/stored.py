"""Settings as runs and prepared data store them. No value comes from today's preset."""

from collections.abc import Iterable, Mapping
from typing import Any

from tfcgnn.errors import InputError
from tfcgnn.settings.resolve import Settings, groups_of, names_in, resolve

FORMAT_VERSION = 2
# By format version: the settings that it added, each with the value that does what was done before.
ADDED: dict[int, dict[str, Any]] = {
    2: {
        "fade": 0.0,
        "absolute_lengths": True,
        "angles": 0,
        "quotient": True,
        "floor_at_zero": False,
        "intervals": False,
        "best_class_epoch": "accuracy",
        "edge_features": False,
        "distances": False,
        "scale_attributes": True,
        "residual": False,
        "additive": False,
    },
}


def upgraded(content: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in a config or a manifest, as the current format version has them."""
    if (version := content["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"it has format version {version}, and this tfcgnn reads up to {FORMAT_VERSION}. "
            "Upgrade tfcgnn."
        )
    settings, own = dict(content["settings"]), names_in(*groups_of(content["settings"]["preset"]))
    for newer in range(version + 1, FORMAT_VERSION + 1):
        settings |= {name: value for name, value in ADDED[newer].items() if name in own}
    return settings


def run_settings(content: Mapping[str, Any]) -> Settings[Any]:
    settings = upgraded(content)
    _require(names_in(*groups_of(settings["preset"])), settings)
    return resolve(settings)


def graph_settings(content: Mapping[str, Any]) -> Settings[Any]:
    """For prepared data, which stores only the settings that decide its graphs."""
    settings = upgraded(content)
    resolved = resolve(settings)
    _require(resolved.of_graphs(), settings)
    return resolved


def _require(names: Iterable[str], settings: Mapping[str, Any]) -> None:
    if missing := [name for name in names if name not in settings]:
        raise InputError(f"the setting '{missing[0]}' is missing. Restore the file from a copy.")
