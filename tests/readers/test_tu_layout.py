import networkx as nx
import pytest

import tfcgnn
from tests.support import write_tu_folder
from tfcgnn import InputError
from tfcgnn.data.reading import read_inputs
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.layouts.data_sets import read_collection
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.settings.resolve import resolve


def read(inputs):
    data = read_inputs(inputs)
    graphs = data.all_graphs(GraphRecipe(resolve({"preset": "1-2-3-gnn"})))
    return data.node_kind, [*map(graph_digest, graphs)]


def test_a_folder_equals_its_networks_however_its_edges_are_written(tmp_path):
    networks, edges = write_tu_folder(tmp_path / "d", 6), tmp_path / "d" / "DS_A.txt"
    assert read(tmp_path / "d") == read(networks) == read([nx.DiGraph(n) for n in networks])
    edges.write_bytes(
        (edges.read_text() + "\n").replace(", ", "\t").replace("\n", "\r\n").encode() * 2
    )
    assert read(tmp_path / "d") == read(networks)


def test_without_labels_the_degrees_stand_in(tmp_path):
    write_tu_folder(tmp_path / "d", 2)
    (tmp_path / "d" / "DS_node_labels.txt").unlink()
    assert read(tmp_path / "d")[0] == NodeKind("degrees", 2)
    (tmp_path / "d" / "DS_node_attributes.txt").unlink()
    nodes = tfcgnn.kset_graphs(tmp_path / "d", "1-gnn").node_sets["nodes"]
    pairs = zip(nodes["label"].numpy(), nodes["multiplicity"].numpy(), strict=True)
    assert sorted(pairs) == [(1, 4), (2, 4), (4, 1)]


@pytest.mark.parametrize(
    ("part", "added", "cause"),
    [
        ("A", "\n1, 5", r"DS_A.txt, line 10: '1, 5' joins nodes of two different graphs"),
        ("A", "0, 1", r"DS_A.txt, line 9: .* count from 1 to 9"),
        ("A", "1, 2, 3", r"DS_A.txt, line 9: .* two whole numbers"),
        ("A", "1, x\n1, 2", r"DS_A.txt, line 9: '1, x'"),
        ("node_labels", "1", r"DS_node_labels.txt, line 10: the file has 10 lines.* 9 nodes"),
        ("graph_labels", "1", r"DS_graph_labels.txt, line 3: .* 2 graphs"),
        ("graph_indicator", "2", r"DS_node_labels.txt, line 9: .* 10 nodes"),
        ("graph_indicator", "4", r"DS_graph_indicator.txt, line 10: .* without gaps"),
    ],
)
def test_a_fault_is_named_by_file_and_line(tmp_path, part, added, cause):
    write_tu_folder(tmp_path / "d", 2)
    with (tmp_path / "d" / f"DS_{part}.txt").open("a") as file:
        file.write(added)
    with pytest.raises(InputError, match=cause):
        read_collection(tmp_path / "d", TableOptions())


def test_networks_must_be_labelled_throughout_and_alike():
    partly, wholly = nx.path_graph(2), nx.path_graph(2)
    partly.nodes[0]["label"] = "C"
    nx.set_node_attributes(wholly, "C", "label")
    with pytest.raises(InputError, match="input 0: node 1 has no 'label'"):
        tfcgnn.kset_graphs(partly, "1-gnn")
    with pytest.raises(InputError, match="input 1: expected graphs with node labels"):
        tfcgnn.kset_graphs([wholly, nx.path_graph(2)], "1-gnn")
