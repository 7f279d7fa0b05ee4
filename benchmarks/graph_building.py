"""Prints the seconds that `crystal_graphs` takes per structure, three times, for any release."""

import sys
import timeit

from pymatgen.core import Structure

import tfcgnn

structures = [one.copy() for one in map(Structure.from_file, sys.argv[1:]) for _ in range(10)]
tfcgnn.crystal_graphs(structures)
timer = timeit.Timer(lambda: tfcgnn.crystal_graphs(structures), "gc.enable()")
print(*(seconds / 2 / len(structures) for seconds in timer.repeat(3, 2)))
