"""Crystals from the input and the output of Quantum ESPRESSO's pw.x.

ASE's reader refuses every `ibrav` but 0, and so most inputs that people write by hand.
"""

import ast
import itertools
import math
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.constants import angstrom, physical_constants

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.bonds import MAX_SITES
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.readers.structures import objects

BOHR = physical_constants["Bohr radius"][0] / angstrom
SYSTEM = re.compile(r"^[ \t]*+&system\b", re.MULTILINE | re.IGNORECASE)
_NAMELIST = re.compile(r"""(?:'[^'\n]*+'|"[^"\n]*+"|[^/&])*+""")
_SETTING = re.compile(r"\b(\w++(?:\s*+\(\s*+\d++\s*+\))?)\s*+=\s*+([^\s,]+)")
_LONGEST_NUMBER = 100
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class _Card(NamedTuple):
    option: str
    rows: list[list[str]]


def _value(node: Any) -> float:
    if isinstance(node, ast.Constant):
        return float(str(node.value))
    operands = [node.operand] if isinstance(node, ast.UnaryOp) else [node.left, node.right]
    return _OPERATORS[type(node.op)](*map(_value, operands))


def _number(word: str) -> float:
    """Fortran's, or arithmetic such as 1/3."""
    text = word.lower().replace("d", "e")
    try:
        if len(text) > _LONGEST_NUMBER or not set(text) & set("/*^()+-"):
            return float(text)
        return _value(
            ast.parse(re.sub(r"(?<![\d.])0+(?=\d)", "", text).replace("^", "**"), mode="eval").body
        )
    except (ValueError, SyntaxError, ArithmeticError, AttributeError, KeyError):
        raise InputError(f"'{word[:40]}' is not a number. Correct it.") from None


def _card(text: str, name: str, width: int) -> _Card | None:
    """The last card of that name: its option, and the rows of `width` words that follow."""
    headers = re.findall(rf"(?im)^[ \t]*+({name}\b.*)", text)
    if not headers:
        return None
    lines = text[text.rindex(headers[-1]) :].split("\n", 2 * MAX_SITES)[1 : 2 * MAX_SITES]
    rows = (words for line in lines if (words := line.split("#")[0].replace(",", " ").split()))
    whole = itertools.takewhile(
        lambda words: len(words) >= width and re.match(r"[-+(]*\.?\d", words[1]), rows
    )
    return _Card(headers[-1][len(name) :].lower(), list(whole))


def _vectors(rows: list[list[str]]) -> np.ndarray:
    return np.array([[_number(word) for word in row[:3]] for row in rows]).reshape(-1, 3)


def _unit(option: str, alat: float | None) -> float:
    if "angstrom" in option:
        return 1.0
    if "bohr" in option:
        return BOHR
    if "=" in option:
        return _number(option.partition("=")[2].strip(" )")) * BOHR
    if alat is None:
        raise InputError("it has lengths in alat, but no celldm(1) or A. Name their unit.")
    return alat


def _listed_cell(card: _Card | None, alat: float | None) -> np.ndarray:
    if card is None or len(card.rows) < 3:
        raise InputError("it lacks the three vectors of CELL_PARAMETERS. Add them.")
    is_bohr = alat is None and not re.search("[a-z]", card.option)
    return _vectors(card.rows[:3]) * (BOHR if is_bohr else _unit(card.option, alat))


def _bravais_cell(ibrav: int, b: float, c: float, cosines: list[float]) -> np.ndarray:
    """pw.x's vectors in units of a. `cosines` are celldm(4) to celldm(6)."""
    if ibrav in (5, -5):
        cos = cosines[0]
        x, y, z = map(math.sqrt, ((1 - cos) / 2, (1 - cos) / 6, (1 + 2 * cos) / 3))
        if ibrav == 5:
            return np.array([[x, -y, z], [0, 2 * y, z], [-x, -y, z]])
        return np.asarray(z + math.sqrt(2) * y * (1 - 3 * np.eye(3))) / math.sqrt(3)
    centrings = {
        (1, 4, 6, 8, 12, -12, 14): [[2, 0, 0], [0, 2, 0], [0, 0, 2]],
        (2,): [[-1, 0, 1], [0, 1, 1], [-1, 1, 0]],
        (3, 11): [[1, 1, 1], [-1, 1, 1], [-1, -1, 1]],
        (-3,): [[-1, 1, 1], [1, -1, 1], [1, 1, -1]],
        (7,): [[1, -1, 1], [1, 1, 1], [-1, -1, 1]],
        (9,): [[1, 1, 0], [-1, 1, 0], [0, 0, 2]],
        (-9,): [[1, -1, 0], [1, 1, 0], [0, 0, 2]],
        (91,): [[2, 0, 0], [0, 1, -1], [0, 1, 1]],
        (10,): [[1, 0, 1], [1, 1, 0], [0, 1, 1]],
        (13,): [[1, 0, -1], [0, 2, 0], [1, 0, 1]],
        (-13,): [[1, 1, 0], [-1, 1, 0], [0, 0, 2]],
    }
    halves = next((rows for kinds, rows in centrings.items() if ibrav in kinds), None)
    if halves is None:
        raise InputError(f"ibrav = {ibrav} is no lattice of pw.x. Correct it.")
    b, c = (b if abs(ibrav) > 7 else 1.0), (c if abs(ibrav) > 3 else 1.0)
    if not (b > 0 and c > 0):
        raise InputError(f"ibrav = {ibrav} needs more of celldm, or of B and C. Add them.")
    bc, ac, ab = cosines if ibrav == 14 else (0.0, 0.0, 0.0)
    ab = {4: -0.5, 12: cosines[0], 13: cosines[0]}.get(ibrav, ab)
    ac = cosines[1] if ibrav in (-12, -13) else ac
    # The rows of this factor are unit vectors with the first along x and the second in xy.
    directions = np.linalg.cholesky([[1, ab, ac], [ab, 1, bc], [ac, bc, 1]])
    return np.asarray(np.array(halves) / 2 @ (directions * [[1.0], [b], [c]]))


def _element(label: str, potential: str) -> str:
    """A label is a symbol and anything after it. Its pseudopotential settles one such as `Co`."""
    named = match[0].title() if (match := re.match(r"[A-Za-z]{1,2}(?![A-Za-z])", potential)) else ""
    readings = [s for s in (label[:2].title(), label[:1].upper()) if s in objects.ATOMIC_NUMBERS]
    if named in objects.ATOMIC_NUMBERS and (named in readings or not readings):
        return named
    return next(iter(readings), label[:20])


def _crystal(
    cell: np.ndarray, alat: float, card: _Card, count: int, potentials: dict[str, str]
) -> Crystal:
    objects.check_count(count)
    if len(card.rows) != count:
        raise InputError(f"it has {len(card.rows)} positions for {count} atoms. Make them agree.")
    sites = objects.ordered_sites(_element(row[0], potentials.get(row[0], "")) for row in card.rows)
    coordinates = _vectors([row[1:] for row in card.rows])
    if "crystal" in card.option:
        return objects.crystal_of(cell, coordinates, sites, cartesian=False)
    return objects.crystal_of(cell, coordinates * _unit(card.option, alat), sites, cartesian=True)


def read_input(text: str) -> list[Crystal]:
    text = re.sub(r"!.*", "", text)
    start = SYSTEM.search(text)
    positions = _card(text, "ATOMIC_POSITIONS", 4)
    if not start or not positions:
        raise objects.NotAStructureError("it lacks &SYSTEM or ATOMIC_POSITIONS. Give a pw.x input.")
    namelist = match[0] if (match := _NAMELIST.match(text, start.end())) else ""
    given = {"".join(key.lower().split()): value for key, value in _SETTING.findall(namelist)}

    def setting(name: str) -> float:
        return _number(given.get(name, "0"))

    if "crystal_sg" in positions.option or setting("space_group"):
        raise InputError("it lists its atoms by space group. Give the run's output instead.")
    if missing := [name for name in ("ibrav", "nat") if name not in given]:
        raise InputError(f"&SYSTEM lacks {missing[0]}. Add it.")
    ibrav = int(setting("ibrav"))
    if a := setting("a"):
        names = ("cosbc", "cosac", "cosab") if ibrav == 14 else ("cosab", "cosac", "cosbc")
        shape = [setting("b") / a, setting("c") / a, *map(setting, names)]
    else:
        a, *shape = (setting(f"celldm({index})") for index in range(1, 7))
        a *= BOHR
    if ibrav == 0:
        cell = _listed_cell(_card(text, "CELL_PARAMETERS", 3), a or None)
    else:
        cell = _unit("alat", a or None) * _bravais_cell(ibrav, shape[0], shape[1], shape[2:])
    species = _card(text, "ATOMIC_SPECIES", 3)
    potentials = {row[0]: row[2] for row in species.rows} if species else {}
    alat = a or math.hypot(*cell[0])
    return [_crystal(cell, alat, positions, int(setting("nat")), potentials)]


def read_output(text: str) -> list[Crystal]:
    """The last structure of the last run."""
    _, program, text = text.rpartition("Program PWSCF")
    if not program:
        raise objects.NotAStructureError("it is not the output of pw.x. Give one that is.")
    size = re.search(r"number of atoms/cell *+= *+(\d{1,9})\b", text)
    scale = re.search(r"celldm\(1\)= *+([\d.]+)", text)
    axes = re.findall(r"\ba\([123]\) = \(([^()\n]*)\)", text)[:3]
    if not size or not scale or len(axes) < 3:
        raise InputError("it ends before the structure. Give the run's input instead.")
    count, alat = int(size[1]), _number(scale[1]) * BOHR

    def words(numbers: str) -> list[str]:
        return numbers.replace("-", " -").split()  # they touch where they fill their columns

    new_cell, positions = _card(text, "CELL_PARAMETERS", 3), _card(text, "ATOMIC_POSITIONS", 4)
    cell = _listed_cell(new_cell or _Card("alat", list(map(words, axes))), alat)
    if positions is None:
        atoms = re.findall(r"(?<!\S)(\S++) ++tau\( *+\d++\) = \(([^()\n]*)\)", text)
        positions = _Card("alat", [[label, *words(numbers)] for label, numbers in atoms[:count]])
    elif "End final coordinates" not in text and "JOB DONE" not in text:
        objects.warn("the run did not finish, so its last whole structure is used.")
    table = r"(?m)^ ++(\S++) ++[\d.]++ ++[\d.]++ ++([A-Za-z]{1,2}) *+\( *+1\.00\)"
    return [_crystal(cell, alat, positions, count, dict(re.findall(table, text)))]
