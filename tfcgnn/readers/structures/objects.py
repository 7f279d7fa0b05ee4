"""Crystals from pymatgen's and ASE's objects. Oxidation states, spins and isotopes are dropped."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pymatgen.core import Element, IMolecule, IStructure

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.crystal import Crystal, Sites
from tfcgnn.graphs.crystals.elements import HEAVIEST

ATOMIC_NUMBERS = {Element.from_Z(z).symbol: z for z in range(1, HEAVIEST + 1)} | {"D": 1, "T": 1}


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
                    f"site {site} holds '{symbol}', which is not an element. Name one."
                )
            if not occupancy >= 0:
                raise InputError(
                    f"site {site} has the occupancy {occupancy}. Give one from 0 to 1."
                )
            shares[number] = shares.get(number, 0) + occupancy
        counts.append(len(shares))
        numbers += shares.keys()
        occupancies += shares.values()
    return Sites(np.array(counts, np.int32), np.array(numbers, np.int32), np.array(occupancies))


def from_structure(structure: IStructure | IMolecule) -> Crystal:
    if isinstance(structure, IMolecule):
        raise no_cell()
    sites = sites_of(
        [(species.symbol, share) for species, share in site.species.items()] for site in structure
    )
    return Crystal(np.array(structure.lattice.matrix), structure.frac_coords.reshape(-1, 3), sites)


def from_dict(content: Mapping[str, Any]) -> Crystal:
    """Reads `Structure.as_dict()`. `Structure.from_dict` would import modules that it names."""
    if "lattice" not in content:
        raise no_cell()
    sites = sites_of(
        ((species["element"], species.get("occu", 1)) for species in site["species"])
        for site in content["sites"]
    )
    return Crystal(
        np.array(content["lattice"]["matrix"], float).reshape(3, 3),
        np.array([site["abc"] for site in content["sites"]], float).reshape(len(sites), 3),
        sites,
    )


def from_atoms(atoms: Any) -> Crystal:
    lattice = np.array(atoms.cell)
    if not lattice.any():
        raise no_cell()
    contents: list[Any] = [[(symbol, 1.0)] for symbol in atoms.get_chemical_symbols()]
    if isinstance(by_kind := atoms.info.get("occupancy"), Mapping):  # how ASE keeps disorder
        kinds = atoms.arrays.get("spacegroup_kinds", range(len(atoms)))
        shares = {str(kind): share for kind, share in by_kind.items()}
        contents = [shares[str(kind)].items() for kind in kinds]
    # A flat cell is refused later, with its own message; pinv lets it get there.
    inverse = np.linalg.pinv(lattice) if np.isfinite(lattice).all() else lattice
    return Crystal(lattice, atoms.positions @ inverse, sites_of(contents))
