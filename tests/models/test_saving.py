"""What Keras saves comes back as its own class, also in a process that has only the layers."""

import copy
import json
import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

import tfcgnn
from tests.support import binary
from tfcgnn import layers
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.ensemble import Ensemble

pytestmark = pytest.mark.filterwarnings("ignore:Encoding a Struct", "ignore:You are saving")
LOAD = """
import json, pickle, sys
from tfcgnn import layers
import tensorflow as tf

assert "tfcgnn.models" not in sys.modules
for path, graph in pickle.load(sys.stdin.buffer):
    model = tf.keras.models.load_model(path)
    classes = [type(part).__name__ for part in (model, *model.layers)]
    print(json.dumps([classes, model(graph).numpy().tolist()]))
"""


@pytest.fixture(scope="module")
def crystals():
    return tfcgnn.crystal_graphs([binary("Na", "Cl"), binary("Mg", "O")])


def small_cgnn(name="cgnn"):
    return tfcgnn.CGNN(width=4, blocks=1, edge_layers=0, mfc_layers=0, graph_layers=0, name=name)


def functional(*updates):
    state = inputs = tf.keras.Input(type_spec=tfcgnn.crystal_spec())
    for update in updates:
        state = update(state)
    return tf.keras.Model(inputs, state)


def on_atoms(update):
    return tfgnn.keras.layers.GraphUpdate(node_sets={"atoms": update})


def test_a_new_process_needs_only_the_layers(tmp_path, crystals):
    paths = tfcgnn.kset_graphs([nx.path_graph(4), nx.star_graph(3)], "1-gnn")
    kgnn = tfcgnn.KGNN.for_graphs(paths, "1-gnn", width=4, node_layers=1, head=[4])
    ensemble = Ensemble([small_cgnn("member_0"), small_cgnn("member_1")])
    own = functional(
        on_atoms(layers.NodeEmbedding(4, 20)),
        layers.CGNNGraphUpdate(4, mfc_layers=0),
        on_atoms(layers.ConvBlock(layers.GatedConv(4))),
        layers.BlockPooling("atoms"),
    )
    cases = {
        "ensemble": (ensemble, crystals),
        "kgnn": (kgnn, paths),
        "own": (own, crystals),
        "own.h5": (own, crystals),
        "ensemble.keras": (ensemble, crystals),
    }
    for name, (model, _) in cases.items():
        # Without traces, a class that is not registered cannot pass as a revived stand-in.
        model.save(tmp_path / name, **({} if "." in name else {"save_traces": False}))
    request = pickle.dumps([(str(tmp_path / name), graph) for name, (_, graph) in cases.items()])
    done = subprocess.run(
        [sys.executable, "-c", LOAD], input=request, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    for line, (model, graph) in zip(done.stdout.splitlines(), cases.values(), strict=True):
        classes, outputs = json.loads(line)
        assert classes == [type(part).__name__ for part in (model, *model.layers)]
        np.testing.assert_allclose(outputs, model(graph), atol=1e-6)


def test_a_trained_model_can_be_pickled_and_copied(crystals):
    model = small_cgnn()
    model.compile("adam", "mae", run_eagerly=True)
    model.fit(tfcgnn.batches(crystals, [1.0, 2.0]), verbose=0)
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert (type(other), other.get_config()) == (tfcgnn.CGNN, model.get_config())
        assert other.weights[0] is not model.weights[0]
        assert other.optimizer.iterations == 1
        np.testing.assert_array_equal(other(crystals), model(crystals))


@pytest.mark.parametrize("part", [small_cgnn, lambda: on_atoms(layers.NodeEmbedding(4, 20))])
def test_a_functional_model_refuses_a_keras_file_and_names_the_remedy(part, tmp_path):
    model = functional(part())
    for attempt in (lambda model: model.save(tmp_path / "a.keras"), pickle.dumps, copy.deepcopy):
        with pytest.raises(ValueError, match="Save it to a folder"):
            attempt(model)
    assert not list(tmp_path.iterdir())
    assert model.get_config()
