"""Finds a trained model's `Calibration`, from its training and validation rows."""

import dataclasses
import math
import warnings
from collections.abc import Iterator

import numpy as np

from tfcgnn.data.sources import GraphSource
from tfcgnn.data.splits import Split
from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.calibration import (
    Calibration,
    clues,
    conformal_factor,
    labels_in,
    mean_states,
    rarest_pair,
)
from tfcgnn.runs.predictor import Predictor

# The share of the validation rows that each sign of novelty lets pass. Together that is about 95%.
_DISTANCE_SHARE, _PAIR_SHARE, _SPACING_SHARE = 0.96, 0.99, 0.998
# Unrelaxed cells are often off by the first. Databases hold cells past the second, but no solid is.
_SPACING_EDGES = math.log(1.25), math.log(1.5)
_LEAST_PAIR_EDGE = math.log(5)
_MOST_LABELS = 128  # whose pairs are counted
_MOST_ROWS, _MOST_SITES, _MOST_PROTOTYPES, _SITES_PER_PROTOTYPE = 20_000, 100_000, 2048, 8
_RIDGE = 1e-3  # of the mean variance, so that directions in which no site varies stay finite
_FEWEST_FOR_WIDTHS = 30  # validation values; with fewer, all rows get one width
_PENALTIES = (10.0, 1.0, 0.1, 0.01)
_FOLDS = 5
_NONE = np.zeros(0, np.float32)


def calibration_of(
    predictor: Predictor, source: GraphSource, split: Split, errors: np.ndarray | None
) -> Calibration:
    """`errors` are those of the validation rows, if the intervals are to come from this."""
    config, random = predictor.config, np.random.RandomState(0)

    def seen(rows: np.ndarray) -> Iterator[tuple[tfgnn.GraphTensor, tf.Tensor, tf.Tensor]]:
        for graph in source.chunks(rows):
            outputs = predictor.outputs(graph, with_states=True)
            yield graph, outputs.states, outputs.embedding

    rows = random.permutation(split.train)[:_MOST_ROWS]
    labels = np.array(config.vocabulary.labels, np.int64)
    states, means, spacings = [], [], []
    for graph, own, _ in seen(rows):
        states.append(_a_few_of_each_graph(graph, own.numpy(), _MOST_SITES / len(rows), random))
        if names.SPACING in graph.context.features:
            means.append(mean_states(graph, own))
            spacings.append(np.log(graph.context[names.SPACING]))
    found = Calibration(
        labels,
        _pairs(source, split, labels) if len(labels) <= _MOST_LABELS else _NONE,
        *_prototypes(np.concatenate(states)),
        np.ones((), np.float32),
        _regression(np.concatenate(means), np.concatenate(spacings)) if means else _NONE,
        *[_NONE] * 3,
    )

    held_out = [
        (found.distances(graph, own), found.departures(graph, own) if means else _NONE, embedding)
        for graph, own, embedding in seen(split.val)
    ]
    distances, departures, embeddings = map(np.concatenate, zip(*held_out, strict=True))
    edge = np.float32(max(conformal_factor(distances, _DISTANCE_SHARE), 1e-2))
    found = dataclasses.replace(found, edge=np.array(edge))
    if means:
        reach = np.clip(conformal_factor(departures, _SPACING_SHARE), *_SPACING_EDGES)
        found = dataclasses.replace(found, spacing_edge=np.array(reach, np.float32))
    if errors is None:
        return found
    given, coverage = clues(embeddings, distances / edge).numpy(), config.settings.training.coverage
    widths, limits = zip(*(_widths(given, column, coverage) for column in errors.T), strict=True)
    return dataclasses.replace(
        found, widths=np.transpose(widths), width_limits=np.transpose(limits)
    )


def _pairs(source: GraphSource, split: Split, labels: np.ndarray) -> np.ndarray:
    """By how much more seldom the training rows hold two labels together than chance would have it.

    A family that they lack, such as phosphates, looks ordinary in the states of its sites.
    """
    present = np.concatenate(
        [labels_in(graph, labels)[:, :-1] for graph in source.chunks(split.train)]
    )
    together = present.T @ present
    by_chance = np.outer(together.diagonal(), together.diagonal()) / len(present)
    rarity = np.log((by_chance + 1) / (together + 1)).clip(0).astype(np.float32)
    held_out = [
        rarest_pair(labels_in(graph, labels)[:, :-1], rarity) for graph in source.chunks(split.val)
    ]
    return rarity / max(conformal_factor(np.concatenate(held_out), _PAIR_SHARE), _LEAST_PAIR_EDGE)


def _a_few_of_each_graph(
    graph: tfgnn.GraphTensor, states: np.ndarray, count: float, random: np.random.RandomState
) -> np.ndarray:
    """Or a few large cells without symmetry would take most of the prototypes."""
    sizes = graph.node_sets[names.of_sites(graph.node_sets)].sizes.numpy()
    return states[random.random_sample(len(states)) * sizes.repeat(sizes) < count]


def _prototypes(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The whitening, and the centres of the whitened states by k-means."""
    from sklearn.cluster import MiniBatchKMeans  # slow to load

    mean = states.mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh((states - mean).T @ (states - mean) / len(states))
    matrix = axes / np.sqrt(variances.clip(0) + (_RIDGE * variances.mean() or 1))
    points = ((states - mean) @ matrix).astype(np.float32)
    count = min(math.ceil(len(points) / _SITES_PER_PROTOTYPE), _MOST_PROTOTYPES)
    clusters = MiniBatchKMeans(
        count, batch_size=4 * count, init_size=10 * count, reassignment_ratio=0, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # of fewer distinct sites than prototypes
        centres = clusters.fit(points).cluster_centers_
    return np.vstack([matrix, -mean @ matrix]).astype(np.float32), centres.astype(np.float16)


def _regression(inputs: np.ndarray, values: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import RidgeCV

    scale = inputs.var(axis=0).mean() or 1
    fitted = RidgeCV(scale * np.logspace(-2, 3, 6)).fit(inputs.astype(float), values)
    return np.append(fitted.coef_, fitted.intercept_)[:, None].astype(np.float32)


def _widths(
    given: np.ndarray, errors: np.ndarray, coverage: float
) -> tuple[np.ndarray, np.ndarray]:
    """A Gamma regression of the errors, scaled by split conformal prediction.

    Each row's score comes from a fit that has not seen it.
    """
    from sklearn.linear_model import GammaRegressor
    from sklearn.model_selection import KFold, cross_val_predict

    given, errors = given[~np.isnan(errors)].astype(float), errors[~np.isnan(errors)]
    line, guesses = np.zeros(given.shape[1] + 1), np.zeros(max(len(errors), 1))
    if len(errors) >= _FEWEST_FOR_WIDTHS and errors.any():
        mean, spread = given.mean(axis=0), given.std(axis=0) + 1e-6
        inputs, sizes = (given - mean) / spread, errors + errors.mean() / 20  # as none may be 0
        folds = KFold(_FOLDS, shuffle=True, random_state=0)
        models = [GammaRegressor(alpha=alpha, solver="newton-cholesky") for alpha in _PENALTIES]
        with warnings.catch_warnings(action="ignore"):
            tries = [cross_val_predict(model, inputs, sizes, cv=folds) for model in models]
            best = np.argmin([np.mean(sizes / tried + np.log(tried)) for tried in tries])
            model = models[best].fit(inputs, sizes)
        guesses, slopes = np.log(tries[best]), model.coef_ / spread
        line = np.append(slopes, model.intercept_ - mean @ slopes)
    factor = np.log(
        conformal_factor(errors / np.exp(guesses), coverage) + np.finfo(np.float32).tiny
    )
    line[-1] += factor
    return line, np.array([guesses.min(), guesses.max()]) + factor
