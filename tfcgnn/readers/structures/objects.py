"""Crystals from pymatgen's and ASE's objects. Oxidation states, spins and isotopes are dropped."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pymatgen.core import Element, IMolecule, IStructure

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.graphs.crystals.bonds import MAX_SITES, too_many_sites
from tfcgnn.graphs.crystals.crystal import Crystal, Sites
from tfcgnn.graphs.crystals.elements import HEAVIEST

SYMBOLS = {number: Element.from_Z(number).symbol for number in range(1, HEAVIEST + 1)}
ATOMIC_NUMBERS = {symbol: number for number, symbol in SYMBOLS.items()} | {"D": 1, "T": 1}
_BEYOND_WORDS = 10**15


class NotAStructureError(InputError):
    """A file that only shares its extension with a structure format, such as `split.json`."""


def check_count(count: int) -> None:
    """Of the sites that a file claims, before anything sets out to read them."""
    if count > _BEYOND_WORDS:
        raise InputError(f"it claims far more than {MAX_SITES:,} sites. Correct the count.")
    if count > MAX_SITES:
        raise too_many_sites(count)


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def left_out(cause: str) -> str:
    return f"{cause}, so those atoms are left out of the graph."


def no_cell() -> InputError:
    return InputError(
        "it is a molecule without a periodic cell. Give it three lattice vectors: "
        "only crystals have a crystal graph."
    )


def sites_of(contents: Iterable[Iterable[tuple[str, float]]]) -> Sites:
    """From each site's pairs of an element's symbol and its occupancy."""
    counts: list[int] = []
    numbers: list[int] = []
    occupancies: list[float] = []
    for site, content in enumerate(contents):
        shares: dict[int, float] = {}
        for symbol, occupancy in content:
            if (number := ATOMIC_NUMBERS.get(symbol)) is None:
                raise InputError(
                    f"site {site} holds '{str(symbol)[:40]}', which is not an element. Name one."
                )
            if not occupancy >= 0:
                raise InputError(
                    f"site {site} has the occupancy {occupancy:g}. Give one from 0 to 1."
                )
            shares[number] = shares.get(number, 0) + occupancy
        counts.append(len(shares))
        numbers += shares.keys()
        occupancies += shares.values()
    return Sites(np.array(counts, np.int32), np.array(numbers, np.int32), np.array(occupancies))


def ordered_sites(symbols: Iterable[str]) -> Sites:
    symbols = list(symbols)
    if not ATOMIC_NUMBERS.keys() >= set(symbols):
        return sites_of([(symbol, 1.0)] for symbol in symbols)  # which names the site at fault
    return Sites.ordered(np.fromiter(map(ATOMIC_NUMBERS.get, symbols), np.int32, len(symbols)))


def from_structure(structure: IStructure | IMolecule) -> Crystal:
    if isinstance(structure, IMolecule):
        raise no_cell()
    contents = [site.species for site in structure.sites]
    symbols = [kind.symbol for own in contents for kind in own]
    if len(symbols) == len(contents) and all(own.num_atoms == 1 for own in contents):
        sites = ordered_sites(symbols)  # as `items` is slow
    else:
        sites = sites_of([(kind.symbol, share) for kind, share in own.items()] for own in contents)
    return Crystal(np.array(structure.lattice.matrix), structure.frac_coords.reshape(-1, 3), sites)


def from_atoms(atoms: Any) -> Crystal:
    kinds = atoms.arrays.get("spacegroup_kinds")
    sites = ase_sites(atoms.numbers, atoms.info.get("occupancy"), kinds)
    return crystal_of(np.asarray(atoms.cell), atoms.positions, sites, cartesian=True)


def ase_sites(numbers: Any, occupancy: Any, kinds: Any) -> Sites:
    if not isinstance(occupancy, Mapping):
        return ordered_sites([SYMBOLS.get(number, "X") for number in np.asarray(numbers).tolist()])
    shares = {str(kind): share for kind, share in occupancy.items()}  # how ASE keeps disorder
    kinds = range(len(numbers)) if kinds is None else kinds
    return sites_of(shares[str(kind)].items() for kind in kinds)


def _floats(rows: Any) -> np.ndarray:
    """Parquet gives a matrix as an array of arrays."""
    is_nested = isinstance(rows, np.ndarray) and rows.dtype == object
    return np.array(list(rows) if is_nested else rows, float)


def rows_of(coordinates: Any, count: int) -> np.ndarray:
    rows = _floats(coordinates)
    if rows.shape != (count, 3) and (count or rows.size):
        raise InputError(
            f"it has {count} sites but not as many positions. Give three numbers each."
        )
    return rows.reshape(count, 3)


def crystal_of(cell: Any, coordinates: Any, sites: Sites, *, cartesian: bool) -> Crystal:
    if cell is None or not (lattice := _floats(cell).reshape(3, 3)).any():
        raise no_cell()
    rows = rows_of(coordinates, len(sites))
    if cartesian:
        # A flat cell is refused later, with its own message; pinv lets it get there.
        rows = rows @ (np.linalg.pinv(lattice) if np.isfinite(lattice).all() else lattice)
    return Crystal(lattice, rows, sites)
