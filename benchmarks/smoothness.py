"""How far a formation-energy model's answer moves when it should not, in eV/atom.

    python benchmarks/smoothness.py MODEL ... --cifs mp --candidates mp-substituted/test.extxyz

The crystals are eleven symmetric cells and, with --cifs, thirty of that folder's.
"""

import argparse
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import ase.build
import ase.io
import numpy as np
from ase.spacegroup import crystal
from pymatgen.core import Structure

import tfcgnn

Energies = Callable[[list[Structure]], np.ndarray]

STRAIN_STEP = 0.0005
STRAINS = (
    np.diag([0.0, 0, 1]),
    np.diag([1.0, 0, 0]),
    np.array([[0, 1.0, 0], [0, 0, 0], [0, 0, 0]]),
)


def symmetric_cells() -> list[Structure]:
    bulk = ase.build.bulk
    rutile = [4.59, 4.59, 2.96, 90, 90, 90]
    perovskite = [(0, 0, 0), (0.5, 0.5, 0.5), (0.5, 0.5, 0)]
    cells = [
        bulk("Fe", "bcc", 2.87, cubic=True),
        crystal("TiO", [(0, 0, 0), (0.305, 0.305, 0)], spacegroup=136, cellpar=rutile),
        bulk("NaCl", "rocksalt", 5.64),
        bulk("Cu", "fcc", 3.61),
        bulk("Mg", "hcp", 3.21),
        bulk("Si", "diamond", 5.43),
        bulk("CsCl", "cesiumchloride", 4.12),
        bulk("ZnS", "zincblende", 5.41),
        bulk("ZnO", "wurtzite", 3.25, c=5.21, u=0.382),
        bulk("CaF2", "fluorite", 5.46),
        crystal("SrTiO", perovskite, spacegroup=221, cell=3.905 * np.eye(3)),
    ]
    return [Structure.from_ase_atoms(cell) for cell in cells]


def strained(structure: Structure, strain: np.ndarray) -> Structure:
    lattice = structure.lattice.matrix @ (np.eye(3) + strain)
    return Structure(lattice, structure.species_and_occu, structure.frac_coords)


def largest_step(energies: Energies, crystals: Sequence[Structure], steps: int = 40) -> float:
    """Between strains 0.05% apart, of two stretches and a shear, so many steps either way."""
    amounts = STRAIN_STEP * np.arange(-steps, steps + 1)
    cases = itertools.product(crystals, STRAINS, amounts)
    found = energies([strained(structure, amount * kind) for structure, kind, amount in cases])
    return float(np.abs(np.diff(found.reshape(-1, len(amounts)))).max())


def from_rounding(energies: Energies, crystals: Sequence[Structure]) -> float:
    """To four decimals, after a shift of the origin that leaves no coordinate round."""
    rounded = [
        Structure(one.lattice, one.species_and_occu, (one.frac_coords + 1 / 7).round(4))
        for one in crystals
    ]
    return float(np.abs(energies(rounded) - energies(list(crystals))).max())


def from_scaling(energies: Energies, crystals: Sequence[Structure]) -> float:
    scaled = [strained(one, by * np.eye(3)) for one in crystals for by in (0, -0.2, 0.03, 0.5)]
    return float(np.ptp(energies(scaled).reshape(len(crystals), -1), axis=1).max())


def from_vacuum(energies: Energies) -> float:
    """Between 8 and 50 angstrom from the top atom of a slab to the bottom one of the next."""
    slabs = [
        ase.build.fcc111("Cu", (1, 1, 4)),
        ase.build.bcc100("Fe", (1, 1, 5)),
        ase.build.diamond111("Si", (1, 1, 6)),
        ase.build.surface(ase.build.bulk("NaCl", "rocksalt", 5.64, cubic=True), (0, 0, 1), 2),
        ase.build.mx2("MoS2"),
        ase.build.graphene(),
    ]
    spaced = []
    for slab, vacuum in itertools.product(slabs, (8, 11, 20, 50)):
        slab.center(vacuum / 2, axis=2)
        spaced.append(Structure(slab.cell[:], slab.numbers, slab.get_scaled_positions()))
    return float(np.ptp(energies(spaced).reshape(len(slabs), -1), axis=1).max())


def measured(model: str, crystals: list[Structure], candidates: Path | None) -> list[float]:
    trained = tfcgnn.load(model)

    def energies(structures: list[Structure]) -> np.ndarray:
        return np.asarray(trained.predict(structures)[trained.targets[0]])

    found = [check(energies, crystals) for check in (largest_step, from_rounding, from_scaling)]
    found.append(from_vacuum(energies))
    if candidates:
        frames = ase.io.read(candidates, ":")
        known = [frame.info["formation_energy"] for frame in frames]
        found.append(float(np.abs(energies(list(frames)) - known).mean()))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--cifs", type=Path)
    parser.add_argument("--candidates", type=Path)
    arguments = parser.parse_args()
    crystals = symmetric_cells()
    if arguments.cifs:
        paths = sorted(arguments.cifs.glob("*.cif"))
        crystals += [Structure.from_file(path) for path in paths[:: len(paths) // 30 or 1][:30]]
    print(
        "| Model | Step | Rounding | Scaling | Vacuum | MAE on the candidates |\n"
        + "|---" * 6
        + "|"
    )
    for model in arguments.models:
        cells = [f"{value:.3g}" for value in measured(model, crystals, arguments.candidates)]
        print(f"| {model} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
