"""Checks that what is served is what the Keras model gives."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.crystal import Crystal, Sites
from tfcgnn.keras2 import full_float32, tf, tfgnn
from tfcgnn.models.recipe import GraphRecipe

# Each has equivalent atoms, and several bonds to one neighbour. Small atomic numbers fit any table.
_LATTICES = np.array([np.diag([2.6, 2.6, 5.2]), [[4.4, 0, 0], [0, 3.1, 0], [0.3, 0, 2.7]]])
_COORDINATES = np.array(
    [
        [[0, 0, 0], [0, 0, 0.5], [0.5, 0.5, 0.25], [0.5, 0.5, 0.75]],
        [[0, 0, 0], [0.5, 0.5, 0.5], [0.29, 0.13, 0.42], [0.71, 0.87, 0.58]],
    ]
)
_NUMBERS = np.array([[3, 3, 9, 9], [3, 5, 8, 8]], np.int32)
SAMPLE_REQUEST = {
    "lattice": _LATTICES,
    "frac_coords": _COORDINATES,
    "atomic_numbers": _NUMBERS,
    "num_atoms": np.array([4, 4], np.int32),
}
_TOLERANCE = 1e-3  # of the largest output
Apply = Callable[[tfgnn.GraphTensor], Any]


def sample_graphs(recipe: GraphRecipe, is_full: bool = False) -> tfgnn.GraphTensor:
    """Those of `SAMPLE_REQUEST`, with the recipe's mark, from the builder that training uses."""
    crystals = list(map(Crystal, _LATTICES, _COORDINATES, map(Sites.ordered, _NUMBERS)))
    settings = recipe.settings
    if is_full:
        settings = dataclasses.replace(
            settings, graph=dataclasses.replace(settings.graph, quotient=False)
        )
    return recipe.tensor(dataclasses.replace(recipe, settings=settings)(crystals))


@full_float32()
def check_on_full_graphs(apply: Apply, recipe: GraphRecipe) -> None:
    """`structures` builds full graphs, so a model that takes quotients must honour multiplicity."""
    settings = recipe.settings
    if not recipe.family.in_graph_builder(recipe):
        apply(recipe.tensor([]))  # which still shows an output of the wrong form
        return
    as_trained = apply(sample_graphs(recipe))
    if settings.graph.quotient:
        gap = _gap(apply(sample_graphs(recipe, is_full=True)), as_trained)
        if gap is not None:
            raise InputError(
                f"the model's output on a crystal's full graph is {gap:.3g} from that on its "
                "quotient, so one of its layers ignores multiplicity, as TF-GNN's own convolutions "
                "and pooling do. Train it on graphs built with quotient=False, and pass that here."
            )


def check_signature(name: str, served: Mapping[str, tf.Tensor], expected: Any) -> None:
    if (gap := _gap(served, expected)) is not None:
        raise InputError(
            f"the signature '{name}' would be {gap:.3g} from the Keras model, so nothing is "
            "written. The model must give one row for each graph, whatever else is in the batch."
        )


def _gap(found: Any, expected: Any) -> float | None:
    """How far apart they are, if that is more than rounding explains."""
    for ours, theirs in zip(*map(tf.nest.flatten, (found, expected)), strict=True):
        if ours.shape != theirs.shape:
            return np.inf
        if ours.dtype.is_floating:
            one, other = (np.nan_to_num(np.asarray(values, float)) for values in (ours, theirs))
            precision = _TOLERANCE if ours.dtype.size >= 4 else 30 * _TOLERANCE
            if (gap := np.abs(one - other).max(initial=0)) > precision * np.abs(other).max(
                initial=0.01
            ):
                return float(gap)
    return None
