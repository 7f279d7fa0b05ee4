"""What every family must do. A family's class names a preset, and inherits the rest."""

import json
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from pymatgen.core import Structure

import tfcgnn
from benchmarks import smoothness
from tests.models import toy_family  # noqa: F401 (it registers itself)
from tests.support import binary, predict, random_structure, session_of, skip_export, train
from tfcgnn.data.padding import Padding
from tfcgnn.data.reading import read_inputs
from tfcgnn.data.survey import survey
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.multiplicity import Edges
from tfcgnn.models.family import FAMILIES
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.resolve import resolve

CRYSTALS = [binary("Na", "Cl") * (2, 1, 1), random_structure(0, 3) * (1, 2, 1), random_structure(1)]


class FamilyContract:
    small: ClassVar[dict]  # a preset, and settings that make it small
    other_graphs: ClassVar[dict]  # a change to its graphs that leaves their schema alone

    def graphs(self, crystals=CRYSTALS, sites=False, **changes):
        recipe = GraphRecipe(resolve(self.small | changes))
        return recipe.tensor(read_inputs(crystals).all_graphs(recipe), sites)

    @pytest.fixture(scope="class")
    def network(self):
        tf.keras.utils.set_random_seed(0)
        recipe = GraphRecipe(resolve(self.small))
        vocabulary = recipe.family.vocabulary([self.graphs()])
        scaling = {"outputs": 1, "mean": 0.0, "scale": 10.0}
        network = recipe.family.network(recipe.settings, vocabulary, name="it", **scaling)
        network(self.graphs(), training=True)
        assert np.ptp(network(self.graphs())) > 1e-2
        return network

    def test_the_order_of_sites_and_the_rest_of_the_batch_change_nothing(self, network):
        alone = [network(self.graphs(Structure.from_sites(one.sites[::-1]))) for one in CRYSTALS]
        np.testing.assert_allclose(np.concatenate(alone), network(self.graphs()), atol=1e-4)

    def test_padding_changes_nothing(self, network):
        graphs, family = self.graphs(), GraphRecipe(resolve(self.small)).family
        padded, _ = Padding(survey([graphs], family).sizes, 4)(graphs, tf.zeros([3, 1]))
        np.testing.assert_allclose(network(padded)[:3], network(graphs), atol=1e-4)

    def test_a_full_graph_has_only_ones_and_gives_what_its_quotient_does(self, network):
        full = self.graphs(quotient=False)
        for piece in (*full.node_sets.values(), *full.edge_sets.values()):
            assert set(piece["multiplicity"].numpy()) == {1}
        np.testing.assert_allclose(network(full), network(self.graphs()), atol=1e-4)

    @pytest.mark.parametrize("quotient", [True, False])
    def test_nodes_map_back_to_their_sites(self, quotient):
        graphs = self.graphs(sites=True, quotient=quotient)
        (nodes,) = [nodes for nodes in graphs.node_sets.values() if "sites" in nodes.features]
        labels = nodes.features.get("label", nodes.features.get("atomic_number"))
        elements = iter(np.ravel(getattr(labels, "values", labels)))
        listed = iter(nodes["sites"].to_list())
        for crystal, size in zip(CRYSTALS, nodes.sizes.numpy(), strict=True):
            own = [next(listed) for _ in range(size)]
            assert sorted(site for sites in own for site in sites) == list(range(len(crystal)))
            assert quotient or own == [[site] for site in range(len(crystal))]
            for sites in own:
                assert {crystal[site].specie.Z for site in sites} == {next(elements)}
        np.testing.assert_array_equal(nodes["sites"].row_lengths(), nodes["multiplicity"])

    def test_a_trained_network_refuses_graphs_of_another_recipe(self, network):
        (name,) = self.other_graphs
        with pytest.raises(tfcgnn.InputError, match=f"the model takes graphs with.*{name}"):
            network.predict(tfcgnn.batches(self.graphs(**self.other_graphs)), verbose=0)

    def test_it_trains_resumes_predicts_and_serves(self, cif_folder, tmp_path, monkeypatch):
        out, salt = tmp_path / "run", binary("Na", "Cl")
        settings = self.small | self.other_graphs | {"batch_size": 16, "tensorboard": False}
        with monkeypatch.context() as patch:
            skip_export(patch)
            tfcgnn.fit(cif_folder, out=out, target="energy", epochs=2, **settings)
        assert train(cif_folder, "--out", out, "--resume", "--epochs", 30) == 0
        metrics = json.loads((out / "metrics.json").read_text())
        assert metrics["test"]["energy"]["mae"] < metrics["baseline"]["energy"]["mae"] / 2

        assert predict(out, cif_folder / "NaCl.cif", "--out", tmp_path / "salt.csv") == 0
        serve = session_of(out / "serving" / "1")

        def served(graph):
            examples = [tfgnn.write_example(graph).SerializeToString()]
            return serve("serving_default", {"examples": examples})["energy"]

        expected = pd.read_csv(tmp_path / "salt.csv")["energy"]
        np.testing.assert_allclose(served(tfcgnn.load(out).graphs(salt)), expected, atol=1e-4)
        with pytest.raises(tf.errors.InvalidArgumentError, match="other settings"):
            served(self.graphs(salt, shell_gap=0.5))


class SmoothContract(FamilyContract):
    """What a preset must do besides, if it claims to have no steps."""

    @pytest.mark.parametrize("crystals", [smoothness.symmetric_cells()[:5], CRYSTALS[1:]])
    def test_a_tenth_of_the_strain_makes_a_far_smaller_step(self, crystals):
        """A jump would keep its size, and at 30% of strain several shells have crossed."""

        def steps(crystal, amounts):
            """In what a layer's sums over bonds can take in: an untrained model hardly moves."""
            path = [smoothness.strained(crystal, np.diag([0, 0, amount])) for amount in amounts]
            graphs = self.graphs(path)
            bonds = Edges(graphs, "bonds", tfgnn.TARGET)
            taken = [
                tf.reshape(values, [len(values), -1])
                for name, values in bonds.set.features.items()
                if name not in ("multiplicity", "fade_weight")
            ]
            return np.abs(
                np.diff(bonds.receiving.mean_per_graph(bonds.sum(tf.concat(taken, 1))), axis=0)
            ).max(axis=1)

        for crystal in crystals:
            amounts = np.linspace(-0.005, 0.3, 62)
            coarse = steps(crystal, amounts)
            closer = np.linspace(*amounts[coarse.argmax() :][:2], 11)
            assert steps(crystal, closer).max() < coarse.max() / 2


class TestCGNN(FamilyContract):
    small: ClassVar = {"preset": "cgnn", "width": 8, "blocks": 1, "edge_width": 8}
    other_graphs: ClassVar = {"neighbours": 8}


class TestSmoothCGNN(SmoothContract):
    small: ClassVar = {"preset": "cgnn-smooth", "width": 8, "blocks": 1, "edge_width": 8}
    other_graphs: ClassVar = {"fade": 1.3}
    test_it_trains_resumes_predicts_and_serves = None  # as test_prepared.py does that for it


class TestKGNN(FamilyContract):
    small: ClassVar = {
        **{"preset": "1-2-gnn", "width": 16, "node_layers": 1, "set_layers": 1},
        **{"head": 16, "dropout": 0, "learning_rate": 0.02},
    }
    other_graphs: ClassVar = {"local_rule": "wide"}


class TestAFamilyFromOutside(FamilyContract):
    small: ClassVar = {"preset": "bag"}
    other_graphs: ClassVar = {"heaviest": 55}


def test_every_family_inherits_the_contract():
    suites = {*FamilyContract.__subclasses__(), *SmoothContract.__subclasses__()} - {SmoothContract}
    tested = {resolve(suite.small).model.FAMILY for suite in suites}
    assert tested == set(FAMILIES)
