import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfcgnn.graph_schema.segments import owners_and_ranks
from tfcgnn.keras2 import tf
from tfcgnn.layers.shared.sparse import SparseMatrix, portable_ops


@pytest.mark.parametrize("ops", [contextlib.nullcontext, portable_ops])
@given(st.integers(0, 4), st.integers(0, 4), st.integers(0, 12), st.booleans())
def test_the_product_and_gradient_are_the_dense_matrix_s(ops, height, width, entries, counting):
    rng, entries = np.random.default_rng(entries), entries if height and width else 0
    rows, columns = (rng.integers(max(size, 1), size=entries) for size in (height, width))
    if counting:
        width, columns = entries, np.arange(entries)
    weights, values, upstream = (
        rng.normal(size=shape).astype(np.float32) for shape in (entries, (width, 3), (height, 3))
    )
    dense = np.zeros((height, width))
    np.add.at(dense, (rows, columns), weights)
    variable, entry = tf.Variable(values), tf.Variable(weights)
    with ops(), tf.GradientTape() as tape:
        given_columns = None if counting else tf.constant(columns)
        matrix = SparseMatrix(height, tf.constant(rows), given_columns, 1 * entry)
        product = matrix @ (1 * variable)
    np.testing.assert_allclose(product, dense @ values, atol=1e-5)
    gradient, by_entry = tape.gradient(product, [variable, entry], tf.constant(upstream))
    np.testing.assert_allclose(tf.convert_to_tensor(gradient), dense.T @ upstream, atol=1e-5)
    np.testing.assert_allclose(by_entry, (upstream @ values.T)[rows, columns], atol=1e-5)


@given(st.lists(st.integers(0, 4)))
def test_owners_and_ranks(sizes):
    found = np.stack(owners_and_ranks(tf.constant(sizes, tf.int32)), axis=1)
    assert found.tolist() == [[run, i] for run, size in enumerate(sizes) for i in range(size)]
