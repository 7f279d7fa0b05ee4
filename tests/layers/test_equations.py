"""Each layer against its equation in NumPy, on a graph with other names and no multiplicity."""

import json

import numpy as np
import pytest

from tfcgnn import layers
from tfcgnn.keras2 import tf, tfgnn

RNG = np.random.default_rng(0)
H = RNG.normal(size=(7, 5)).astype(np.float32)
J, I = np.array([1, 2, 2, 0, 0, 5, 6, 4, 4]), np.array([0, 0, 0, 1, 2, 4, 4, 5, 4])  # noqa: E741
LENGTH = RNG.normal(size=(9, 3)).astype(np.float32)
CONTEXT = RNG.normal(size=(2, 5)).astype(np.float32)
SPAN = np.linspace(0.5, 9, 9, dtype=np.float32)[:, None]
KIND = np.array([3, 7, 7, 1, 9, 3, 100])
GRAPHS = [slice(0, 4), slice(4, 7)]
ON_EDGES, ON_NODES = {"edge_set_name": "cites"}, {"node_set_name": "papers"}


def graph(state=H, **features):
    return tfgnn.GraphTensor.from_pieces(
        tfgnn.Context.from_fields(features={tfgnn.HIDDEN_STATE: CONTEXT}),
        {
            "papers": tfgnn.NodeSet.from_fields(
                sizes=[4, 3], features={tfgnn.HIDDEN_STATE: state, "kind": KIND, **features}
            )
        },
        {
            "cites": tfgnn.EdgeSet.from_fields(
                sizes=[5, 4],
                features={"length": LENGTH, "span": SPAN},
                adjacency=tfgnn.Adjacency.from_indices(("papers", J), ("papers", I)),
            )
        },
    )


def elu(x):
    return np.where(x > 0, x, np.expm1(x))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.log1p(np.exp(x))


def linear(dense, x):
    return x @ dense.kernel.numpy() + (dense.bias.numpy() if dense.use_bias else 0)


def normed(owner, x):
    standard = (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5)
    return standard * owner.norm.gamma.numpy() + owner.norm.beta.numpy()


def summed(messages, receivers=I):
    return np.array([messages[receivers == node].sum(0) for node in range(7)])


def means(x):
    return np.array([x[nodes].mean(0) for nodes in GRAPHS])


def gated(conv, x, value=None):
    return sigmoid(linear(conv.gate, x)) * linear(conv.value, x if value is None else value)


def fast(layer, e):
    return elu(linear(layer.node, H[I]) * linear(layer.edge, e))


def with_sender(layer):
    return elu(linear(layer.node, H[I]) + linear(layer.edge, LENGTH) + linear(layer.sender, H[J]))


def bilinear(layer, e):
    return np.einsum("ep,pqr,eq->er", H[I], layer.bilinear.kernel, e)


def aggregate(layer, inner):
    left, right = elu(linear(layer.node, H[I])), elu(linear(layer.edge, H[J]))
    total = 0
    for index, kernel in enumerate(layer.bilinear.kernel.numpy()):
        cut = slice(2 * index, 2 * index + 2)
        branch = np.einsum("ep,pqr,eq->er", left[:, cut], kernel, right[:, cut])
        total = total + inner(branch) @ layer.merge.kernel.numpy()[cut]
    return elu(total)


def over_neighbours(layer, statistic, dense=None):
    messages = linear(dense or layer.neighbours, H[J])
    received = [messages[node == I] for node in range(7)]
    return np.array([statistic(some, 0) if len(some) else 0 * messages[0] for some in received])


def gru(cell, x, h):
    kernel, recurrent, bias = cell.get_weights()
    (xz, xr, xn), (hz, hr, hn) = (
        np.hsplit(x @ kernel + bias[0], 3),
        np.hsplit(h @ recurrent + bias[1], 3),
    )
    keep = sigmoid(xz + hz)
    return keep * h + (1 - keep) * np.tanh(xn + sigmoid(xr + hr) * hn)


def one_hot_embedding(layer):
    return (KIND[:, None] == np.array([7, 3, 1])) @ layer.kernel.numpy()


DESCRIPTORS = RNG.normal(size=(10, 2))
# name: (the layer, its call's arguments, its equation)
CASES = {
    "embedding of vectors": (
        lambda: layers.NodeEmbedding(4, feature_name=tfgnn.HIDDEN_STATE),
        ON_NODES,
        lambda m: H @ m.dense.kernel.numpy(),
    ),
    "embedding of ids": (
        lambda: layers.NodeEmbedding(4, [7, 3, 1], feature_name="kind"),
        ON_NODES,
        one_hot_embedding,
    ),
    "embedding with descriptors": (
        lambda: layers.NodeEmbedding(4, [7, 3, 1], feature_name="kind", descriptors=DESCRIPTORS),
        ON_NODES,
        lambda m: (
            one_hot_embedding(m)
            + (KIND[:, None] == np.arange(10)) @ DESCRIPTORS @ m.projection.numpy()
        ),
    ),
    "gated": (lambda: layers.GatedConv(4), ON_EDGES, lambda m: summed(gated(m, H[J]))),
    "gated, towards the source": (
        lambda: layers.GatedConv(4, receiver_tag=tfgnn.SOURCE, use_bias=True),
        ON_EDGES,
        lambda m: summed(gated(m, H[I]), J),
    ),
    "gated, from an edge feature": (
        lambda: layers.GatedConv(4, edge_input_feature="length"),
        ON_EDGES,
        lambda m: summed(gated(m, LENGTH)),
    ),
    "gated, with norms over edges": (
        lambda: layers.GatedConv(4, use_batch_norm=True, activation="shifted_softplus"),
        ON_EDGES,
        lambda m: summed(
            sigmoid(normed(m.gate, linear(m.gate, H[J])))
            * (softplus(normed(m.value, linear(m.value, H[J]))) - np.log(2))
        ),
    ),
    "gated, value from the node": (
        lambda: layers.GatedConv(4, edge_net=layers.FastEdgeLayer(3), value_from_node=True),
        ON_EDGES,
        lambda m: summed(gated(m, fast(m.edge_net, H[J]), H[J])),
    ),
    "bilinear": (
        lambda: layers.BilinearEdgeLayer(4, use_bias=True),
        ON_EDGES,
        lambda m: elu(bilinear(m, H[J]) + m.bilinear.bias.numpy()),
    ),
    "bilinear, normed, from an edge feature": (
        lambda: layers.BilinearEdgeLayer(4, use_batch_norm=True, edge_input_feature="length"),
        ON_EDGES,
        lambda m: elu(normed(m.finish, bilinear(m, LENGTH))),
    ),
    "fast": (lambda: layers.FastEdgeLayer(4, use_bias=True), ON_EDGES, lambda m: fast(m, H[J])),
    "fast, factors activated and normed": (
        lambda: layers.FastEdgeLayer(4, activate_factors=True, use_batch_norm=True),
        ON_EDGES,
        lambda m: (
            elu(normed(m.node, linear(m.node, H)))[I] * elu(normed(m.edge, linear(m.edge, H[J])))
        ),
    ),
    "gated and scaled, from an edge feature and the sender": (
        lambda: layers.GatedConv(
            4,
            edge_net=layers.AdditiveEdgeLayer(3, add_sender=True, edge_input_feature="length"),
            scale=0.3,
        ),
        ON_EDGES,
        lambda m: 0.3 * summed(gated(m, with_sender(m.edge_net))),
    ),
    "length basis": (
        lambda: layers.LengthBasis(4, shortest=1, longest=np.e**2, feature_name="span"),
        ON_EDGES,
        lambda _: np.hstack(
            [np.exp(-((np.log(SPAN) - [0, 1, 2]) ** 2) / 2), 8 * np.log(SPAN / 2.8)]
        ),
    ),
    "additive": (
        lambda: layers.AdditiveEdgeLayer(4, use_bias=True),
        ON_EDGES,
        lambda m: elu(linear(m.node, H[I]) + linear(m.edge, H[J])),
    ),
    "aggregate, as in the program": (
        lambda: layers.AggregateEdgeLayer(4, cardinality=3, branch_width=2),
        ON_EDGES,
        lambda m: aggregate(m, elu),
    ),
    "aggregate, as in the paper": (
        lambda: layers.AggregateEdgeLayer(4, cardinality=3, branch_width=2, branch_activation=None),
        ON_EDGES,
        lambda m: aggregate(m, lambda x: x),
    ),
    "residual": (
        lambda: layers.EdgeResNet(layers.FastEdgeLayer(4)),
        ON_EDGES,
        lambda m: linear(m.shortcut, H[J]) + fast(m.layer, H[J]),
    ),
    "stack": (
        lambda: layers.EdgeNet([layers.FastEdgeLayer(3), layers.BilinearEdgeLayer(4)]),
        ON_EDGES,
        lambda m: elu(bilinear(m.layers[1], fast(m.layers[0], H[J]))),
    ),
    "mfc": (
        lambda: layers.MFCNet([3, 4]),
        ON_NODES,
        lambda m: elu(linear(m.stack[1], elu(linear(m.stack[0], H)))),
    ),
    "mfc, celu": (
        lambda: layers.MFCNet(4, activation="celu(0.5)"),
        ON_NODES,
        lambda m: 0.5 * elu(linear(m.stack[0], H) / 0.5),
    ),
    "block": (
        lambda: layers.ConvBlock(layers.GatedConv(3), layers.MFCNet(5)),
        ON_NODES,
        lambda m: H + elu(linear(m.mfc_net.stack[0], summed(gated(m.conv, H[J])))),
    ),
    "block, normed after the shortcut": (
        lambda: layers.ConvBlock(layers.GatedConv(5), use_batch_norm=True, activation="celu"),
        ON_NODES,
        lambda m: elu(normed(m.finish, H + summed(gated(m.conv, H[J])))),
    ),
    "plain pooling": (layers.NodePooling, ON_NODES, lambda m: means(H)),
    "sum pooling": (
        lambda: layers.NodePooling(reduce_type="sum"),
        ON_NODES,
        lambda m: means(H) * [[4], [3]],
    ),
    "gated pooling": (
        lambda: layers.NodePooling(gated=True),
        ON_NODES,
        lambda m: means(sigmoid(linear(m.gate, H)) * H),
    ),
    "last block": (lambda: layers.BlockPooling("papers"), {}, lambda m: softplus(means(H))),
    "graph level": (
        lambda: layers.GraphLevelNet([3, 4]),
        {},
        lambda m: softplus(linear(m.stack[1], softplus(linear(m.stack[0], CONTEXT)))),
    ),
    "1-gnn": (
        lambda: layers.GraphConv(4),
        ON_NODES,
        lambda m: elu(linear(m.own, H) + summed(linear(m.neighbours, H[J]))),
    ),
    "1-gnn, mean, concatenated": (
        lambda: layers.GraphConv(5, aggregation="mean", merge="concat"),
        ON_NODES,
        lambda m: elu(np.hstack([linear(m.own, H), over_neighbours(m, np.mean)])),
    ),
    "1-gnn, max, GRU": (
        lambda: layers.GraphConv(4, aggregation="max", merge="gru", activation=None),
        ON_NODES,
        lambda m: gru(m.cell, over_neighbours(m, np.max), linear(m.own, H)),
    ),
    "k-gnn, local": (
        lambda: layers.KSetConv(4, local_edge_set_name="cites"),
        ON_NODES,
        lambda m: elu(linear(m.own, H) + summed(linear(m.neighbours, H[J]))),
    ),
    "k-set start": (
        lambda: layers.KSetStart(
            4, [7, 3, 1], activation="elu", edge_set_name="cites", feature_name="kind"
        ),
        ON_NODES,
        lambda m: elu(one_hot_embedding(m.embedding) + over_neighbours(m, np.mean, m.members)),
    ),
    "k-set readout": (
        lambda: layers.KSetReadout(["papers", "papers"], reduce_type="sum"),
        {},
        lambda m: np.tile(means(H) * [[4], [3]], 2),
    ),
    "output": (
        lambda: layers.LinearOutput(2, mean=[1, -2], scale=[3, 0.5], extensive_in="papers"),
        {},
        lambda m: (linear(m.dense, CONTEXT) * [3, 0.5] + [1, -2]) * [[4], [3]],
    ),
}


def built(name):
    make, arguments, equation = CASES[name]
    layer = make()
    layer(graph(), **arguments)
    for weight in layer.trainable_weights:
        weight.assign(np.random.default_rng(list(weight.shape)).normal(0, 0.5, weight.shape))
    return layer, arguments, equation


@pytest.mark.parametrize("name", CASES)
def test_the_layer_and_its_copy_from_json_follow_the_equation(name):
    layer, arguments, equation = built(name)
    copy = tf.keras.layers.deserialize(json.loads(json.dumps(tf.keras.layers.serialize(layer))))
    copy(graph(), **arguments)
    copy.set_weights(layer.get_weights())
    for each in (layer, copy):
        outputs = each(graph(), **arguments, training=True)
        np.testing.assert_allclose(outputs, equation(layer), atol=2e-5, rtol=1e-5)


def test_every_public_layer_has_a_case():
    covered = {type(make()).__name__ for make, _, _ in CASES.values()}
    assert covered == {name for name in layers.__all__ if not name.endswith("GraphUpdate")}


def test_pooling_of_all_blocks():
    layer = layers.BlockPooling("papers", 2)
    outputs = layer([graph(), graph(H**2)])
    expected = softplus(linear(layer.mixes[0], means(H)) + linear(layer.mixes[1], means(H**2)))
    np.testing.assert_allclose(outputs, expected, atol=1e-5)


def test_a_mixed_site_is_the_weighted_sum_of_its_elements():
    ids = tf.ragged.constant([[1, 2], [2], [], [0], [1], [1], [1]])
    shares = tf.ragged.constant([[0.25, 0.5], [1], [], [1], [1], [1], [1]])
    layer = layers.NodeEmbedding(4, 3)
    outputs = layer(graph(atomic_number=ids, occupancy=shares), **ON_NODES)
    expected = np.array([[0, 0.25, 0.5], [0, 0, 1], [0, 0, 0], [1, 0, 0]]) @ layer.kernel.numpy()
    np.testing.assert_allclose(outputs[:4], expected, atol=1e-6)


def test_the_layers_drop_into_graph_update_and_survive_saving(tmp_path):
    gnn = tfgnn.keras.layers
    conv = layers.GatedConv(4, edge_input_feature=tfgnn.HIDDEN_STATE, use_batch_norm=True)
    next_state = gnn.NextStateFromConcat(tf.keras.layers.Dense(4))
    updates = [
        gnn.GraphUpdate(node_sets={"papers": layers.NodeEmbedding(4, 10, feature_name="kind")}),
        gnn.GraphUpdate(
            edge_sets={"cites": layers.EdgeResNet(layers.BilinearEdgeLayer(3))},
            node_sets={"papers": gnn.NodeSetUpdate({"cites": conv}, next_state)},
        ),
        gnn.GraphUpdate(node_sets={"papers": layers.ConvBlock(layers.GatedConv(4))}),
        gnn.GraphUpdate(node_sets={"papers": layers.MFCNet(4)}),
        gnn.GraphUpdate(context=layers.BlockPooling("papers", gated=True)),
        gnn.GraphUpdate(context=layers.GraphLevelNet(3)),
    ]
    inputs = state = tf.keras.Input(type_spec=graph().spec)
    for update in updates:
        state = update(state)
    model = tf.keras.Model(inputs, layers.LinearOutput()(state))
    model.compile("adam", "mse")
    before = [weight.numpy() for weight in model.weights]
    model.fit(tf.data.Dataset.from_tensors((graph(), [[1.0], [2.0]])), verbose=0)
    assert all((old != new.numpy()).any() for old, new in zip(before, model.weights, strict=True))

    model.save(tmp_path / "saved", include_optimizer=False)
    copy = tf.keras.models.load_model(tmp_path / "saved")
    np.testing.assert_allclose(copy(graph()), model(graph()), atol=1e-6)


def test_the_bilinear_layer_holds_no_edges_by_width_by_width_tensor():
    layer = layers.BilinearEdgeLayer(5)
    layer(graph(), **ON_EDGES)

    @tf.function
    def gradients(state):
        with tf.GradientTape() as tape:
            tape.watch(state)
            total = tf.reduce_sum(layer(graph(state), **ON_EDGES))
        return tape.gradient(total, [state, *layer.trainable_weights])

    traced = gradients.get_concrete_function(tf.constant(H)).graph
    bodies = [op.get_attr("body").name for op in traced.get_operations() if "While" in op.type]
    assert len(bodies) == 2
    sizes = [out.shape.num_elements() or 0 for op in traced.get_operations() for out in op.outputs]
    assert max(sizes) < len(J) * 5 * 5
    # A loop that kept a product per step for the gradient would push it onto a list.
    library = traced.as_graph_def().library
    assert not any(node.op == "TensorListPushBack" for f in library.function for node in f.node_def)


def test_batch_norm_learns_pytorchs_running_statistics_and_survives_no_rows():
    layer = layers.MFCNet(2, use_batch_norm=True)
    counts = np.array([2, 1, 0, 3, 1, 1, 0])
    layer(graph(multiplicity=counts), **ON_NODES, training=True)
    outputs = layer(graph(multiplicity=0 * counts), **ON_NODES, training=True)
    rows, norm = np.repeat(linear(layer.stack[0], H), counts, axis=0), layer.stack[0].norm
    np.testing.assert_allclose(norm.moving_mean, 0.1 * rows.mean(0), atol=1e-6)
    np.testing.assert_allclose(norm.moving_variance, 0.9 + 0.1 * rows.var(0, ddof=1), atol=1e-6)
    assert np.isfinite(outputs).all()
