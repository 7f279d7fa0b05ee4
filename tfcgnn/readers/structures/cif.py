"""Crystals from CIF and mCIF text.

pymatgen parses the text and knows the space groups. Its own assembly of a Structure is not used: it
guesses elements from labels, drops sites without a word, and takes quadratic time.
"""

import collections
import math
import re
import warnings

import numpy as np
from pymatgen.core import Lattice
from pymatgen.io.cif import CifBlock, str2float

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.graphs.crystals.bonds import MAX_OCCUPANCY, MAX_SITES, too_many_sites
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.readers.structures import cif_symmetry
from tfcgnn.readers.structures.cif_elements import element_of
from tfcgnn.readers.structures.objects import ATOMIC_NUMBERS, no_cell, sites_of

BLOCK_START = re.compile(r"^[ \t]*(?=data_)", re.MULTILINE | re.IGNORECASE)
_KEYWORD = re.compile(r"^([ \t]*)(loop_)", re.MULTILINE | re.IGNORECASE)
_FORMULA_TERM = re.compile(r"([A-Z][a-z]?)(\d+\.?\d*|\.\d+)?")
_UNKNOWN = ("?", ".", "")
_MAX_LINES = 10 * MAX_SITES  # leaves room for displacement parameters and reflections
_NEAR_A_THIRD = 1e-4  # pymatgen's tolerance, so that a file and its Structure give one graph
_ENOUGH_OF_AN_ELEMENT = 0.9

Tags = dict[str, list[str]]


def read_cif(text: str) -> list[Crystal]:
    if text.count("\n") > _MAX_LINES:
        raise InputError(f"it has more than {_MAX_LINES:,} lines. Split it into smaller files.")
    text = _KEYWORD.sub(r"\1loop_", text)
    blocks = [_tags(block) for block in BLOCK_START.split(text)[1:]]
    with_sites = [tags for tags in blocks if any(tag.startswith("_atom_site_") for tag in tags)]
    if not with_sites:
        raise InputError("it has no data block with atom sites. Check that it is a complete CIF.")
    return [_crystal(tags) for tags in with_sites]


def _tags(block: str) -> Tags:
    """CIF tags ignore letter case, and newer files have a dot after the category."""
    return {
        tag.lower().replace(".", "_").rstrip("_"): values if isinstance(values, list) else [values]
        for tag, values in CifBlock.from_str(block).data.items()
    }


def _number(text: str, what: str) -> float:
    try:
        if text not in _UNKNOWN and math.isfinite(number := str2float(text)):
            return float(number)
    except ValueError:
        pass
    raise InputError(f"{what} is '{text[:40]}', which is not a number. Correct it.")


def _lattice(tags: Tags) -> Lattice:
    names = [f"_cell_length_{axis}" for axis in "abc"]
    names += [f"_cell_angle_{angle}" for angle in ("alpha", "beta", "gamma")]
    if not any(name in tags for name in names):
        raise no_cell()
    if missing := [name for name in names if name not in tags]:
        raise InputError(f"{missing[0]} is missing. Add it.")
    values = [_number(tags[name][0], name) for name in names]
    cosines = np.cos(np.radians(values[3:]))
    if min(values) <= 0 or 1 - cosines @ cosines + 2 * cosines.prod() < 1e-12:
        raise InputError("the cell is flat: it has no volume. Check its lengths and angles.")
    return Lattice.from_parameters(*values)


def _crystal(tags: Tags) -> Crystal:
    if any(tag.startswith(("_cell_modulation", "_cell_wave_vector")) for tag in tags):
        raise InputError("it is a modulated structure. Give a periodic approximant.")
    lattice = _lattice(tags)
    formula = _formula(tags)
    labels, contents, coordinates = _listed_sites(tags, formula)
    thirds = np.round(coordinates * 3) / 3
    snapped = (np.abs(coordinates - thirds) <= _NEAR_A_THIRD) & (thirds % 1 != 0)
    positions, occupants = cif_symmetry.expand(
        np.where(snapped, thirds, coordinates),
        cif_symmetry.operations_of(tags),
        np.array(lattice.abc),
    )
    if len(positions) > MAX_SITES:
        raise too_many_sites(len(positions))
    for sharing in occupants:
        if (total := sum(contents[site][1] for site in sharing)) > MAX_OCCUPANCY:
            names = " and ".join(f"'{labels[site]}'" for site in sharing[:3])
            cause = f"sites {names} overlap, with" if len(sharing) > 1 else f"site {names} has"
            raise InputError(
                f"{cause} a total occupancy of {total:g}. "
                "Remove the surplus, so that no position holds more than 1."
            )
    filled = [[contents[site] for site in sharing] for sharing in occupants]
    _warn_of_missing_atoms(tags, formula, [pair for site in filled for pair in site])
    return Crystal(np.array(lattice.matrix), positions, sites_of(filled))


def _listed_sites(
    tags: Tags, formula: dict[str, float]
) -> tuple[list[str], list[tuple[str, float]], np.ndarray]:
    labels = tags.get("_atom_site_label") or tags.get("_atom_site_type_symbol", [])
    if not labels or any(f"_atom_site_fract_{axis}" not in tags for axis in "xyz"):
        raise InputError("its sites lack labels or fractional coordinates. Export it with both.")
    if len(labels) > MAX_SITES:
        raise too_many_sites(len(labels))
    columns = [
        tags.get(f"_atom_site_{name}", ["?"] * len(labels))
        for name in ("type_symbol", "occupancy", "calc_flag", "fract_x", "fract_y", "fract_z")
    ]
    kept, contents, coordinates, unplaced = [], [], [], []
    for label, symbol, share, flag, *position in zip(labels, *columns, strict=True):
        occupancy = 1.0 if share in _UNKNOWN else _number(share, f"the occupancy of '{label}'")
        if flag == "dum" or all(value in _UNKNOWN for value in position):
            unplaced.append(label)
        elif occupancy != 0:
            is_label = symbol in _UNKNOWN
            element = element_of(label if is_label else symbol, is_label=is_label, formula=formula)
            kept.append(label)
            contents.append((element, occupancy))
            coordinates.append([_number(value, f"a coordinate of '{label}'") for value in position])
    if not kept:
        raise InputError("none of its sites has a position and an occupancy. Check the file.")
    if unplaced:
        _warn(f"it gives no positions for the sites {', '.join(unplaced[:5])}")
    return kept, contents, np.array(coordinates)


def _formula(tags: Tags) -> dict[str, float]:
    amounts: dict[str, float] = collections.defaultdict(float)
    for symbol, amount in _FORMULA_TERM.findall(tags.get("_chemical_formula_sum", [""])[0]):
        if symbol in ATOMIC_NUMBERS:
            amounts[_without_isotope(symbol)] += float(amount or 1)
    return {symbol: amount for symbol, amount in amounts.items() if amount}


def _without_isotope(symbol: str) -> str:
    return "H" if ATOMIC_NUMBERS[symbol] == 1 else symbol


def _warn_of_missing_atoms(
    tags: Tags, formula: dict[str, float], atoms: list[tuple[str, float]]
) -> None:
    if any(
        count not in (*_UNKNOWN, "0") for count in tags.get("_atom_site_attached_hydrogens", [])
    ):
        _warn("it gives no positions for its hydrogen")
        return
    found = dict.fromkeys(formula, 0.0)
    for symbol, occupancy in atoms:
        if (element := _without_isotope(symbol)) in found:
            found[element] += occupancy
    units = {symbol: found[symbol] / amount for symbol, amount in formula.items()}
    # Traces do not set the scale: their amounts are rounded too coarsely.
    scale = max((units[symbol] for symbol in units if formula[symbol] >= 1), default=0)
    if short := [symbol for symbol in units if units[symbol] < _ENOUGH_OF_AN_ELEMENT * scale]:
        names = ", ".join("hydrogen" if symbol == "H" else symbol for symbol in short)
        _warn(f"it gives no positions for some or all of the {names} in its formula")


def _warn(cause: str) -> None:
    warnings.warn(f"{cause}, so those atoms are left out of the graph.", InputWarning, stacklevel=2)
