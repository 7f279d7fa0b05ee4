import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcgnn
from tests.support import binary, random_structure
from tfcgnn.keras2 import tf

STRUCTURES = [random_structure(n, n) for n in range(1, 7)] + [binary({"K": 0.5, "Na": 0.5}, "F")]


@settings(max_examples=10)
@given(st.lists(st.integers(0, 6), min_size=1, max_size=9))
def test_a_batch_equals_its_graphs_built_together(rows):
    ((batch, labels),) = tfcgnn.batches(tfcgnn.crystal_graphs(STRUCTURES), range(7), rows=rows)
    expected = tfcgnn.crystal_graphs([STRUCTURES[row] for row in rows])
    assert labels[:, 0].numpy().tolist() == rows
    ours, theirs = (tf.nest.flatten(g, expand_composites=True) for g in (batch, expected))
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(one, other)


def test_each_pass_has_every_graph_once_in_a_new_order():
    data = tfcgnn.batches(
        tfcgnn.crystal_graphs(STRUCTURES), range(7), batch_size=3, shuffle=True, seed=1
    )
    first, second = (np.concatenate([y[:, 0] for _, y in data]).tolist() for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(7))


def test_no_autotuning_thread_can_hold_up_the_end_of_an_epoch():
    graphs = tfcgnn.crystal_graphs([random_structure(0)])
    assert tfcgnn.batches(graphs).options().autotune.enabled is False


def test_targets_and_rows_must_fit_the_graphs():
    graphs = tfcgnn.crystal_graphs(STRUCTURES)
    with pytest.raises(tfcgnn.InputError, match="7 graphs but 2 rows"):
        tfcgnn.batches(graphs, [1, 2])
    with pytest.raises(tfcgnn.InputError, match="row numbers"):
        tfcgnn.batches(graphs, rows=[7])


def test_weights_named_targets_and_missing_values_give_the_right_loss():
    graphs, model = tfcgnn.crystal_graphs(STRUCTURES), tfcgnn.CGNN(outputs=2, blocks=1)
    truth = np.array([[1, 2, np.nan, 4, np.nan, 6, 7], [0, np.nan, 3, 3, np.nan, np.nan, 1]]).T
    errors, weights = np.abs(model(graphs).numpy() - truth), np.arange(7.0)
    model.compile(loss="mae", run_eagerly=True)
    loss = model.evaluate(tfcgnn.batches(graphs, truth, rows=[0, 1, 2, 3, 5]), verbose=0)
    assert loss == pytest.approx(np.nanmean(errors[[0, 1, 2, 3, 5]]), rel=1e-5)
    loss = model.evaluate(tfcgnn.batches(graphs, truth), verbose=0)
    assert loss == pytest.approx(np.nanmean(errors), rel=1e-5)

    outputs = model(inputs := tf.keras.Input(type_spec=tfcgnn.crystal_spec()))
    named = tf.keras.Model(inputs, {"a": outputs[:, :1], "b": outputs[:, 1:]})
    named.compile(loss="mae", run_eagerly=True)
    targets = {"a": truth[:, 0], "b": [None if np.isnan(x) else x for x in truth[:, 1]]}
    data = tfcgnn.batches(graphs, targets, sample_weights=weights, batch_size=3)
    expected = np.nanmean(errors * weights[:, None], axis=0).sum()
    assert named.evaluate(data, verbose=0)[0] == pytest.approx(expected, rel=1e-5)
