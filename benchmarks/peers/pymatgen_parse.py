"""Parses the CIFs of a folder with pymatgen, on all cores.

python pymatgen_parse.py FOLDER
"""

import multiprocessing
import sys
from pathlib import Path

from pymatgen.core import Structure


def site_count(path: Path) -> int:
    return len(Structure.from_file(path))


if __name__ == "__main__":
    with multiprocessing.Pool() as pool:
        print(sum(pool.map(site_count, Path(sys.argv[1]).glob("*.cif"), chunksize=100)))
