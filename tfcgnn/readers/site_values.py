"""Numbers for each site: from the structure itself, or from a list in a table's cell."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.errors import WARNING_FILTERS, InputError
from tfcgnn.readers import files
from tfcgnn.readers.collection import Entry
from tfcgnn.readers.structures import dicts, formats
from tfcgnn.readers.tables import number_text

_OF_THE_STRUCTURE = ("numbers", "positions", "spacegroup_kinds")


def site_properties(entries: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    """For each entry, its structure's own arrays or site properties, by name."""
    last: tuple[Any, list[Any]] = None, []  # rows that share a file usually follow each other
    for entry in entries:
        if entry.source is not last[0] and not (
            isinstance(entry.source, Path) and entry.source == last[0]
        ):
            last = entry.source, _structures(entry.source)
        own = last[1][entry.index or 0 :][:1]
        yield _properties(own[0]) if own else {}


def _structures(source: Any) -> list[Any]:
    # What cannot be read is reported when its graph is built.
    with contextlib.suppress(InputError), WARNING_FILTERS, files.library_errors("a structure"):
        if not isinstance(source, Path | str):
            return [source]
        known = (
            formats.format_of(source)
            if isinstance(source, Path)
            else formats.format_of_text(source)
        )
        if known in (formats.XYZ, formats.JSON):
            text = formats.structure_text(source, known) if isinstance(source, Path) else source
            if known is formats.XYZ:
                return formats.read_frames(formats.unix_lines(text))
            content = dicts.parsed(text)
            return content if isinstance(content, list) else [content]
    return []


def _properties(structure: Any) -> dict[str, Any]:
    if hasattr(structure, "site_properties"):
        return dict(structure.site_properties)
    if hasattr(structure, "get_chemical_symbols"):  # ASE moves some arrays to a calculator
        arrays = {**getattr(structure.calc, "results", {}), **structure.arrays}
        own = {
            name: arrays[name]
            for name in arrays
            if name not in (*_OF_THE_STRUCTURE, "stress", "dipole")
        }
        return {name: values for name, values in own.items() if np.ndim(values)}
    with contextlib.suppress(AttributeError, KeyError, TypeError):
        sites = [site.get("properties") or {} for site in structure["sites"]]
        return {name: [site.get(name) for site in sites] for name in set().union(*sites)}
    return {}


def numbers_per_site(cell: Any) -> np.ndarray | None:
    """With NaN for a missing one; None if the whole cell is missing."""
    if cell is None or number_text.is_missing(cell):
        return None
    items = _items(cell) if isinstance(cell, str) else cell
    if not np.iterable(items) or isinstance(items, dict):
        raise InputError("it must be a list, with a number for each site.")
    return np.array([*map(_number, items)], float)


def _items(text: str) -> list[str]:
    text = text.strip().removeprefix("[").removesuffix("]").strip()
    if ";" in text:  # which leaves the comma for decimals
        return [item.strip() for item in text.split(";")]
    if re.search(r"[^\s,]\s+[^\s,]", text):
        if "," in text:
            raise InputError("it has both commas and spaces between numbers. Write [0.1, 2.0].")
        return text.split()
    return [item.strip() for item in text.split(",")]


def _number(item: Any) -> float:
    if isinstance(item, str):
        item = re.sub(r"^np\.\w+\((.*)\)$", r"\1", item)  # as NumPy prints a scalar in a list
        if number_text.is_missing(item):
            return np.nan
        value = number_text.number(item) if number_text.is_number(item) else np.inf
    elif np.ndim(item):
        raise InputError("it has a vector for each site. Give one number, such as its length.")
    else:
        try:
            value = np.nan if pd.isna(item) else float(item)
        except (TypeError, ValueError):
            value = np.inf
    if abs(value) >= number_text.LARGEST:
        raise InputError(f"'{str(item)[:40]}' is not a usable number. Correct it, or write NaN.")
    return value
