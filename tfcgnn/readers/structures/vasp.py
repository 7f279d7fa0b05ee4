"""Crystals from VASP's POSCAR, CONTCAR and vasprun.xml."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.bonds import MAX_SITES
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.readers.structures import checks, objects
from tfcgnn.readers.tables.number_text import is_number

_FORTRAN_EXPONENT = re.compile(r"[dD](?<=[\d.].)(?=[+-]?\d{1,3}(?!\S))")
_TOUCHING = re.compile(r"(?<=\d)-")  # numbers that fill their columns
_POTENTIAL = re.compile(r"[_/,].*|\d*[+-]$")  # after a symbol, as in Fe_pv/5f3c or Fe2+
_CUT_SYMBOLS = {"X": "Xe", "r": "Zr"}  # as some versions of VASP write them
_MAX_ELEMENT = 400 * MAX_SITES  # characters of one XML element

Rows = list[list[str]]


def _header(rows: Rows) -> tuple[list[str], list[int], Rows]:
    """The species and their counts, either of which can fill several lines; and the rest."""
    names: list[str] = []
    counts: list[int] = []
    for index, words in enumerate(rows):
        if words and all(word.isdecimal() for word in words):
            counts += map(int, words)
        elif not counts:
            names += words
        elif names and len(names) != len(counts):
            raise InputError(
                f"it has {len(names)} species but {len(counts)} counts. Give one for each."
            )
        else:
            objects.check_count(sum(counts))
            return names, counts, rows[index:]
    raise InputError("it cannot be read as POSCAR: it has no atom counts or positions. Add them.")


def _positions(rows: Rows, count: int) -> np.ndarray:
    def numbers(words: list[str]) -> list[str]:
        return words[:3] if len(words) >= 3 else _TOUCHING.sub(" -", " ".join(words)).split()

    given = [numbers(words) for words in rows[:count]]
    if len(given) < count or any(len(words) != 3 for words in given):
        raise InputError(
            f"it cannot be read as POSCAR: it lacks positions for its {count} atoms. "
            "Check that it is complete, and correct the counts."
        )
    if any(len(words) >= 3 and all(map(is_number, words[:3])) for words in rows[count:][:1]):
        raise InputError(f"it has more positions than its {count} atoms. Correct the counts.")
    return np.array([[float(word) for word in words] for words in given]).reshape(count, 3)


def _scales(words: list[str], vectors: np.ndarray) -> list[float]:
    """One for all, or those of x, y and z. A negative one is the cell's volume."""
    scales = [float(word) for word in itertools.takewhile(is_number, words)]
    if len(scales) == 1 and scales[0] < 0:
        return [(-scales[0] / abs(np.linalg.det(vectors))) ** (1 / 3)]
    if len(scales) not in (1, 3) or min(scales) <= 0:
        raise InputError("its second line has neither one scale nor three positive ones. Give one.")
    return scales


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
    """pymatgen's reader makes up missing species, and drops what the counts do not cover."""
    title, _, body = text.partition("\n")
    lines = _FORTRAN_EXPONENT.sub("e", body).split("\n", 2 * MAX_SITES)[: 2 * MAX_SITES]
    rows = [line.partition("#")[0].partition("!")[0].split() for line in lines]
    names, counts, rest = _header(rows[4:])
    vectors = np.array([[float(word) for word in words[:3]] for words in rows[1:4]]).reshape(3, 3)
    scales = _scales(rows[0], vectors)
    is_selective = "".join(rest[0]).lower().startswith("s")
    mode, *rest = rest[is_selective:]
    is_cartesian = "".join(mode).lower().startswith(("c", "k"))
    positions = _positions(rest, sum(counts)) * (scales if is_cartesian else 1)

    symbols = ["".join(words[6 if is_selective else 3 :][:1]) for words in rest[: len(positions)]]
    if names or "T" in symbols or not objects.ATOMIC_NUMBERS.keys() >= set(symbols):
        names = [_POTENTIAL.sub("", name) for name in names] or _species_in_title(title, counts)
        symbols = [name for name, count in zip(names, counts, strict=True) for _ in range(count)]
    sites = objects.ordered_sites(symbols)
    return [objects.crystal_of(vectors * scales, positions, sites, cartesian=is_cartesian)]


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
