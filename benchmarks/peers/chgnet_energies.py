"""Prints the seconds per structure that CHGNet takes for the energy alone, from a Structure.

python chgnet_energies.py CIF ...
"""

import contextlib
import sys
import time

from chgnet.model import CHGNet
from pymatgen.core import Structure

if __name__ == "__main__":
    structures = [Structure.from_file(path) for path in sys.argv[1:]]
    with contextlib.redirect_stdout(sys.stderr):
        model = CHGNet.load(use_device="cpu")
        model.predict_structure(structures[:4], task="e")
        started = time.perf_counter()
        model.predict_structure(structures, task="e")
    print((time.perf_counter() - started) / len(structures))
