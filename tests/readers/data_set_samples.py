"""Three crystals with known values, in the forms that data sets come in."""

import io
import zipfile

import numpy as np
import pandas as pd
from pymatgen.core import Structure

from tfcgnn.readers.layouts.data_sets import read_collection
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.readers.structures.formats import crystals_in
from tfcgnn.readers.tables.targets import choose_targets, numbers_in

IDS, VALUES = ["a", "007", "mp-3"], [1.5, np.nan, -3e-5]
CELL = np.array([[4.0, 0.25, 0], [0, 4.5, 0.5], [0.125, 0, 5]])
PLACES = [[0, 0, 0.125], [0.5, 0.25, 0.5], [0.25, 0.75, 0.625]]
STRUCTURES = [
    Structure(CELL + len(elements) * np.eye(3), elements, PLACES[: len(elements)])
    for elements in (["Fe"], ["Na", "Cl"], ["Li", "Li", "O"])
]
POSCARS = [structure.to(fmt="poscar") for structure in STRUCTURES]
DICTS = [structure.as_dict(0) for structure in STRUCTURES]
FRAME = pd.DataFrame({"material_id": IDS, "structure": DICTS, "gap": VALUES})
STRUCTURE_FILES = {f"{name}.vasp": text for name, text in zip(IDS, POSCARS, strict=True)}
ID_PROP = "a,1.5\n007,\nmp-3,-3e-5\n"
TU_FILES = {
    "T_A.txt": "1, 2\n3, 4\n4, 5\n",
    "T_graph_indicator.txt": "1\n1\n2\n2\n2\n",
    "T_node_labels.txt": "0, 1\n1, 0\n0, 1\n1, 1\n0, 0\n",
    "T_node_attributes.txt": "0.5\n1\n2\n3\n4\n",
    "T_graph_labels.txt": "1\n-1\n",
    "T_graph_attributes.txt": "2.5\n3.5\n",
}


def read(path, **options):
    return read_collection(path, TableOptions(**options))


def assert_right(collection, ids=IDS, values=VALUES, target=()):
    assert [entry.id for entry in collection.entries] == ids
    for entry, structure in zip(collection.entries, STRUCTURES, strict=True):
        (crystal,) = crystals_in(entry.source)
        assert crystal.sites.atomic_numbers.tolist() == list(structure.atomic_numbers)
        np.testing.assert_allclose(crystal.lattice, structure.lattice.matrix, atol=1e-8)
        np.testing.assert_allclose(crystal.frac_coords, structure.frac_coords, atol=1e-8)
    (name,) = choose_targets(collection.table, target)
    found, faults = numbers_in(collection.table, name)
    assert not faults
    np.testing.assert_array_equal(found, values)


def written(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def within(prefix, contents):
    return {prefix + name: content for name, content in contents.items()}


def zipped(contents, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def original_files(graphs):
    packed = io.BytesIO()
    np.savez(packed, graph_dict=graphs)
    return {
        "graph_data.npz": packed.getvalue(),
        "config.json": '{"node_vectors": [[1, 0], [0, 1]], "atomic_numbers": [11, 17]}',
        "targets.csv": "name,gap\n" + "".join(f"{name},1.5\n" for name in graphs),
    }
