"""Crystals from LAMMPS data files.

ASE's reader takes the nearest element to any mass, and hydrogen for type 1 if there are no masses.
"""

import collections
import re

import gemmi
import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.bonds import MAX_SITES
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.readers.structures import objects

_ATOM_COUNT = re.compile(r"^[ \t]*+(\d{1,18})[ \t]++atoms\b", re.MULTILINE)
# The title of a section stands alone on its line, or with a comment.
_SECTION = re.compile(r"^[ \t]*+([A-Z][A-Za-z]++(?:13)?(?: [A-Za-z]++)*+)[ \t]*+(?:#(.*))?$", re.M)
_BOX = re.compile(r"^([-+\d.eE \t]++)([xyz]lo|xy|[abc]vec)\b", re.MULTILINE)
# For each atom style: the columns of the type and of x, and how many there are without image flags.
_STYLES = {
    "atomic": (1, 2, 5),
    "charge": (1, 3, 6),
    **dict.fromkeys(("molecular", "bond", "angle"), (2, 3, 6)),
    "full": (2, 4, 7),
}
# Polonium weighs what bismuth does, and the elements after americium have no one mass.
_MASSES = {objects.SYMBOLS[z]: gemmi.Element(z).weight for z in range(1, 96) if z != 84}
_MASSES |= {"D": 2.014}
_MASS_TOLERANCE = 1e-3  # relative: it covers older tables, but tells CH2 from nitrogen

Rows = list[list[str]]


def _rows(section: str) -> list[tuple[list[str], str]]:
    """The words and the comment of each line."""
    lines = (line.partition("#") for line in section.split("\n", 2 * MAX_SITES)[: 2 * MAX_SITES])
    return [(values.split(), comment.strip()) for values, _, comment in lines if values.strip()]


def _cell(header: str) -> np.ndarray:
    box = {name: [float(word) for word in values.split()] for values, name in _BOX.findall(header)}
    if "avec" in box:
        return np.array([box[f"{axis}vec"] for axis in "abc"])
    if not box.keys() >= {"xlo", "ylo", "zlo"}:
        raise objects.no_cell()
    x, y, z = (high - low for low, high in (box[f"{axis}lo"] for axis in "xyz"))
    xy, xz, yz = box.get("xy", [0.0] * 3)
    return np.array([[x, 0, 0], [xy, y, 0], [xz, yz, z]])


def _element(kind: str, mass: float | None, name: str) -> str:
    """By the mass, as far as its digits go. A name such as `Ca` may be a force field's carbon."""
    fitting = []
    if mass is not None:
        rounding = 0.6 * 10.0 ** -len(f"{mass:f}".rstrip("0").partition(".")[2])
        tolerance = max(rounding, _MASS_TOLERANCE * mass)
        fitting = [symbol for symbol, known in _MASSES.items() if abs(known - mass) <= tolerance]
    if name in objects.ATOMIC_NUMBERS and (name in fitting or not fitting or mass == 1):
        return name
    if len(fitting) == 1:
        return fitting[0]
    cause = "has no mass" if mass is None else f"has the mass {mass:g}, which fits no one element"
    raise InputError(
        f"atom type {kind[:20]} {cause}. Name its element under Masses, as in '1 28.085 # Si'."
    )


def _columns(style: str, atoms: Rows, kinds: set[str]) -> tuple[int, int]:
    """Those of the type and of x. Without a style, only one reading may fit."""
    if style and style not in _STYLES:
        raise InputError(f"the atom style '{style[:20]}' is not read. Write it as atomic or full.")
    widths = {len(row) for row in atoms}
    fitting = {
        tuple(row[kind] for row in atoms): (kind, x)
        for kind, x, width in ([_STYLES[style]] if style else _STYLES.values())
        if widths <= {width, width + 3} and all(row[kind] in kinds for row in atoms)
    }
    if len(fitting) != 1:
        raise InputError(
            "its Atoms do not fit one atom style and the types under Masses. "
            "Check them, and name the style, as in 'Atoms # charge'."
        )
    return next(iter(fitting.values()))


def read_data(text: str) -> list[Crystal]:
    header, *parts = _SECTION.split(text.partition("\n")[2])
    sections = collections.defaultdict(str, zip(parts[::3], parts[2::3], strict=True))
    if not (count := _ATOM_COUNT.search(header)):
        raise objects.NotAStructureError("it has no count of atoms. Give a LAMMPS data file.")
    objects.check_count(int(count[1]))
    atoms = sorted((row for row, _ in _rows(sections["Atoms"])), key=lambda row: int(row[0]))
    if not atoms or len(atoms) != int(count[1]):
        raise InputError(f"it has {len(atoms)} positions for {count[1]} atoms. Make them agree.")

    labels = {row[0]: row[1] for row, _ in _rows(sections["Atom Type Labels"])}
    masses = {
        labels.get(row[0], row[0]): (float(row[1]), note) for row, note in _rows(sections["Masses"])
    }
    if not labels and all(mass == 1 and not note for mass, note in masses.values()):
        raise InputError(
            "it has no real masses, so its elements are unknown. "
            "Name them under Masses, as in '1 28.085 # Si'."
        )
    comment = parts[3 * parts[::3].index("Atoms") + 1] or ""
    style = re.split(r"[/\s]", comment.strip())[0]
    kind, x = _columns(style, atoms, {*masses, *labels, *labels.values()})
    elements = {}
    for used in dict.fromkeys(row[kind] for row in atoms):
        label = labels.get(used, used)
        mass, note = masses.get(label, (None, ""))
        name = label if label in objects.ATOMIC_NUMBERS else "".join(note.split()[:1])
        elements[used] = _element(used, mass, name)
    sites = objects.ordered_sites(elements[row[kind]] for row in atoms)
    positions = [[float(word) for word in row[x : x + 3]] for row in atoms]
    return [objects.crystal_of(_cell(header), positions, sites, cartesian=True)]
