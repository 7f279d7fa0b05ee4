"""Data sets as they are downloaded: zipped, in a folder of their own, or in an older layout."""

import gzip
import pickle
import tempfile
import zipfile

import networkx as nx
import numpy as np
import pytest

from tests.readers.data_set_samples import (
    FRAME,
    ID_PROP,
    POSCARS,
    STRUCTURE_FILES,
    TU_FILES,
    assert_right,
    original_files,
    read,
    within,
    written,
    zipped,
)
from tfcgnn import InputError, InputWarning
from tfcgnn.readers.layouts.data_sets import is_data_set
from tfcgnn.readers.networks import from_network

CGCNN = STRUCTURE_FILES | {"id_prop.csv": ID_PROP, "atom_init.json": '{"1": [0, 1]}'}
ZIPS = {
    "flat": CGCNN,
    "in a folder": {"d/": "", "README.txt": "Hello"} | within("d/", CGCNN),
    "from a Mac": within("d/", CGCNN) | {"__MACOSX/d/._a.vasp": "x", ".DS_Store": "x"},
    "from Windows": {"d\\id_prop.csv": ID_PROP} | within("d\\cifs\\", STRUCTURE_FILES),
    "gzipped inside": {"id_prop.csv": ID_PROP}
    | {f"{name}.gz": gzip.compress(text.encode()) for name, text in STRUCTURE_FILES.items()},
    "one JSON file": {"dft_3d.json": FRAME.to_json(orient="records"), "LICENSE": "x"},
}


@pytest.fixture
def zip_of(tmp_path, monkeypatch):
    """Makes a zip, and checks afterwards that nothing else was left on the disk."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    yield lambda *arguments: written(tmp_path, {"d.zip": zipped(*arguments)}) / "d.zip"
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["d.zip", "scratch"]


@pytest.mark.parametrize("form", ZIPS)
def test_a_zip_equals_its_folder_in_any_process(zip_of, form):
    path = zip_of(ZIPS[form])
    assert is_data_set(path)
    assert_right(pickle.loads(pickle.dumps(read(path))))


def test_a_file_in_a_zip_can_be_hashed_like_any_other(zip_of):
    source = read(zip_of(CGCNN)).entries[0].source
    assert (source.read_bytes(), source.stat().st_size) == (POSCARS[0].encode(), len(POSCARS[0]))


def test_messages_name_places_within_the_zip(zip_of):
    path = zip_of(within("d/", CGCNN | {"id_prop.csv": "a,1\nb,2\n../../c.cif,3"}))
    found, missing, outside = read(path).entries
    assert (found.source, found.origin) == (path / "d/a.vasp", f"{path}/d/id_prop.csv, line 1")
    assert f"the id 'b' in {path}/d." in str(missing.source)
    assert "the zip has no file '../../c.cif'" in str(outside.source)
    with pytest.raises(InputError, match=r"d\.zip/t\.csv: the table is empty"):
        read(zip_of({"t.csv": ""}))
    with pytest.warns(InputWarning, match=r"d\.zip/t\.csv, line 1 is taken"):
        read(zip_of(STRUCTURE_FILES | {"t.csv": "x,y,300\na,z,1"}))


def test_a_zip_of_structures_alone_has_no_columns(zip_of):
    with pytest.warns(InputWarning, match=r"passed over \(1\): notes\.md"):
        collection = read(zip_of(within("d/cifs/", STRUCTURE_FILES | {"notes.md": "x"})))
    assert [entry.id for entry in collection.entries] == ["007", "a", "mp-3"]
    assert not collection.table.columns


@pytest.mark.parametrize(
    "name", ["../a.cif", "d/../../../a.cif", "..\\a.cif", "C:a.cif", "{}/a.cif"]
)
def test_a_name_that_leads_out_of_a_zip_is_refused(zip_of, tmp_path, name):
    with pytest.raises(InputError, match="leads out of it"):
        read(zip_of(CGCNN | {name.format(tmp_path): "x"}))


def test_a_zip_past_the_limits_is_refused(zip_of, monkeypatch):
    monkeypatch.setattr("tfcgnn.readers.layouts.zipped.MAX_ZIP_BYTES", 2**20)
    monkeypatch.setattr("tfcgnn.readers.layouts.zipped.MAX_ZIP_FILES", 5)
    assert_right(read(zip_of(CGCNN)))
    with pytest.raises(InputError, match="more than 1 MiB"):
        read(zip_of({"a": bytes(600_000), "b": bytes(600_000)}))
    with pytest.raises(InputError, match="more than 5 files"):
        read(zip_of(CGCNN | {"x": ""}))
    with pytest.raises(InputError, match="unusual method"):
        read(zip_of(CGCNN, zipfile.ZIP_BZIP2))
    with pytest.raises(InputError, match="no table"):
        read(zip_of({"inner.zip": zipped(CGCNN)}))


@pytest.mark.parametrize(("name", "remedy"), [("d.tar.xz", "Unpack it"), ("t.xls", "as .xlsx")])
def test_what_is_not_read_gets_a_remedy(tmp_path, name, remedy):
    with pytest.raises(InputError, match=remedy):
        read(written(tmp_path, {name: "x"}) / name)


def assert_tu(collection):
    graphs = [entry.source for entry in collection.entries]
    assert [graph.edges.tolist() for graph in graphs] == [[[0, 1]], [[0, 1], [1, 2]]]
    assert collection.table.columns == {"label": ["1", "-1"], "attribute_1": ["2.5", "3.5"]}


@pytest.mark.parametrize("given", ["", "T", "T/raw"])
def test_the_folders_of_pytorch_geometric(tmp_path, given):
    written(tmp_path, within("T/raw/", TU_FILES) | {"T/processed/data.pt": "x"})
    assert is_data_set(tmp_path / given)
    assert_tu(read(tmp_path / given))


def test_tu_files_as_numpy_saves_them(tmp_path):
    np.savetxt(written(tmp_path, TU_FILES) / "T_A.txt", [[1, 2], [3, 4], [4, 5]])
    assert_tu(read(tmp_path))
    with pytest.raises(InputError, match=r"line 2: '3, 4\.5' should be two whole numbers"):
        read(written(tmp_path, {"T_A.txt": "1.0, 2\n3, 4.5"}))
    with pytest.warns(InputWarning, match="no graph has an edge"):
        read(written(tmp_path, {"T_A.txt": ""}))


def test_a_tu_zip(zip_of):
    assert_tu(read(zip_of(within("T/", TU_FILES))))


def test_several_labels_of_a_node_are_one_label_as_a_tuple_is_in_networkx(tmp_path):
    network = nx.empty_graph(5)
    nx.set_node_attributes(
        network, dict(enumerate([(0, 1), (1, 0), (0, 1), (1, 1), (0, 0)])), "label"
    )
    labels = np.concatenate([e.source.labels for e in read(written(tmp_path, TU_FILES)).entries])
    assert labels.tolist() == from_network(network).labels.tolist()
    assert len(set(labels)) == 4


def test_several_labels_of_a_graph_are_columns(tmp_path):
    columns = read(written(tmp_path, TU_FILES | {"T_graph_labels.txt": "1, 0\n2, 1"})).table.columns
    assert (columns["label_1"], columns["label_2"]) == (["1", "2"], ["0", "1"])


NODES = [0, 1, 1]
BY_KIND = ([[1, 1], None, [0]], [[2], [], [1]])
PACKED = [np.array(part, np.uint8) for part in (NODES, [3, 2], [2, 0, 1, 1, 0, 1], [1, 1, 0, 2, 1])]


def edges_in(folder, graph):
    (entry,) = read(written(folder, original_files({"x": graph}))).entries
    if isinstance(entry.source, InputError):
        raise entry.source
    assert entry.source.sites.atomic_numbers.tolist() == [11, 17, 17]
    return entry.source.senders.tolist(), entry.source.receivers.tolist()


@pytest.mark.parametrize("graph", [(NODES, BY_KIND), tuple(PACKED)], ids=["by kind", "packed"])
def test_the_kinds_of_edge_of_the_original_s_v1_1_are_joined(tmp_path, graph):
    with pytest.warns(InputWarning, match="edges are of several kinds"):
        assert edges_in(tmp_path, graph) == ([1, 1, 2, 0, 1], [0, 0, 0, 2, 2])


@pytest.mark.filterwarnings("error::tfcgnn.InputWarning")
@pytest.mark.parametrize(
    "graph",
    [
        (NODES, BY_KIND[0]),
        (NODES, BY_KIND[:1]),
        (NODES, ((1, 1), (), (0,))),
        (NODES, [3], [2, 0, 1], [1, 1, 0]),
    ],
)
def test_one_kind_of_edge_needs_no_warning(tmp_path, graph):
    assert edges_in(tmp_path, graph) == ([1, 1, 0], [0, 0, 2])


@pytest.mark.parametrize(
    "graph",
    [
        (NODES, [2], [2, 0, 1], [1, 1, 0]),
        (NODES, [3], [2, 0, 1], [1, 1]),
        (NODES, [3], [4, 0, -1], [1, 1, 0]),
        (NODES, ([[1], [0]],)),
    ],
)
def test_counts_that_disagree_are_refused(tmp_path, graph):
    with pytest.raises(InputError, match="is damaged"):
        edges_in(tmp_path, graph)
