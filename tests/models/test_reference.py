"""The original program's outputs and gradients, with its weights put into our model.

original_outputs.json.gz has those of github.com/Tony-Y/cgnn at 61ef307, in float64, for six made-up
crystals and random weights. The larger set beside the checkout has the same form.
"""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest

import tfcgnn
from tests.support import random_structure, shared_json, unreduced
from tfcgnn.graph_schema.crystal import crystal_tensor
from tfcgnn.graphs.crystals.crystal import BondedSites, Sites
from tfcgnn.keras2 import tf
from tfcgnn.runs.weights import named_weights

CASES = [
    *("plain", "benchmark", "no_edgenet", "complete", "bilinear"),
    *("fast_activation_last", "aggregate", "edge_gate_only", "all_batch_norms"),
]
OWN_CASES = ["benchmark", "no_edgenet", "complete", "bilinear", "aggregate"]
OWN = json.loads(gzip.decompress(Path(__file__).with_name("original_outputs.json.gz").read_bytes()))
SAME_MEANING = {
    "width": "n_hidden_feat",
    "blocks": "n_conv",
    "edge_layers": "n_edge_net_layers",
    "edge_width": "n_edge_net_feat",
    "edge_activation": "edge_net_activation",
    "edge_shortcut": "use_edge_net_shortcut",
    "edge_batch_norm": "use_edge_net_batch_norm",
    "edge_bias": "edge_net_bias",
    "cardinality": "edge_net_cardinality",
    "branch_width": "edge_net_width",
    "conv_batch_norm": "use_edge_batch_norm",
    "conv_bias": "conv_bias",
    "mfc_layers": "n_postconv_net_layers",
    "mfc_activation": "postconv_net_activation",
    "mfc_batch_norm": "use_postconv_net_batch_norm",
    "mfc_bias": "postconv_net_bias",
    "block_batch_norm": "use_node_batch_norm",
    "gated_pooling": "gated_pooling",
    "pool_all_blocks": "full_pooling",
    "graph_layers": "n_fc",
    "graph_width": "n_graph_feat",
    "graph_activation": "activation",
    "graph_batch_norm": "use_batch_norm",
    "extensive": "use_extension",
}
LEAVES = {
    "kernel": "weight",
    "bias": "bias",
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}
EDGE = r"block_(\d)/conv/edge_net/(?:residual_\d/)?layer_(\d)"
# Our layer, and the places where the original may keep it.
PLACES = {
    "embedding": ["embedding.linear"],
    r"block_(\d)/conv/gate": [r"convs.\1.linear"],
    r"block_(\d)/conv/value": [r"convs.\1.linear_h", r"convs.\1.linear"],
    r"block_(\d)/conv/gate/norm": [r"convs.\1.gate_activation.0"],
    r"block_(\d)/conv/value/norm": [r"convs.\1.edge_activation.0"],
    r"block_(\d)/finish/norm": [r"convs.\1.node_activation.0"],
    r"block_(\d)/mfc_net/layer_(\d)": [r"convs.\1.postconv_network.linears.\2"],
    r"block_(\d)/mfc_net/layer_(\d)/norm": [r"convs.\1.postconv_network.linears.\2.1"],
    r"block_(\d)/conv/edge_net/residual_(\d)/shortcut": [r"convs.\1.edge_network.shortcuts.\2"],
    EDGE + "/node": [
        r"convs.\1.edge_network.node_linears.\2",
        r"convs.\1.edge_network.bilinears.\2.fc_in1",
    ],
    EDGE + "/edge": [
        r"convs.\1.edge_network.edge_linears.\2",
        r"convs.\1.edge_network.bilinears.\2.fc_in2",
    ],
    EDGE + "/(node|edge)/norm": [r"convs.\1.edge_network.\3_linears.\2.1"],
    EDGE + "/merge": [r"convs.\1.edge_network.bilinears.\2.fc_out"],
    EDGE + "/bilinear": [r"convs.\1.edge_network.bilinears.\2"],
    r"pooling/pool_(\d)/gate": [r"pre_poolings.\1.linear", "pre_poolings.2.linear"],
    r"pooling/mix_(\d)": [r"pooling.linears.\1"],
    "pooling/finish/norm": ["pooling.activation.0"],
    r"graph_net/layer_(\d)": [r"fcs.\1.linear"],
    r"graph_net/layer_(\d)/norm": [r"fcs.\1.activation.0"],
    "output/dense": ["regression.linear"],
}


def our_settings(options):
    activations = {None: "linear", "ssp": "shifted_softplus"}
    kind = "bilinear"
    if options["use_aggregated_edge_network"]:
        kind = "aggregate"
    elif options["use_fast_edge_network"]:
        kind = ["fast", "fast-factors"][options["fast_edge_network_type"]]
    return {ours: options[theirs] for ours, theirs in SAME_MEANING.items()} | {
        "element_features": False,
        "edge_kind": kind,
        "value_source": ["edge", "node"][options["conv_type"]],
        "value_activation": activations.get(options["edge_activation"], options["edge_activation"]),
        "block_activation": activations.get(options["node_activation"], options["node_activation"]),
    }


def their_value(name, shape, weights):
    layer, leaf = name.rsplit("/", 1)
    match, places = next((m, p) for key, p in PLACES.items() if (m := re.fullmatch(key, layer)))
    places = [match.expand(place) for place in places]
    if len(shape) == 4:
        groups = [weights[f"{places[0]}.bilinears.{i}.weight"] for i in range(shape[0])]
        return np.moveaxis(groups, 1, -1)
    keys = [f"{place}{wrapped}.{LEAVES[leaf]}" for place in places for wrapped in ("", ".0")]
    value = np.moveaxis(next(weights[key] for key in keys if key in weights), 0, -1)
    return value[..., : shape[-1]] if layer.endswith("gate") else value[..., -shape[-1] :]


@pytest.fixture(params=["float32", "float64"])
def precision(request):
    tf.keras.mixed_precision.set_global_policy(request.param)
    yield request.param
    tf.keras.mixed_precision.set_global_policy("float32")


@pytest.mark.parametrize("reduce", [unreduced, BondedSites.quotient])
@pytest.mark.parametrize(
    ("is_own", "name"), [*((True, name) for name in OWN_CASES), *((False, name) for name in CASES)]
)
def test_outputs_and_gradient(is_own, name, reduce, precision):
    reference = OWN if is_own else shared_json("reference/cgnn-outputs.json.gz")
    case = reference["cases"][name]
    graphs = []
    for crystal in reference["crystals"]:
        pairs = [(j, i) for i, some in enumerate(crystal["neighbors"]) for j in some]
        bonded = BondedSites(Sites.ordered(crystal["atomic_numbers"]), *np.array(pairs).T)
        graphs.append(reduce(bonded))
    model = tfcgnn.CGNN(elements=reference["species"], **our_settings(case["options"]))
    graph = crystal_tensor(graphs, model.settings)
    for key, weight in named_weights(model).items():
        weight.assign(their_value(key, weight.shape, case["weights"]))

    def assert_close(ours, theirs, tolerance=1e-4 if is_own and precision == "float32" else 1e-5):
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)

    assert_close(model(graph)[:, 0], case["inference_output"])
    with tf.GradientTape() as tape:
        outputs = model(graph, training=True)[:, 0]
        loss = tf.reduce_mean((outputs - reference["targets"]) ** 2)
    assert_close(outputs, case["training_output"])
    gradient = tf.transpose(tape.gradient(loss, model.embedding.kernel))
    # Rounding to float32 moves these gradients by up to 1e-4 of their size, depending on the CPU.
    is_touchy = precision == "float32" and (is_own or name == "fast_activation_last")
    assert_close(gradient, case["embedding_gradient"], *[2e-3 if is_own else 3e-4] * is_touchy)


@pytest.mark.parametrize("name", ["benchmark", "no_edgenet", "complete"])
def test_the_presets_are_the_originals_models(name):
    sizes = {"width": 4, "blocks": 3, "edge_width": 3, "graph_width": 5}
    preset = tfcgnn.CGNN(f"cgnn-{name.replace('_', '-')}", **sizes)
    theirs = tfcgnn.CGNN(**our_settings(OWN["cases"][name]["options"]))
    theirs.set_weights(preset.get_weights())
    graph = tfcgnn.crystal_graphs([random_structure(0)])
    np.testing.assert_array_equal(preset(graph), theirs(graph))
