"""How a GraphTensor says which recipe built it.

The recipe is the name of a context feature. It is then part of the graph's type, so it passes
through tf.data and tf.function, is known while a model is traced, and costs nothing to check.
"""

import copy
import json
from collections.abc import Mapping
from typing import Any

from tfcgnn.errors import InputError
from tfcgnn.graph_schema import names
from tfcgnn.keras2 import tf, tfgnn

PREFIX = "recipe:"
Mark = dict[str, Any]  # as `Settings.recipe_mark` gives it

_CRYSTAL, _PLAIN = {names.ATOMS, names.BONDS}, {names.NODES, names.EDGES}
_PAIRS, _TRIPLES = (
    {name, names.part(name, names.MEMBERS), names.part(name, names.LOCAL)}
    for name in map(names.sets, (2, 3))
)
# The graphs of 0.1.0's presets keep the types that they had. Their sets tell them apart.
_IMPLIED: list[tuple[set[str], Mark]] = [
    (_CRYSTAL, {"family": "cgnn"}),
    (_CRYSTAL | {names.LENGTH}, {"family": "cgnn", "neighbours": 12, "bond_lengths": True}),
    (_CRYSTAL | _PAIRS, {"family": "cgnn", "hops": 3}),
    (_PLAIN, {"family": "kgnn", "orders": [1]}),
    (_PLAIN | _PAIRS, {"family": "kgnn", "orders": [1, 2]}),
    (_PLAIN | _TRIPLES, {"family": "kgnn", "orders": [1, 3]}),
    (_PLAIN | _PAIRS | _TRIPLES, {"family": "kgnn"}),
]


def feature_name(mark: Mark) -> str | None:
    if any(mark == implied for _, implied in _IMPLIED):
        return None
    return PREFIX + json.dumps(mark, sort_keys=True, separators=(",", ":"))


def marked(graph: tfgnn.GraphTensor, mark: Mark) -> tfgnn.GraphTensor:
    if (name := feature_name(mark)) is None:
        return graph
    ones = tf.ones_like(graph.context.sizes, tf.float32)
    return graph.replace_features(context={**graph.context.features, name: ones})


def without_mark(schema: tfgnn.proto.GraphSchema) -> tfgnn.proto.GraphSchema:
    bare = copy.deepcopy(schema)
    for name in schema.context.features:
        if name.startswith(PREFIX):
            del bare.context.features[name]
    if not bare.context.features:
        bare.ClearField("context")
    return bare


def mark_of(spec: tfgnn.GraphTensorSpec) -> Mark | None:
    """None for a graph of a schema that is not ours."""
    for name in spec.context_spec.features_spec:
        if name.startswith(PREFIX):
            return json.loads(name.removeprefix(PREFIX))
    layout = {*spec.node_sets_spec, *spec.edge_sets_spec}
    if names.BONDS in spec.edge_sets_spec:
        layout |= {names.LENGTH} & set(spec.edge_sets_spec[names.BONDS].features_spec)
    return next((dict(mark) for sets, mark in _IMPLIED if sets == layout), None)


def check_same(wanted: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Full graphs and their quotients count as the same."""
    differing = sorted(
        name for name in {*wanted, *given} - {"quotient"} if wanted.get(name) != given.get(name)
    )

    def described(mark: Mapping[str, Any]) -> str:
        return ", ".join(
            f"{name}={mark[name]}" if name in mark else f"the default {name}" for name in differing
        )

    if differing:
        raise InputError(
            f"the model takes graphs with {described(wanted)}, but these were built with "
            f"{described(given)}. Build them with the model's own preset and settings, as "
            "tfcgnn.load(run).graphs(inputs) does."
        )
