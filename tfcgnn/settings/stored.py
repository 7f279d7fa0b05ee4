"""Settings as runs and prepared data store them. No value comes from today's preset."""

from collections.abc import Iterable, Mapping
from typing import Any

from tfcgnn.errors import InputError
from tfcgnn.settings.resolve import Settings, groups_of, names_in, resolve

FORMAT_VERSION = 2
# By format version: the settings that it added, each with the value that does what was done before.
ADDED: dict[int, dict[str, Any]] = {
    2: {"quotient": True},
}


def upgraded(stored: Mapping[str, Any], version: int) -> dict[str, Any]:
    """The settings of that format version, as the current one has them."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"it has format version {version}, and this tfcgnn reads up to {FORMAT_VERSION}. "
            "Upgrade tfcgnn."
        )
    settings, own = dict(stored), names_in(*groups_of(stored["preset"]))
    for newer in range(version + 1, FORMAT_VERSION + 1):
        settings |= {name: value for name, value in ADDED[newer].items() if name in own}
    return settings


def run_settings(stored: Mapping[str, Any], version: int) -> Settings[Any]:
    settings = upgraded(stored, version)
    _require(names_in(*groups_of(settings["preset"])), settings)
    return resolve(settings)


def graph_settings(stored: Mapping[str, Any], version: int) -> Settings[Any]:
    """For prepared data, which stores only the settings that decide its graphs."""
    settings = upgraded(stored, version)
    resolved = resolve(settings)
    _require(resolved.of_graphs(), settings)
    return resolved


def _require(names: Iterable[str], settings: Mapping[str, Any]) -> None:
    if missing := [name for name in names if name not in settings]:
        raise InputError(f"the setting '{missing[0]}' is missing. Restore the file from a copy.")
