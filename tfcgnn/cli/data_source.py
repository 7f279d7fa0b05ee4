"""What tfcgnn-train and tfcgnn-prepare share: from their arguments to settings and data."""

import argparse
from collections.abc import Mapping
from typing import Any

from tfcgnn.cli.setting_flags import given_settings
from tfcgnn.data.building import Builder, builder_of
from tfcgnn.data.cache import GraphCache
from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.crystal import NO_COORDINATES, BondedSites
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers import files
from tfcgnn.readers.collection import Collection
from tfcgnn.readers.config_file import read_config_file
from tfcgnn.readers.example import load_example
from tfcgnn.readers.layouts.data_sets import TableOptions, read_collection
from tfcgnn.readers.layouts.tu import is_tu_folder
from tfcgnn.settings.presets import CGNN_PRESETS, DEFAULT_PRESET_FOR_GRAPHS
from tfcgnn.settings.resolve import Settings, resolve


def check_one_source(arguments: argparse.Namespace) -> None:
    if arguments.example == (arguments.data is not None):
        raise InputError("give either DATA or --example. DATA goes before the flags.")


def settings_of(arguments: argparse.Namespace, stored: Mapping[str, Any]) -> Settings[Any]:
    """Flags override the config file, and both the `stored` settings if the preset is theirs."""
    flags = given_settings(arguments)
    is_tu = arguments.data and is_tu_folder(arguments.data)
    preset = stored.get("preset", DEFAULT_PRESET_FOR_GRAPHS if is_tu else None)
    changes: dict[str, Any] = {"preset": preset} if preset else {}
    if arguments.config is not None:
        changes |= read_config_file(arguments.config)
        with files.located(arguments.config):  # so that a fault of the file is reported as one
            resolve(changes | {name: flags[name] for name in flags.keys() & {"preset"}})
    changes |= flags
    is_theirs = str(changes.get("preset")).strip().lower() == preset
    return resolve({**stored, **changes} if is_theirs else changes)


def collection_of(arguments: argparse.Namespace, settings: Settings[Any]) -> Collection:
    collection = read_collection(
        load_example() if arguments.example else arguments.data,
        TableOptions(arguments.encoding, arguments.id_column),
    )
    if settings.preset in CGNN_PRESETS and not collection.node_kind.is_crystal:
        raise InputError(
            f"{arguments.data}: {settings.preset} is for crystals. "
            f"Use a k-GNN, such as --preset {DEFAULT_PRESET_FOR_GRAPHS}."
        )
    has_bonds_only = any(isinstance(entry.source, BondedSites) for entry in collection.entries[:1])
    if has_bonds_only and settings.preset in CGNN_PRESETS and settings.model.needs_coordinates:
        raise InputError(f"{arguments.data}: {NO_COORDINATES}")
    return collection


def builder_for(recipe: GraphRecipe) -> Builder:
    return GraphCache(recipe) if recipe.settings.runtime.cache else builder_of(recipe)
