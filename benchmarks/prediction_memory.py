"""The peak memory of tfcgnn-predict, on ten times the files and on large cells.

    python benchmarks/prediction_memory.py mp

DATA is a folder of CIFs. The peak is that of the largest process, as workers hold little.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ase.build

COUNTS = (3_000, 30_000)
LARGE_CELLS = 250


def measured(model: str, folder: Path) -> str:
    command, started = Path(sys.executable).with_name("tfcgnn-predict"), time.perf_counter()
    process = subprocess.Popen([command, model, folder], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"tfcgnn-predict failed on {folder}")
    return f"{usage.ru_maxrss * 1024 / 1e9:.2f} | {time.perf_counter() - started:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="formation_energy_distance")
    arguments = parser.parse_args()
    paths = sorted(arguments.data.absolute().glob("*.cif"))

    print("| Inputs | Peak memory, GB | Time, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as root:
        for count in COUNTS:
            (folder := Path(root, str(count))).mkdir()
            for index in range(count):
                (folder / f"{index}.cif").symlink_to(paths[index * len(paths) // count])
            print(f"| {count:,} CIFs | {measured(arguments.model, folder)} |", flush=True)
        (folder := Path(root, "large")).mkdir()
        for index in range(LARGE_CELLS):
            atoms = ase.build.bulk("MgO", "rocksalt", 4.2, cubic=True) * 4
            atoms.rattle(0.1, seed=index)  # so that no two sites are equivalent
            atoms.write(folder / f"{index}.vasp", sort=True)
        print(f"| {LARGE_CELLS} cells of 512 atoms | {measured(arguments.model, folder)} |")


if __name__ == "__main__":
    main()
