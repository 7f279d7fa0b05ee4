"""A table of formulas and formation energies, which a convex hull is built from."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pymatgen.core import Composition

from tfcgnn.errors import InputError, listed, raise_if_any, warn
from tfcgnn.readers.structures.objects import ATOMIC_NUMBERS
from tfcgnn.readers.tables.number_text import is_missing
from tfcgnn.readers.tables.spreadsheets import read_table
from tfcgnn.readers.tables.table import Table, key, table_of
from tfcgnn.readers.tables.targets import numbers_in, numeric_columns

Formula = tuple[tuple[str, float], ...]  # each element and its share of the atoms, sorted
_FORMULA_NAMES = ("formula", "formula_pretty", "pretty_formula", "reduced_formula", "composition")
_PART = re.compile(r"([A-Z][a-z]?)(\d*)")
_LOWEST = -6.0  # eV/atom. The most stable compounds, which are fluorides, have about -4.5.
_LOWEST_OF_AN_ELEMENT = -0.05


def formula_of(amounts: dict[str, float]) -> Formula:
    total = sum(amounts.values())
    return tuple((name, round(amounts[name] / total, 9)) for name in sorted(amounts))


def is_formation_energy(name: str) -> bool:
    words = "_".join(re.findall(r"[a-z]+|\d+", name.casefold()))
    is_named = re.search(r"(^|_)(formation_?en|e_?form|form_e|delta_e(_|$))", words)
    return bool(is_named) and not re.search(r"vacanc|defect|interstitial", words)


def read_references(
    source: Path | pd.DataFrame, encoding: str, target: str
) -> dict[Formula, tuple[float, str]]:
    """The lowest energy of each formula, and how the table spells that."""
    table = (
        table_of(source, "the references")
        if isinstance(source, pd.DataFrame)
        else read_table(source, encoding, lambda cell: len(_amounts(cell)) > 1, "formula")
    )
    texts, column = table.columns[_formula_column(table)], _energy_column(table, target)
    energies, faults = numbers_in(table, column, warns_of_outliers=False)
    lowest: dict[Formula, tuple[float, str]] = {}
    for row in np.flatnonzero(~np.isnan(energies)).tolist():
        energy, text = float(energies[row]), str(texts[row])
        if not (amounts := _amounts(text)):
            faults[row] = (
                f"{table.places[row]}: '{text[:40]}' is no formula. Write it as in LiFePO4."
            )
        elif energy < (_LOWEST if len(amounts) > 1 else _LOWEST_OF_AN_ELEMENT):
            raise InputError(
                f"{table.places[row]}: {text[:40]} has '{column}' = {energy:g}. Give formation "
                "energies in eV per atom, with the elements at 0."
            )
        else:
            formula = formula_of(amounts)
            lowest[formula] = min(lowest.get(formula, (np.inf, "")), (energy, text))
    raise_if_any([faults[row] for row in sorted(faults)])
    if not lowest:
        raise InputError(f"{table.origin}: '{column}' is empty. Give formation energies.")
    if len(empty := np.flatnonzero(np.isnan(energies))):
        shown = listed([str(texts[row])[:40] for row in empty], 3)
        warn(f"{table.origin}: the hull is built without {shown}, for which '{column}' is empty.")
    return lowest


def _amounts(text: str) -> dict[str, float]:
    """Empty for what is no formula."""
    parts = _PART.findall(text)
    amounts = {name: float(count or 1) for name, count in parts}
    if len(amounts) < len(parts) or "".join(map("".join, parts)) != text:
        try:  # only for brackets and the like, as pymatgen takes 20 times as long
            amounts = dict(Composition(text).get_el_amt_dict())
        except (ValueError, TypeError, OverflowError):
            return {}
    is_sound = ATOMIC_NUMBERS.keys() - {"D", "T"} >= amounts.keys()
    return amounts if is_sound and all(0 < count < np.inf for count in amounts.values()) else {}


def _formula_column(table: Table) -> str:
    def holds_formulas(cells: list[Any]) -> bool:
        filled = [str(cell) for cell in cells[:20] if not is_missing(cell)]
        return 2 * sum(bool(_amounts(cell)) for cell in filled) > len(filled)

    named = [name for usual in _FORMULA_NAMES for name in table.columns if key(name) == usual]
    found = named[:1] or [name for name, cells in table.columns.items() if holds_formulas(cells)]
    if len(found) != 1:
        raise InputError(f"{table.origin}: name the column with the formulas 'formula'.")
    return found[0]


def _energy_column(table: Table, target: str) -> str:
    numeric = [name for name in numeric_columns(table) if "hull" not in key(name)]
    named = [*filter(is_formation_energy, numeric)]
    found = (
        [name for name in named if "atom" in key(name)]
        or [name for name in table.columns if key(name) == key(target)]
        or named
        or [name for name in numeric if len(numeric) == 1 and re.match("target|energy", key(name))]
    )
    if len(found) == 1:
        return found[0]
    raise InputError(
        f"{table.origin}: name the column with the formation energies, in eV per atom, "
        f"'{target}', and no other like it."
    )
