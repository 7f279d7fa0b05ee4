import gzip
import json
import os
import pickle
import zipfile
from pathlib import Path

import ase.db
import ase.io
import numpy as np
import pandas as pd
import pytest

import tfcgnn
from tests.support import TINY, bonds_of, predict, random_structure, shared, train
from tests.support import read_for_training as read
from tfcgnn import InputError, InputWarning
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.layouts.data_sets import read_collection
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.readers.structures.objects import from_structure
from tfcgnn.readers.tables.targets import choose_targets
from tfcgnn.settings.resolve import resolve
from tfcgnn.storage import csv_text

pytestmark = pytest.mark.filterwarnings("ignore:.*too close to be real")  # they are random
IDS, VALUES = ["007", "7", "a.b", "NA"], [-1.25, 1234.5, np.nan, 3e-5]
STRUCTURES = [random_structure(seed).get_sorted_structure() for seed in range(4)]
CLEAN = "id,gap\n007,-1.25\n7,1234.5\na.b,\nNA,3e-5\n"
FRAME = pd.DataFrame({"id": IDS, "gap": VALUES})


def assert_right(dataset):
    expected = [bonds_of(from_structure(structure)).quotient() for structure in STRUCTURES]
    assert [*map(graph_digest, dataset.graphs)] == [*map(graph_digest, expected)]
    np.testing.assert_array_equal(dataset.values[:, 0], VALUES)


@pytest.fixture
def folder(tmp_path):
    for name, structure in zip(IDS, STRUCTURES, strict=True):
        (tmp_path / f"{name}.cif").write_text(structure.to(fmt="cif"))
    return tmp_path


SEMICOLONS = CLEAN.replace(",", ";").replace(".25", ",25").replace(".5", ",5")
TABLES = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons with decimal commas": SEMICOLONS,
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows and columns": "\n,,\n" + CLEAN.replace("\n", ",,\n\n"),
    "title": "Band gaps, 2024\n\n" + CLEAN,
    "title and unknown names": "My results\n" + CLEAN.replace("id", "Sample"),
    "case and spaces": CLEAN.replace("id,gap", " Material ID , GAP").replace(",-", ", \u2212"),
    "quoted decimal commas": CLEAN.replace("-1.25", '"-1,25"').replace("1234.5", '"1234,5"'),
    "missing spelled out": CLEAN.replace("a.b,", "a.b,#N/A"),
    "short row": CLEAN.replace("a.b,", "a.b"),
    "extensions": "file,gap\n007.cif,-1.25\n./7.cif,1234.5\na.b.cif,nan\nna.CIF,3e-5",
    "index column": FRAME.to_csv(),
    "id last, beside text": FRAME.assign(name="x; y")[["name", "gap", "id"]].to_csv(index=False),
    "no header": CLEAN.removeprefix("id,gap\n"),
    "no header, semicolons": SEMICOLONS.removeprefix("id;gap\n"),
}


@pytest.mark.parametrize("form", TABLES)
def test_every_form_of_table_gives_the_same_data(folder, form):
    (folder / "id_prop.csv").write_bytes(TABLES[form].encode())
    dataset = read(folder)
    assert_right(dataset)
    assert form == "extensions" or dataset.ids == IDS


def with_values():
    frames = [structure.to_ase_atoms() for structure in STRUCTURES]
    for atoms, value in zip(frames, VALUES, strict=True):
        atoms.info = {} if np.isnan(value) else {"gap": value}
    return frames


def write_database(path):
    with ase.db.connect(path) as database:
        for atoms in with_values():
            database.write(atoms, **atoms.info)


def write_matbench(path):
    data = [
        [s.as_dict(), None if np.isnan(v) else v] for s, v in zip(STRUCTURES, VALUES, strict=True)
    ]
    content = {"index": [0, 1, 2, 3], "columns": ["structure", "gap"], "data": data}
    path.write_bytes(gzip.compress(json.dumps(content).encode()))


def write_original(folder, pack=lambda graph: graph, known=True):
    numbers, graphs = [3, 8, 26, 56], {}
    for name, structure in zip(IDS, STRUCTURES, strict=True):
        bonded = bonds_of(from_structure(structure))
        senders, receivers = bonded.senders, bonded.receivers
        nodes = [numbers.index(number) for number in structure.atomic_numbers]
        graphs[name] = pack((nodes, [senders[receivers == i].tolist() for i in range(len(nodes))]))
    folder.mkdir()
    np.savez_compressed(folder / "graph_data.npz", graph_dict=graphs)
    config = {"node_vectors": np.eye(4).tolist()} | ({"atomic_numbers": numbers} if known else {})
    (folder / "config.json").write_text(json.dumps(config))
    table = FRAME.rename(columns={"id": "name"}).assign(formula="LiO")
    table.to_csv(folder / "targets.csv", index=False)
    return graphs


def as_numpy(graph):
    return [np.int64(node) for node in graph[0]], [np.array(some, ">i4") for some in graph[1]]


LAYOUTS = {
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
    "cif.csv": lambda path: FRAME.assign(cif=[s.to(fmt="cif") for s in STRUCTURES]).to_csv(path),
    "poscar.csv.gz": lambda path: FRAME.assign(s=[s.to(fmt="poscar") for s in STRUCTURES]).to_csv(
        path
    ),
    "matbench.json.gz": write_matbench,
    "all.extxyz": lambda path: ase.io.write(path, with_values()),
    "all.db": write_database,
    "original": write_original,
    "original with arrays": lambda path: write_original(path, as_numpy),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_data(folder, name):
    LAYOUTS[name](folder / name)
    assert_right(read(folder / name))


def test_a_zip_that_has_changed_does_not_get_its_old_graphs_from_the_cache(tmp_path):
    recipe = GraphRecipe(resolve({}))
    for structure in STRUCTURES[:2]:
        with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
            archive.writestr("a.cif", structure.to(fmt="cif"))
            archive.writestr("id_prop.csv", "a,1")
        (graph,) = tfcgnn.read_data(tmp_path / "d.zip").graphs(recipe).by_row
        assert graph_digest(graph) == graph_digest(bonds_of(from_structure(structure)).quotient())


def test_a_data_frame_gives_the_same_data():
    for cells in (STRUCTURES, with_values()):
        frame = FRAME.assign(structure=pd.Series(cells, dtype=object))
        assert_right(read(frame))
        assert tfcgnn.crystal_graphs(frame).num_components == 4


def test_the_official_matbench_file():
    collection = read_collection(shared("data/matbench_phonons.json.gz"), TableOptions())
    assert len(collection.entries) == 1265
    assert choose_targets(collection.table, []) == ["last phdos peak"]


def test_an_encoding_is_a_flag(folder):
    (folder / "t.csv").write_bytes(CLEAN.replace("gap", "\xc5").encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        read(folder)
    assert [*read_collection(folder, TableOptions("cp1252")).table.columns] == ["\xc5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('id,gap\n7,"1,234"\n007,5', "line 2: '1,234'.*decimals or thousands"),
        ("id;gap\n7;1,5\n007;2,5\nNA;1.234", "line 4: '1.234'.*both decimal points and commas"),
        ("id,gap\n7,1,5\n007,2\nNA,3", "line 2: '5' is in a column without a name"),
        ("id,gap,Gap\n7,1,2", "two columns are named"),
        ("id,gap\n\n7,inf\n007,1", "line 3: 'inf'"),
        ("id,gap\n7,1\n,2", "line 3: the id is empty"),
        ("id,gap\n", "no rows"),
        ("", "empty"),
    ],
)
def test_an_ambiguous_table_is_refused(folder, text, cause):
    (folder / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(folder)


def test_an_id_must_mean_one_structure(folder):
    (folder / "two.cif").write_text(
        (folder / "7.cif").read_text() + (folder / "007.cif").read_text()
    )
    (folder / "NA.vasp").write_text(STRUCTURES[3].to(fmt="poscar"))
    (folder / "t.csv").write_text("id,gap\ntwo,1\nNA,2\ntwo#2,3")
    with pytest.raises(
        InputError, match=r"(?s)3 problems.*holds 2 struc.*fits both.*no structure #2"
    ):
        read(folder)
    (folder / "t.csv").write_text("id,gap\ntwo#1,-1.25\ntwo#0,1234.5\na.b,\nNA.vasp,3e-5")
    assert_right(read(folder))


def test_a_wild_value_gets_a_warning():
    frame = pd.DataFrame({"structure": STRUCTURES[:1] * 30, "gap": [*range(29), -9999]})
    with pytest.warns(InputWarning, match="row 29: 'gap' is -9999"):
        read(frame)


def replace_pickle(path, content):
    header = zipfile.ZipFile(path).read("graph_dict.npy")[:128]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("graph_dict.npy", header + content)


def test_a_python_2_pickle(tmp_path):
    write_original(tmp_path / "d")
    (tmp_path / "d" / "targets.csv").write_text("name,gap\nx,1")
    # {'x': ([np.int64(1)], [[0, 0]])} in a 0-d array, with str for bytes, as Python 2 wrote it.
    replace_pickle(
        tmp_path / "d" / "graph_data.npz",
        b"\x80\x02cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01)cnumpy\ndtype\nU\x02O8K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff"
        b"\xffK?tb\x89]}U\x01x]cnumpy.core.multiarray\nscalar\ncnumpy\ndtype\nU\x02i8K\x00K\x01\x87R"
        b"(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tbU\x08\x01\0\0\0\0\0\0\0\x86Ra"
        b"]](K\x00K\x00ea\x86satb.",
    )
    (graph,) = read(tmp_path / "d").graphs
    assert (graph.sites.atomic_numbers.tolist(), graph.bond_multiplicity.tolist()) == ([8], [2])


def test_a_pickle_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    write_original(tmp_path / "d")
    replace_pickle(tmp_path / "d" / "graph_data.npz", pickle.dumps([MakesAFolder()]))
    with pytest.raises(InputError, match="mkdir, and only NumPy arrays"):
        read(tmp_path / "d")
    assert not (tmp_path / "made").exists()


def test_a_neighbour_outside_its_graph_is_refused(tmp_path):
    write_original(tmp_path / "d", lambda graph: (graph[0], [[5]] * 5))
    with pytest.raises(InputError, match=r"'007' in graph_data\.npz is damaged"):
        read(tmp_path / "d")


def test_without_atomic_numbers_it_trains_but_never_takes_a_node_for_an_element(folder, capsys):
    write_original(folder / "d", known=False)
    assert train(folder / "d", "--out", folder / "run", *TINY, "--epochs", 1) == 0
    assert predict(folder / "run", folder / "d") == 0
    assert predict(folder / "run", folder / "7.cif") == 1
    assert "no atomic_numbers" in capsys.readouterr().err


def test_text_stays_text_in_a_spreadsheet():
    table = pd.DataFrame({"=name": ["=1+1", "@x", "-1", "+2e3", "-x", "007"], "y": -1.0})
    expected = ["'=name", "'=1+1", "'@x", "-1", "+2e3", "'-x", "007"]
    assert [line.split(",")[0] for line in csv_text(table).splitlines()] == expected


def test_workers_build_the_same_graphs_in_the_same_order(folder, monkeypatch):
    monkeypatch.setattr("tfcgnn.data.building._WORTH_WORKERS", 1)
    monkeypatch.setattr("tfcgnn.data.building._CHUNK", 1)
    Path(folder, "t.csv").write_text(CLEAN)
    assert_right(read(folder))
