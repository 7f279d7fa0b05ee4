"""The model that a run's config describes, with its outputs named after the targets."""

import dataclasses
import gc
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfcgnn.errors import InputError
from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.assembly import joined
from tfcgnn.graph_schema.features import with_context, with_encoded, with_examples
from tfcgnn.graph_schema.from_spec import schema_of
from tfcgnn.graphs.crystals.crystal import site_names
from tfcgnn.graphs.crystals.elements import HEAVIEST, symbol
from tfcgnn.graphs.indexing import ranges, row_starts
from tfcgnn.keras2 import full_float32, tf, tfgnn, without_autograph
from tfcgnn.models.calibration import Calibration
from tfcgnn.models.ensemble import Ensemble, members_of
from tfcgnn.models.extended import Extended, Outputs, outputs_of
from tfcgnn.models.shares import shares_per_site
from tfcgnn.readers import files
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.runs.config import NOVELTY, RunConfig
from tfcgnn.runs.folder import CALIBRATION, OPS, WEIGHTS, mark_as_the_runs
from tfcgnn.runs.prediction import Part, Wanted
from tfcgnn.runs.stored import StoredModel
from tfcgnn.runs.traced import TracedModel
from tfcgnn.runs.weights import load_weights, weights_file
from tfcgnn.serving.saved_model import Tensors, write_version

MakeMember = Callable[[RunConfig, str], tf.keras.Model]  # which also takes a name
Judge = Callable[[tfgnn.GraphTensor], tuple[Outputs, Tensors]]

_EAGER_PARTS = 3  # tracing costs as much as a few eager calls, and makes each several times as fast


def family_member(config: RunConfig, name: str) -> tf.keras.Model:
    recipe, (mean, scale) = config.recipe, config.scaling
    scaling = {"mean": mean, "scale": scale} if config.targets else {"mean": 0.0, "scale": 1.0}
    network = recipe.family.network(
        config.settings, config.vocabulary, outputs=max(len(mean), 1), name=name, **scaling
    )
    network.embedding.recipe = json.dumps(config.settings.recipe_mark())
    network.graph_recipe = recipe
    if not (config.features or config.site_targets):
        return network
    sites, features = config.site_targets, sum(feature.size for feature in config.features)
    site_scaling = [one.mean for one in sites], [one.scale for one in sites]
    return Extended(network, len(mean), features, *site_scaling, name=name)


def network_of(config: RunConfig, member: MakeMember = family_member) -> tf.keras.Model:
    if (count := config.settings.training.ensemble) == 1:
        return member(config, config.settings.model.FAMILY)
    members = [member(config, f"member_{i}") for i in range(count)]
    return Ensemble(members, outputs=len(config.outputs))


def loaded(stored: StoredModel) -> tf.keras.Model:
    def traced(config: RunConfig, name: str) -> tf.keras.Model:
        with files.located(stored.folder / OPS):
            return TracedModel(stored.ops or b"", config, name)

    network = network_of(stored.config, traced if stored.config.own_model else family_member)
    with files.located(stored.folder / WEIGHTS):
        load_weights(network, stored.weights)
    return network


def _calibration(stored: StoredModel) -> Calibration | None:
    with files.located(stored.folder / CALIBRATION), files.library_errors("a calibration"):
        return Calibration.from_bytes(stored.calibration) if stored.calibration else None


def _free_earlier_tensors() -> None:
    """TF-GNN leaves them in cycles, and Python collects by the count of objects, not by size."""
    gc.collect(1)


class Predictor:
    """Of one run, or of the folds of a cross-validation, whose mean it gives."""

    def __init__(self, stored: Sequence[StoredModel]) -> None:
        self.read_from, self._networks = stored, [*map(loaded, stored)]
        self.configs = [one.config for one in stored]
        self.config, self.model = self.configs[0], self._networks[0]
        self.recipe = self.config.recipe
        self.has_intervals = self.config.has_intervals and len(stored) == 1  # by its members
        self.calibration = _calibration(stored[0]) if len(stored) == 1 else None
        if len(stored) > 1:
            members = [member for network in self._networks for member in members_of(network)]
            self.model = Ensemble(members, outputs=len(self.config.outputs))

    def stored(self) -> list[StoredModel]:
        """With the weights as they are now."""
        pairs = zip(self.read_from, self._networks, strict=True)
        return [dataclasses.replace(one, weights=weights_file(network)) for one, network in pairs]

    @full_float32()
    def outputs(self, graph: tfgnn.GraphTensor, with_states: bool = False) -> Outputs:
        """Each member's, as `[members, graphs, outputs]`; their embeddings; the mean for nodes.

        The states are those of the first member.
        """
        _free_earlier_tensors()
        each = [outputs_of(member, graph, with_states) for member in members_of(self.model)]
        graphs, embeddings, nodes, states = zip(*each, strict=True)
        return Outputs(
            tf.stack(graphs),
            None if embeddings[0] is None else tf.concat(embeddings, axis=1),
            None if nodes[0] is None else tf.add_n(nodes) / len(nodes),
            states[0],
        )

    @full_float32()
    def judged(self, graph: tfgnn.GraphTensor) -> tuple[Outputs, Tensors]:
        """The outputs, and the columns that they give, with all that says how far to trust them."""
        outputs = self.outputs(graph, with_states=self.calibration is not None)
        margins = self.model.intervals(outputs.graphs) if self.has_intervals else None
        if not (known := self.calibration):
            return outputs, self.named(outputs.graphs, margins)
        distances = known.distances(graph, outputs.states)
        if known.widths.size:
            margins = known.margins(outputs.embedding, distances)
        novelty = known.novelty(graph, outputs.states, distances)
        return outputs, self.named(outputs.graphs, margins) | {NOVELTY: novelty}

    def readout(self, graph: tfgnn.GraphTensor) -> tuple[Tensors, tf.Tensor | None]:
        """What is served. A site target has a row for each graph, padded with zeros."""
        outputs, named = self.judged(with_encoded(graph, self.config.features))
        if outputs.nodes is not None:
            sizes = graph.node_sets[names.of_sites(graph.node_sets)].sizes
            padded = tf.RaggedTensor.from_row_lengths(
                outputs.nodes, sizes, validate=False
            ).to_tensor()
            named |= {one.name: padded[..., i] for i, one in enumerate(self.config.site_targets)}
        return named, outputs.embedding

    def named(self, members: tf.Tensor, margins: tf.Tensor | None = None) -> Tensors:
        """The targets, followed by their intervals or the probabilities of their classes."""
        means, first = tf.reduce_mean(members, axis=0), 0
        outputs: dict[str, tf.Tensor] = {}
        extras: dict[str, tf.Tensor] = {}
        for target in self.config.targets:
            values = means[:, first : first + target.size]
            if target.classes:
                outputs[target.name] = tf.gather(target.classes, tf.argmax(values, axis=1))
                probabilities = tf.unstack(tf.nn.softmax(values), target.size, axis=1)
                extras.update(zip(target.probability_names, probabilities, strict=True))
            else:
                outputs[target.name] = target.in_units(values[:, 0])
            if margins is not None:
                middle = target.floored(values[:, 0])
                bounds = middle - margins[:, first], middle + margins[:, first]
                extras.update(zip(target.interval_names, map(target.in_units, bounds), strict=True))
            first += target.size
        return outputs | extras

    def columns(self, members: tf.Tensor | np.ndarray) -> pd.DataFrame:
        return self.readable(self.named(tf.convert_to_tensor(members)))

    @staticmethod
    def readable(columns: Mapping[str, Any]) -> pd.DataFrame:
        arrays = {name: np.asarray(values) for name, values in columns.items()}
        texts = {n: [text.decode() for text in a] for n, a in arrays.items() if a.dtype == object}
        return pd.DataFrame(arrays | texts)

    def tensor(self, part: Part, sites: bool = False) -> tfgnn.GraphTensor:
        graph = with_context(self.recipe.tensor(part.graphs, sites), part.features)
        return with_encoded(graph, self.config.features)

    def tabulator(self, wanted: Wanted) -> Callable[[Part], pd.DataFrame]:
        """For the parts of one prediction. Only a long one pays for tracing the model."""
        traced, calls = (
            tf.function(without_autograph(self.judged), autograph=False),
            itertools.count(),
        )

        @full_float32()
        def judged(graph: tfgnn.GraphTensor) -> tuple[Outputs, Tensors]:
            if next(calls) < _EAGER_PARTS:
                return self.judged(graph)
            _free_earlier_tensors()
            spec = graph.spec.relax(num_components=True, num_nodes=True, num_edges=True)
            return traced.get_concrete_function(spec)(graph)

        return lambda part: self.table(part, wanted, judged)

    def table(self, part: Part, wanted: Wanted, judged: Judge | None = None) -> pd.DataFrame:
        graph = self.tensor(part)
        if wanted.sites or wanted.explain:
            return self._site_table(part, graph, wanted)
        outputs, named = (judged or self.judged)(graph)
        pieces = [pd.DataFrame({"id": part.ids}), self.readable(named)]
        if hull := wanted.hull:
            pieces.append(hull.columns(part.ids, part.graphs, pieces[1][hull.target]))
        pieces.append(self.readable(part.features))
        if wanted.embeddings:
            pieces.append(pd.DataFrame(_known(outputs.embedding)).add_prefix("embedding_"))
        return pd.concat(pieces, axis=1)

    def _site_table(self, part: Part, graph: tfgnn.GraphTensor, wanted: Wanted) -> pd.DataFrame:
        counts = np.array([len(one.node_of_site) for one in part.graphs], int)
        row_of = np.arange(len(counts)).repeat(counts)
        starts = row_starts(graph.node_sets[names.of_sites(graph.node_sets)].sizes.numpy())
        node_of = starts[row_of] + joined([one.node_of_site for one in part.graphs], int)
        labels = [name for one in part.graphs for name in _node_names(one, self.recipe.node_kind)]
        columns = {
            "id": np.array(part.ids, object)[row_of],
            "site": ranges(np.zeros_like(counts), counts),
            "element": np.array(labels, object)[node_of],
        }
        if wanted.sites:
            values = np.asarray(self.outputs(graph).nodes)[node_of]
            columns |= {one.name: values[:, i] for i, one in enumerate(self.config.site_targets)}
        if wanted.explain:
            baselines = self._baselines(counts)
            shares = shares_per_site(lambda g: self.named(self.outputs(g).graphs), graph, baselines)
            for name in baselines:
                columns[f"{name}_share"] = shares[name][node_of]
                columns[f"{name}_baseline"] = baselines[name][row_of]
        given = self.readable({name: values[row_of] for name, values in part.features.items()})
        return pd.concat([pd.DataFrame(columns), given], axis=1)

    def _baselines(self, site_counts: np.ndarray) -> dict[str, np.ndarray]:
        """What is guessed without a look at the structure: the training mean, or even chances."""
        is_extensive = getattr(self.config.settings.model, "extensive", False)
        factors = site_counts if is_extensive else np.ones(len(site_counts))
        baselines: dict[str, np.ndarray] = {}
        for index, target in enumerate(self.config.targets):
            mean = np.mean([config.targets[index].mean for config in self.configs])
            guess = 1 / target.size if target.classes else target.in_units(mean)
            baselines |= dict.fromkeys(target.probability_names or [target.name], guess * factors)
        return baselines

    def embeddings(self, part: Part) -> np.ndarray:
        return _known(self.outputs(self.tensor(part)).embedding)

    def export(self, base: Path, is_the_runs: bool = False) -> Path:
        features = self.config.features
        schema = schema_of(with_examples(self.recipe.tensor([]), features).spec)
        version = write_version(base, self.model, self.readout, schema, self.recipe, features)
        if is_the_runs:
            mark_as_the_runs(version)
        return version


def _node_names(graph: Any, kind: NodeKind) -> list[str]:
    if kind.labels == "vectors":
        return [""] * (graph.node_of_site.max() + 1)
    if hasattr(graph, "sites"):
        return site_names(graph.sites)
    if kind.has_elements:
        return ["mixed" if z > HEAVIEST else symbol(z) if z else "*" for z in graph.labels]
    return [str(label) if kind.labels == "labels" else "" for label in graph.labels]


def _known(embeddings: tf.Tensor | None) -> np.ndarray:
    if embeddings is None:
        raise InputError("a model of your own has no embeddings. Predict without them.")
    return embeddings.numpy()
