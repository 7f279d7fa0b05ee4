"""The cell and the sites that a CIF lists, before any symmetry is applied."""

import contextlib
import dataclasses
import math
import re
from typing import Self

import gemmi
import numpy as np
from pymatgen.core import Lattice

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.bonds import CELL_LENGTHS
from tfcgnn.readers.structures.checks import Formula
from tfcgnn.readers.structures.cif_elements import Content, Elements
from tfcgnn.readers.structures.cif_syntax import UNKNOWN, Tags, first
from tfcgnn.readers.structures.objects import check_count, no_cell

_CELL = (
    *(f"_cell_length_{axis}" for axis in "abc"),
    *(f"_cell_angle_{angle}" for angle in ("alpha", "beta", "gamma")),
)
_MULTIPLICITY = ("symmetry_multiplicity", "site_symmetry_multiplicity", "wyckoff_symbol")
_UNKNOWN = frozenset(UNKNOWN)
_NEAR_A_THIRD = 1e-4  # pymatgen's tolerance, so that a file and its Structure give one graph


@dataclasses.dataclass(frozen=True)
class ListedSites:
    labels: list[str]
    contents: list[Content]  # with the occupancy multiplied in
    coordinates: np.ndarray
    multiplicities: list[str]  # as the file gives them, such as `8` or `8a`
    dotted: list[int]  # those with a bare dot for every coordinate: at the origin, or nowhere
    unplaced: list[str]
    imply_hydrogen: bool

    def without_dotted(self) -> Self:
        kept = sorted(set(range(len(self.labels))) - set(self.dotted))
        return type(self)(
            [self.labels[row] for row in kept],
            [self.contents[row] for row in kept],
            self.coordinates[kept],
            [self.multiplicities[row] for row in kept],
            [],
            self.unplaced + [self.labels[row] for row in self.dotted],
            self.imply_hydrogen,
        )


def number(text: str, what: str) -> float:
    """Without its uncertainty, as in 0.25(3). Some files have fractions, such as 1/4."""
    numerator, slash, denominator = text.partition("(")[0].partition("/")
    try:
        value = float(numerator) / float(denominator) if slash else float(numerator)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what[:80]} is '{text[:40]}', which is not a number. Correct it.")
    return value


def _cell(tags: Tags) -> list[float]:
    if not first(tags, *_CELL):
        raise no_cell()
    if missing := [name for name in _CELL if not tags.get(name)]:
        raise InputError(f"{missing[0]} is missing. Add it.")
    return [number(tags[name][0], name) for name in _CELL]


def lattice_of(tags: Tags) -> np.ndarray:
    values = _cell(tags)
    cosines = [math.cos(math.radians(angle)) for angle in values[3:]]
    volume = 1 - sum(cosine**2 for cosine in cosines) + 2 * math.prod(cosines)
    if min(values) <= 0 or min(values[:3]) < CELL_LENGTHS[0] or volume < 1e-12:
        raise InputError("the cell is flat: it has no volume. Check its lengths and angles.")
    if max(values[:3]) > CELL_LENGTHS[1]:
        raise InputError(f"the cell is {max(values[:3]):g} angstrom long. Check its units.")
    return np.array(Lattice.from_parameters(*values).matrix)


def coordinate_tags(tags: Tags) -> list[str]:
    """Those of the fractional coordinates, else of the Cartesian ones; none if no site has any."""
    for kind in ("fract", "cartn"):
        names = [f"_atom_site_{kind}_{axis}" for axis in "xyz"]
        if any(value not in ("?", "") for name in names for value in tags.get(name, [])):
            return names
    return []


def _fractional(cartesian: np.ndarray, tags: Tags) -> np.ndarray:
    """By the file's own matrix or, without one, with a along x and b in the xy plane."""
    for kind in ("fract", "cartn"):
        pattern = re.compile(rf"_atom_sites_{kind}_tran\w*?_(matrix|vector)[\d\[\]_]+")
        given = sorted(tag for tag in tags if pattern.fullmatch(tag) and first(tags, tag))
        if values := [number(tags[tag][0], tag) for tag in given]:
            matrix, shift = np.reshape(values[:9], (3, 3)), np.array(values[9:] or [0.0] * 3)
            if kind == "fract":
                return np.asarray(cartesian @ matrix.T + shift)
            return np.asarray((cartesian - shift) @ np.linalg.inv(matrix).T)
    cell = _cell(tags)
    if first(tags, "_atom_sites_cartn_transform_axes") and set(cell[3:]) != {90}:
        raise InputError(
            "it describes its Cartesian axes only in words. Export it with fractional coordinates."
        )
    return np.asarray(cartesian @ np.array(gemmi.UnitCell(*cell).frac.mat.tolist()).T)


def _coordinates(positions: list[tuple[str, ...]], labels: list[str]) -> np.ndarray:
    with contextlib.suppress(ValueError):  # computed structures have nothing but plain numbers
        if np.isfinite(plain := np.array(positions, float)).all():
            return plain
    return np.array(
        [
            [
                0.0 if text == "." else number(text, f"a coordinate of '{label}'")
                for text in position
            ]
            for label, position in zip(labels, positions, strict=True)
        ]
    )


def listed_sites(tags: Tags, formula: Formula) -> ListedSites:
    axes = coordinate_tags(tags)
    labels = tags.get("_atom_site_label") or tags.get("_atom_site_type_symbol", [])
    if not labels or not axes or any(name not in tags for name in axes):
        raise InputError("its sites lack labels or coordinates. Export it with both.")
    check_count(len(labels))

    def column(*names: str) -> list[str]:
        found = (tags[tag] for name in names if (tag := f"_atom_site_{name}") in tags)
        return next(found, ["?"] * len(labels))

    columns = [column("type_symbol"), column("occupancy"), column("calc_flag")]
    columns += [tags[name] for name in axes]
    if any(len(values) != len(labels) for values in columns):
        raise InputError("its sites are spread over loops of different lengths. Put them in one.")
    elements = Elements(formula, labels)
    occupancy_of = dict.fromkeys(UNKNOWN, 1.0)
    rows: list[int] = []
    contents, positions, dotted, unplaced = [], [], [], []
    for row, (label, symbol, share, flag, position) in enumerate(
        zip(labels, *columns[:3], zip(*columns[3:], strict=True), strict=True)
    ):
        if (occupancy := occupancy_of.get(share)) is None:
            occupancy = occupancy_of[share] = number(share, f"the occupancy of '{label}'")
        is_dotted = position == (".", ".", ".") and not (label in UNKNOWN and symbol in UNKNOWN)
        if flag == "dum" or (not is_dotted and _UNKNOWN.issuperset(position)):
            unplaced.append(label)
        elif occupancy != 0:
            is_label = symbol in UNKNOWN
            content = elements.content(label if is_label else symbol, is_label=is_label)
            if is_dotted:
                dotted.append(len(rows))
            if occupancy != 1:
                content = tuple((element, part * occupancy) for element, part in content)
            rows.append(row)
            contents.append(content)
            positions.append(position)
    if not rows:
        raise InputError("none of its sites has a position and an occupancy. Check the file.")

    labels = [labels[row] for row in rows]
    fractions = _coordinates(positions, labels)
    if "cartn" in axes[0]:
        fractions = _fractional(fractions, tags)
    thirds = np.round(fractions * 3) / 3
    snapped = (np.abs(fractions - thirds) <= _NEAR_A_THIRD) & (thirds % 1 != 0)
    multiplicities = dict(enumerate(column(*_MULTIPLICITY)))
    attached = set(column("attached_hydrogens")) - {*UNKNOWN, "0"}
    return ListedSites(
        labels,
        contents,
        np.where(snapped, thirds, fractions),
        [multiplicities.get(row, "?") for row in rows],
        dotted,
        unplaced,
        elements.imply_hydrogen or bool(attached),
    )
