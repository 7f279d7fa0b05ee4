"""Time and memory per atom, from a file to its graph, at 1,000 and at 10,000 atoms.

python benchmarks/large_cells.py
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from pymatgen.core import Structure

from tfcgnn.graphs.crystals.bonds import BondRule
from tfcgnn.readers.structures.formats import crystals_in

SUPERCELLS = {1_000: (5, 5, 8), 10_000: (10, 10, 20)}


def shaken_supercell(repeats: tuple[int, int, int]) -> Structure:
    """Shaken, so that symmetry does not shorten the work."""
    cell = Structure.from_file(Path(__file__).parent.parent / "examples" / "SrTiO3.vasp") * repeats
    positions = cell.cart_coords + np.random.default_rng(0).normal(0, 0.1, (len(cell), 3))
    return Structure(cell.lattice, cell.species, positions, coords_are_cartesian=True)


def cost_per_atom(path: Path, atoms: int) -> tuple[float, float]:
    def seconds() -> float:
        started = time.perf_counter()
        BondRule()(crystals_in(path))[0].quotient()
        return time.perf_counter() - started

    best = min(seconds() for _ in range(3))
    tracemalloc.start()
    seconds()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return best / atoms * 1e6, peak / atoms / 1e3


def main() -> None:
    cells = {atoms: shaken_supercell(repeats) for atoms, repeats in SUPERCELLS.items()}
    print("| Format | 1,000 atoms | 10,000 atoms |\n|---|---|---|")
    for name in ("cell.cif", "POSCAR", "cell.json", "cell.extxyz"):
        costs = []
        for atoms, cell in cells.items():
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, name)
                cell.to_ase_atoms().write(path) if name.endswith("xyz") else cell.to(str(path))
                costs.append("{:.0f} us, {:.1f} kB".format(*cost_per_atom(path, atoms)))
        print(f"| {name} | {' | '.join(costs)} |")


if __name__ == "__main__":
    main()
