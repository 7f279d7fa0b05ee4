"""Graphs and models cannot be mismatched."""

import numpy as np
import pytest

import tfcgnn
from tests.support import binary, random_structure, request_of, session_of, stock_model
from tfcgnn.graph_schema.recipe_mark import mark_of
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.settings.presets import PRESETS
from tfcgnn.settings.resolve import resolve, settings_of_mark

CRYSTALS = [binary("Na", "Cl") * (2, 1, 1), random_structure(0), random_structure(1)]


def trained(model, **settings):
    model.compile("sgd", "mae")
    graphs = tfcgnn.crystal_graphs(CRYSTALS, **settings)
    model.fit(tfcgnn.batches(graphs, [1, 2, 3]), verbose=0)
    return model


@pytest.mark.parametrize("changes", [{}, {"radius_factor": 1.3, "quotient": False}])
@pytest.mark.parametrize("preset", [name for name in PRESETS if "gnn" in name])
def test_graphs_say_how_they_were_built(preset, changes):
    build = tfcgnn.crystal_graphs if preset.startswith("cgnn") else tfcgnn.kset_graphs
    found = settings_of_mark(mark_of(build([], preset, **changes).spec))
    assert found.of_graphs() == resolve({"preset": preset, **changes}).of_graphs()


def test_a_shipped_or_a_new_model_refuses_other_graphs():
    with pytest.raises(tfcgnn.InputError, match=r"neighbours=12, but .* neighbours=6"):
        tfcgnn.load("formation_energy_distance").model(
            tfcgnn.crystal_graphs(CRYSTALS, "cgnn-distance", neighbours=6)
        )
    with pytest.raises(tfcgnn.InputError, match="hops=3"):
        tfcgnn.CGNN("cgnn-ksets", blocks=1)(tfcgnn.crystal_graphs(CRYSTALS, hops=2))


def test_an_export_keeps_the_bond_settings_of_training(tmp_path):
    settings = {"preset": "cgnn-distance", "neighbours": 5}
    model = trained(tfcgnn.CGNN("cgnn-distance", blocks=1, scale=10), **settings)
    model = tfcgnn.CGNN.from_config(model.get_config())  # which keeps the recipe
    with pytest.raises(tfcgnn.InputError, match="neighbours=5"):
        tfcgnn.export(model, tmp_path, neighbours=7)
    served = session_of(tfcgnn.export(model, tmp_path))("structures", request_of(CRYSTALS))
    expected = model(tfcgnn.crystal_graphs(CRYSTALS, **settings))
    np.testing.assert_allclose(served["output"], expected, atol=1e-4)


def test_stock_layers_are_served_rightly_or_not_at_all(tmp_path):
    with pytest.raises(tfcgnn.InputError, match=r"ignores multiplicity.*quotient=False"):
        tfcgnn.export(trained(stock_model()), tmp_path / "served")
    assert not (tmp_path / "served").exists()

    settings = {"quotient": False, "neighbours": 4}
    model = trained(stock_model(), **settings)
    serve = session_of(tfcgnn.export(model, tmp_path))
    expected = model(tfcgnn.crystal_graphs(CRYSTALS, **settings))
    np.testing.assert_allclose(serve("structures", request_of(CRYSTALS))["output"], expected, 1e-4)
    reduced = tfgnn.write_example(tfcgnn.crystal_graphs(CRYSTALS[0], neighbours=4))
    with pytest.raises(tf.errors.InvalidArgumentError, match="takes full graphs"):
        serve("serving_default", {"examples": [reduced.SerializeToString()]})


def test_an_output_that_depends_on_the_rest_of_the_batch_is_not_exported(tmp_path):
    class Mixing(tfcgnn.KGNN):
        def call(self, graph):
            return super().call(graph) * tf.cast(graph.num_components, tf.float32)

    model = Mixing.for_graphs(tfcgnn.kset_graphs(CRYSTALS, "1-gnn"), "1-gnn", node_layers=0)
    with pytest.raises(tfcgnn.InputError, match="whatever else is in the batch"):
        tfcgnn.export(model, tmp_path)
