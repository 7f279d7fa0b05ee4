"""Prints the seconds per structure of the original CGNN's graph builder.

python original_graphs.py ORIGINAL CIF ...
"""

import importlib
import sys
import time
from pathlib import Path

from pymatgen.core import Structure

if __name__ == "__main__":
    original, *paths = sys.argv[1:]
    sys.path.insert(0, str(Path(original, "tools")))
    neighbours_in = importlib.import_module("mp_graph").get_neighbors
    structures = [Structure.from_file(path) for path in paths]
    neighbours_in(structures[0])
    started = time.perf_counter()
    for structure in structures:
        neighbours_in(structure)
    print((time.perf_counter() - started) / len(structures))
