"""Crystals from VASP's POSCAR, CONTCAR and vasprun.xml."""

import dataclasses
import itertools
import math
import re
from xml.etree import ElementTree

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.bonds import MAX_SITES
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.readers.structures import checks, objects
from tfcgnn.readers.tables.number_text import is_number

_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[+-]?\d{1,3}(?!\S))")
_CUT_SYMBOLS = {"X": "Xe", "r": "Zr"}  # as some versions of VASP write them
_MAX_ELEMENT = 400 * MAX_SITES  # characters of one XML element


def _header(rows: list[list[str]]) -> tuple[list[str], list[int]]:
    """The species and their counts. pymatgen silently drops what the counts do not cover."""
    names: list[str] = []
    counts: list[int] = []
    for index, words in enumerate(rows):  # noqa: B007 (it marks the end of the header)
        if words and all(word.isdecimal() for word in words):
            counts += map(int, words)
        elif counts:
            break
        else:
            names += words
    if not counts:
        raise InputError("it cannot be read as POSCAR: it has no line of atom counts. Add one.")
    objects.check_count(sum(counts))
    if names and len(names) != len(counts):
        raise InputError(
            f"it has {len(names)} species but {len(counts)} counts. Give one for each."
        )
    selective = "".join(rows[index]).lower().startswith("s")
    following = rows[index + 1 + selective + sum(counts) :][:1]
    if following and len(following[0]) >= 3 and all(map(is_number, following[0][:3])):
        raise InputError(f"it has more positions than its {sum(counts)} atoms. Correct the counts.")
    return names, counts


def _species_in_title(title: str, counts: list[int]) -> list[str]:
    """From a title that starts with the elements, such as `Sr Ti O` or `SrTiO3`."""
    words = list(itertools.takewhile(checks.terms_of, title[:1000].lstrip("#! ").split()))
    terms = checks.terms_of(" ".join(words))
    symbols = [symbol for symbol, _ in terms]
    fits = len(terms) == len(counts)
    if fits and not set(words) <= objects.ATOMIC_NUMBERS.keys():  # a formula, or a word like FCC
        amounts = np.array([amount for _, amount in terms])
        fits = np.allclose(amounts * sum(counts), np.array(counts) * amounts.sum())
        fits = fits and (len(words) > 1 or len(set(symbols)) == len(symbols))
    if not fits:
        raise InputError(
            "it has no species line, so its elements are unknown. "
            "Add their symbols on a line above the atom counts."
        )
    objects.warn(
        f"it has no species line, so its elements ({' '.join(symbols[:10])}) are taken from its "
        "title. Check their order."
    )
    return symbols


def read_poscar(text: str) -> list[Crystal]:
    from pymatgen.io.vasp.inputs import Poscar  # it takes longer to load than all the rest

    title, _, body = text.partition("\n")
    # What follows the positions, such as a CHGCAR's grid, can be of any length.
    lines = _FORTRAN_EXPONENT.sub("e", body).split("\n", 2 * MAX_SITES)[: 2 * MAX_SITES]
    rows = [line.split("#")[0].split("!")[0].split() for line in lines]
    _, counts = _header(rows[4:])
    scales = [float(word) for word in itertools.takewhile(is_number, rows[0])]
    if len(scales) != 1 and (len(scales) != 3 or not 0 < min(scales) <= max(scales) < math.inf):
        raise InputError("its second line has neither one scale nor three positive ones. Give one.")
    scale = scales[0] if len(scales) == 1 else 1.0
    # pymatgen loses its place if the title is blank, or if words follow a vector.
    kept = [["title"], [repr(scale)], *(row[:3] for row in rows[1:4]), *rows[4:]]
    poscar = Poscar.from_str("\n".join(map(" ".join, kept)), read_velocities=False)
    crystal = objects.from_structure(poscar.structure)
    if len(scales) == 3:  # of x, y and z, for Cartesian positions as for the cell
        crystal = dataclasses.replace(crystal, lattice=crystal.lattice * scales)
    if not poscar.true_names:
        symbols = np.repeat(_species_in_title(title, counts), counts).tolist()
        crystal = dataclasses.replace(crystal, sites=objects.ordered_sites(symbols))
    return [crystal]


def _last_element(text: str, tag: str) -> ElementTree.Element | None:
    """Parsed by itself, as the file may be cut short and most of it is of no use here."""
    end = text.rfind(f"</{tag}>")
    start = text.rfind(f"<{tag}", 0, max(end, 0))
    if start < 0:
        return None
    if end - start > _MAX_ELEMENT:
        raise InputError(f"its <{tag}> is too long. Give a cell with at most {MAX_SITES:,} sites.")
    return ElementTree.fromstring(f"{text[start:end]}</{tag}>")


def read_vasprun(text: str) -> list[Crystal]:
    """The last structure of the run."""
    atoms, structure = _last_element(text, "atominfo"), _last_element(text, "structure")
    if atoms is None or structure is None:
        raise InputError("it holds no structure. Check that it is a complete vasprun.xml.")

    def vectors(name: str) -> list[list[float]]:
        rows = structure.iterfind(f".//varray[@name='{name}']/v")
        return [[float(word) for word in (row.text or "").split()] for row in rows]

    names = [row.findtext("c", "").strip() for row in atoms.iterfind("*[@name='atoms']/set/rc")]
    sites = objects.ordered_sites(_CUT_SYMBOLS.get(name, name) for name in names)
    if "</modeling>" not in text[-1000:]:
        objects.warn("the run did not finish, so its last whole structure is used.")
    return [objects.crystal_of(vectors("basis"), vectors("positions"), sites, cartesian=False)]
