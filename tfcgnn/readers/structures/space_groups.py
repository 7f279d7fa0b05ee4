"""The settings that a CIF's space group may be in, by its symbols, its number and its cell."""

import functools
import re
from typing import NamedTuple

import gemmi
import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.readers.structures.cif_syntax import Tags, first

_HALL = ("_space_group_name_hall", "_symmetry_space_group_name_hall")
_NAME = (
    *("_symmetry_space_group_name_h-m", "_symmetry_space_group_name_h_m"),
    *("_space_group_name_h-m_alt", "_space_group_name_h-m_full", "_space_group_name_h-m"),
    "_space_group_name_h-m_ref",
)
_NUMBER = ("_space_group_it_number", "_symmetry_int_tables_number")
_CODE = "_space_group_it_coordinate_system_code"
# The origin or the axes, after a symbol: `:2`, `O2`, `(origin choice 2)`, and ICSD's S, Z, H and R.
_CHOICE = re.compile(r"(?<=..)(?::|:?o|[(,{]?origin(?:choice)?)([12])[)}]?$|(?<=..):?([szhr])$")
_CHOICES = {"s": "1", "z": "2", "h": "H", "r": "R"}
# A change of basis that divides an axis makes gemmi try every one of its translations.
_DIVIDED_AXIS = re.compile(r"\(.*([a-z]\s*/\s*(?![23]\b)|[/.]\s*\d+\s*\*?\s*[a-z])", re.IGNORECASE)
_LONGEST_SYMBOL = 80
# How far an operation may change the products of the cell's vectors, as a share of their size.
_EXACT_FIT, LOOSE_FIT = 5e-4, 0.04


class Setting(NamedTuple):
    name: str
    operations: np.ndarray  # affine matrices


def misfit(operations: np.ndarray, lattice: np.ndarray) -> float:
    """Zero if the cell has the symmetry of the operations."""
    metric, rotations = lattice @ lattice.T, operations[:, :3, :3]
    lengths = np.sqrt(metric.diagonal())
    changes = rotations.transpose(0, 2, 1) @ metric @ rotations - metric
    return float(np.abs(changes / lengths / lengths[:, None]).max())


@functools.lru_cache(1024)
def _operations(hall: str) -> np.ndarray | None:
    if len(hall) > _LONGEST_SYMBOL or _DIVIDED_AXIS.search(hall):
        return None
    try:
        return np.array([step.float_seitz() for step in gemmi.symops_from_hall(hall)])
    except (RuntimeError, ValueError):
        return None


def _plain(symbol: str) -> str:
    """Without spaces, subscript marks, a number in brackets or the axes that full symbols add."""
    symbol = re.sub(r"(?<=\d)\((\d)\)", r"\1", symbol.lower())
    symbol = re.sub(r"[\s_~]|\((no\.?|#)? ?\d+\)$", "", symbol)
    if symbol.count("/") > 1 or re.search(r"3.*2/|/.*3", symbol):
        symbol = re.sub(r"(?<!4)21?/|4[123]?/(?=.*3)", "", symbol)
    return symbol


@functools.lru_cache(1024)
def _named(symbol: str) -> tuple[list[gemmi.SpaceGroup], str]:
    """The tabulated settings that a symbol can mean, the usual first; and the choice it names."""
    symbol, choice = _plain(symbol[:_LONGEST_SYMBOL]), ""
    if match := _CHOICE.search(symbol):
        symbol, choice = symbol[: match.start()], match[1] or _CHOICES[match[2]]
    usual = gemmi.find_spacegroup_by_name(symbol) if symbol[:1].isalpha() else None
    groups = [
        group
        for group in gemmi.spacegroup_table()
        if (usual and group.hm == usual.hm)
        # A short monoclinic symbol leaves the unique axis open.
        or (3 <= group.number <= 15 and re.sub(r" 1\b| ", "", group.hm).lower() == symbol)
    ]
    return groups, choice


def _numbered(number: str, axes: str, lattice: np.ndarray) -> list[gemmi.SpaceGroup]:
    groups = [group for group in gemmi.spacegroup_table() if str(group.number) == number]
    if axes and axes != "abc":
        return [group for group in groups if group.qualifier == axes]
    standard = [group for group in groups if group.hm == groups[0].hm]
    if groups and groups[0].number <= 15 and not _fitting(_settings(standard), lattice):
        return groups
    return standard


def _settings(groups: list[gemmi.SpaceGroup]) -> list[Setting]:
    by_hall = {group.hall: group.xhm() for group in groups}
    return [Setting(name, np.asarray(_operations(hall))) for hall, name in by_hall.items()]


def _fitting(settings: list[Setting], lattice: np.ndarray) -> list[Setting]:
    misfits = [misfit(setting.operations, lattice) for setting in settings]
    limit = min(min(misfits, default=0) + _EXACT_FIT, LOOSE_FIT)
    return [setting for setting, off in zip(settings, misfits, strict=True) if off <= limit]


def _refusal(cause: str) -> InputError:
    return InputError(
        f"it lists no symmetry operations, and {cause}. Export it with the operations, or in P1."
    )


def is_left_blank(tags: Tags) -> bool:
    """Whether the file speaks of symmetry but names no group, as one that is in P1 would."""
    speaks = any(tag.startswith(("_symmetry", "_space_group")) for tag in tags)
    return speaks and not first(tags, *_HALL, *_NAME, *_NUMBER)


def settings_of(tags: Tags, lattice: np.ndarray) -> list[Setting]:
    """Several where the file leaves the choice open. One that names no group is in P1."""
    hall, name, number = first(tags, *_HALL), first(tags, *_NAME), first(tags, *_NUMBER)
    code = (first(tags, _CODE) or "").lower()
    choice = code[:1] if code[:1] in ("1", "2") else _CHOICES.get(code, "")
    if name and not name.isdecimal():  # a number cannot stand in for it, as it has no setting
        groups, in_name = _named(name)
        groups = [group for group in groups if in_name in ("", group.ext)]
    else:
        axes = "" if code in _CHOICES else code.lstrip("12")
        groups = _numbered(name or number or ("" if hall else "1"), axes, lattice)
    groups = [group for group in groups if group.ext == choice] or groups
    tabulated = _fitting(_settings(groups), lattice)
    if tabulated and (usual := tabulated[0].name.split(":")[0]) == groups[0].hm:
        # Where the cell's angles are all right ones, a monoclinic symbol means the usual axis.
        tabulated = [one for one in tabulated if one.name.split(":")[0] == usual]

    operations = _operations(hall) if hall else None
    if hall and operations is not None and misfit(operations, lattice) <= LOOSE_FIT:
        known = gemmi.find_spacegroup_by_ops(gemmi.symops_from_hall(hall))
        if known and name and known.hall not in {group.hall for group in groups}:
            return [Setting(known.xhm(), operations), *tabulated]  # the two symbols disagree
        return [Setting(hall, operations)]
    given = (name or hall or number or "")[:40]
    if not tabulated and (groups or operations is not None):
        raise _refusal(f"its cell does not have the shape of its space group '{given}'")
    if not tabulated or (hall and not name and operations is None):
        raise _refusal(f"its space group '{given}' is not known")
    return tabulated
