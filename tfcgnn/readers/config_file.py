"""A user's file of settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from tfcgnn.errors import InputError
from tfcgnn.readers import files
from tfcgnn.settings.presets import DEFAULT_PRESET
from tfcgnn.settings.resolve import resolve
from tfcgnn.settings.stored import upgraded

MAX_CONFIG_BYTES = files.MEBIBYTE


def read_config_file(path: Path) -> dict[str, Any]:
    """Settings by name, from YAML, JSON, or the `config.json` of a run."""
    with files.located(path):
        text = files.decoded(files.read_bytes(path, MAX_CONFIG_BYTES))
        content = (
            files.parse_json(text) if files.plain_name(path).endswith(".json") else _yaml(text)
        )
        if isinstance(content, dict) and "format_version" in content:
            with files.library_errors("the config of a run"):
                content = upgraded(content)
        if not isinstance(content, dict):
            raise InputError("it must map settings to values, as in 'epochs: 50'.")
        return {str(name).strip().lower().replace("-", "_"): content[name] for name in content}


def _yaml(text: str) -> Any:
    with files.library_errors("YAML"):
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > files.MAX_NESTING:
                raise files.too_deep()
            if isinstance(event, yaml.AliasEvent):  # a few of them can stand for gigabytes
                raise InputError("it uses a YAML alias. Write the value out.")
        content = yaml.safe_load(text)
    return {} if content is None else content


def changes_from(
    config: Path | None, given: Mapping[str, Any], preset: str = DEFAULT_PRESET
) -> dict[str, Any]:
    """The settings of a config file, if there is one, with those `given` laid over them."""
    if config is None:
        return dict(given)
    changes = read_config_file(config)
    with files.located(config):  # so that a fault of the file is reported as one
        resolve(
            {"preset": preset} | changes | {name: given[name] for name in given.keys() & {"preset"}}
        )
    return changes | dict(given)
