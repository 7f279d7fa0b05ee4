"""Inputs that several test files share."""

import collections
import gzip
import itertools
import json
import types
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pymatgen.core import Element, Lattice, Structure

import tfcgnn
from tfcgnn.cli import predict as predict_command
from tfcgnn.cli import prepare as prepare_command
from tfcgnn.cli import train as train_command
from tfcgnn.data.labels import Roles, labels_of
from tfcgnn.data.reading import read_data
from tfcgnn.graphs.crystals.bonds import BondRule
from tfcgnn.graphs.crystals.crystal import CrystalGraph
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.resolve import resolve

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
AWKWARD_NAME = "gap $E_g$ / eV"
TINY = ["--width", 16, "--blocks", 1, "--edge-width", 8, "--graph-width", 16, "--batch-size", 16]


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"needs {name} from the folder of reference material beside the checkout")
    return SHARED / name


def shared_json(name):
    return json.loads(gzip.decompress(shared(name).read_bytes()))


def skip_export(patch):
    """For tests of training alone: the export and the plots take longer than a small run."""
    for step in ("Predictor.export", "Assessment.write_plots", "write_report"):
        patch.setattr(f"tfcgnn.train.run.{step}", lambda *_, **__: None)


def train(*arguments):
    return train_command.main([str(argument) for argument in arguments])


def prepare(*arguments):
    return prepare_command.main([str(argument) for argument in arguments])


def predict(*arguments):
    return predict_command.main([str(argument) for argument in arguments])


def binary(cation, anion):
    return Structure(Lattice.cubic(3.5), [cation, anion], [[0, 0, 0], [0.5, 0.5, 0.5]])


def random_structure(seed, sites=5, elements=("Li", "O", "Fe", "Ba")):
    rng = np.random.default_rng(seed)
    lattice = np.diag(rng.uniform(3, 6, 3)) + rng.uniform(-1, 1, (3, 3))
    return Structure(lattice, list(rng.choice(elements, sites)), rng.random((sites, 3)))


def request_of(structures):
    """The inputs of `structures`, padded as TF Serving pads: with each tensor's first value."""
    longest = max(map(len, structures))

    def padded(rows):
        rows = np.asarray(rows)
        room = [(0, longest - len(rows)), (0, 0)][: rows.ndim]
        return np.pad(rows, room, constant_values=rows.flat[0])

    return {
        "lattice": np.array([item.lattice.matrix for item in structures]),
        "frac_coords": np.array([padded(item.frac_coords) for item in structures]),
        "atomic_numbers": np.array([padded(item.atomic_numbers) for item in structures], np.int32),
        "num_atoms": np.array([len(item) for item in structures], np.int32),
    }


def session_of(saved_model):
    """A function that runs a signature as TF Serving does: by feeds and fetches in a session."""
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        loaded = tf.compat.v1.saved_model.load(session, ["serve"], str(saved_model))

    def serve(name, inputs):
        signature = loaded.signature_def[name]
        fetches = {key: output.name for key, output in signature.outputs.items()}
        for key in inputs:  # unlike Python's `run`, the server checks no shape
            session.graph.get_tensor_by_name(
                signature.inputs[key].name
            )._shape_val = tf.TensorShape(None)
        return session.run(fetches, {signature.inputs[key].name: inputs[key] for key in inputs})

    return serve


def unreduced(bonded):
    """The full graph, in the form of a quotient."""
    nodes, edges = np.ones(len(bonded.sites)), np.ones(len(bonded.senders))
    return CrystalGraph(bonded.sites, nodes, bonded.senders, bonded.receivers, edges)


def write_cif_folder(folder):
    """Sixty salts, with targets that follow from their elements."""
    cations = ["Li", "Na", "K", "Rb", "Mg", "Ca", "Sr", "Ba", "Zn", "Cu"]
    rows = []
    for cation, anion in itertools.product(cations, ["F", "Cl", "Br", "I", "O", "S"]):
        binary(cation, anion).to(str(folder / f"{cation}{anion}.cif"))
        difference = Element(anion).X - Element(cation).X
        gap = 100 * Element(anion).X if len(rows) % 4 else None
        rows.append({"id": cation + anion, "energy": -difference, AWKWARD_NAME: gap})
    pd.DataFrame(rows).to_csv(folder / "targets.csv", index=False)
    return folder


def write_tu_folder(folder, count=60):
    """Rings (class -1), stars (007) and paths (1), with the size as a graph attribute."""
    makers = {"-1": nx.cycle_graph, "007": nx.star_graph, "1": nx.path_graph}
    lines, networks, first = collections.defaultdict(list), [], 1
    for index, label in zip(range(count), itertools.cycle(makers)):
        network = makers[label](4 + index // 3 % 5)
        for node in network:
            network.nodes[node].update(label=node % 2, attributes=[100.0 * (index % 7), 1.5])
            lines["graph_indicator"].append(index + 1)
            lines["node_labels"].append(node % 2)
            lines["node_attributes"].append(f"{100.0 * (index % 7)}, 1.5")
        lines["A"] += [f"{one + first}, {other + first}" for one, other in network.edges()]
        lines["graph_labels"].append(label)
        lines["graph_attributes"].append(len(network))
        networks.append(network)
        first += len(network)
    folder.mkdir()
    for part, rows in lines.items():
        (folder / f"DS_{part}.txt").write_text("".join(f"{row}\n" for row in rows))
    return networks


def bonds_of(crystal, rule=None):
    (bonded,) = (rule or BondRule())([crystal])
    if isinstance(bonded, Exception):
        raise bonded
    return bonded


def read_for_training(source, targets=(), **options):
    """The ids, graphs and target values that training would get."""
    data, recipe = read_data(source, **options), GraphRecipe(resolve({"cache": False}))
    labels = labels_of(data, recipe, Roles(targets))
    return types.SimpleNamespace(
        ids=data.ids,
        target_names=labels.names,
        graphs=data.graphs(recipe).by_row,
        values=labels.values,
    )


def stock_model(width=16):
    """Of TF-GNN's and Keras's own layers alone, which know nothing of multiplicity."""
    keras, gnn = tf.keras.layers, tfgnn.keras.layers

    def first_state(atoms, node_set_name):
        numbers = keras.IntegerLookup(vocabulary=[*range(1, 60)])(atoms["atomic_number"].values)
        return keras.Embedding(60, width)(numbers)

    inputs = tf.keras.Input(type_spec=tfcgnn.crystal_spec())
    graph = gnn.MapFeatures(node_sets_fn=first_state)(inputs)
    conv = gnn.SimpleConv(keras.Dense(width, "tanh"), "sum")
    update = gnn.NodeSetUpdate({"bonds": conv}, gnn.NextStateFromConcat(keras.Dense(width)))
    graph = gnn.GraphUpdate(node_sets={"atoms": update})(graph)
    pooled = gnn.Pool(tfgnn.CONTEXT, "mean", node_set_name="atoms")(graph)
    return tf.keras.Model(inputs, keras.Dense(1, kernel_regularizer="l2")(pooled))
