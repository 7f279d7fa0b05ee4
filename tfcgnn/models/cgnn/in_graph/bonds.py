"""From a request to its crystal graphs. They are full graphs, which predict as quotients do."""

import math
from collections.abc import Callable, Mapping

from tfcgnn.graph_schema import names
from tfcgnn.graphs.crystals.angles import ANGLE_STEP
from tfcgnn.graphs.crystals.bonds import OVERLAP_DISTANCE, OVERLAP_RATIO
from tfcgnn.graphs.crystals.crystal import LENGTH_STEP
from tfcgnn.graphs.crystals.nearest_groups import TIE
from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.models.cgnn.in_graph.angles import bond_angles
from tfcgnn.models.cgnn.in_graph.lattices import volumes
from tfcgnn.models.cgnn.in_graph.refusals import MAX_BONDS, limited, unless
from tfcgnn.models.cgnn.in_graph.request import Crystals, read_request
from tfcgnn.models.cgnn.in_graph.search import Neighbours, pairs_within
from tfcgnn.models.cgnn.in_graph.shells import faded, nearest_shells
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.fields import BondSettings


def bonded_graphs(inputs: Mapping[str, tf.Tensor], recipe: GraphRecipe) -> tfgnn.GraphTensor:
    crystals, settings = read_request(inputs, recipe.radii), recipe.settings.graph
    radii = _scaled_radii(crystals, settings)
    weights = context = None
    if settings.neighbours:
        found, limits = nearest_shells(crystals, settings)
        with tf.control_dependencies([_ratios(crystals, found, radii)]):
            found = Neighbours(*map(tf.identity, found))
        if settings.fade:
            found, weights, spacings = faded(found, limits, crystals, settings)
            context = tfgnn.Context.from_fields(
                sizes=tf.ones_like(crystals.sizes),
                features={names.SPACING: tf.cast(spacings, tf.float32)},
            )
        receivers, senders, lengths, vectors = found
    else:
        receivers, senders, ratios, vectors = _nearest_groups(
            _candidates(crystals, radii), settings
        )
        lengths = ratios * (tf.gather(radii, receivers) + tf.gather(radii, senders))
    counts = tf.math.unsorted_segment_sum(
        tf.ones_like(receivers), tf.gather(crystals.crystal_of, receivers), tf.size(crystals.sizes)
    )
    counts, senders, receivers = limited(counts, MAX_BONDS, "edges", [counts, senders, receivers])
    ones = tf.ones_like(crystals.atomic_numbers, tf.float32)

    def per_site(values: tf.Tensor) -> tf.RaggedTensor:
        splits = tf.range(tf.size(values) + 1)
        return tf.RaggedTensor.from_row_splits(values, splits, validate=False)

    atoms = tfgnn.NodeSet.from_fields(
        sizes=crystals.sizes,
        features={
            names.ATOMIC_NUMBER: per_site(crystals.atomic_numbers),
            names.OCCUPANCY: per_site(ones),
            names.MULTIPLICITY: ones,
        },
    )
    features = {names.MULTIPLICITY: tf.ones_like(senders, tf.float32)}
    if recipe.settings.model.bond_lengths:
        features[names.LENGTH] = _rounded(lengths, LENGTH_STEP)
    if weights is not None:
        features[names.FADE] = tf.cast(weights, tf.float32)
    if degree := recipe.settings.model.angles:
        counted = tf.ones_like(lengths) if weights is None else weights
        angles = bond_angles(vectors, counted, senders, receivers, tf.size(ones), degree)
        features[names.ANGLES] = _rounded(angles, ANGLE_STEP)
    bonds = tfgnn.EdgeSet.from_fields(
        sizes=counts,
        features=features,
        adjacency=tfgnn.Adjacency.from_indices((names.ATOMS, senders), (names.ATOMS, receivers)),
    )
    return tfgnn.GraphTensor.from_pieces(context, {names.ATOMS: atoms}, {names.BONDS: bonds})


def _rounded(values: tf.Tensor, step: float) -> tf.Tensor:
    return tf.cast(tf.round(values / step), tf.float32) * step


def _scaled_radii(crystals: Crystals, settings: BondSettings) -> tf.Tensor:
    spheres = tf.math.unsorted_segment_sum(
        4 / 3 * math.pi * crystals.radii**3, crystals.crystal_of, tf.size(crystals.sizes)
    )
    scales = settings.radius_factor * (tf.abs(volumes(crystals.lattices)) / spheres) ** (1 / 3)
    return crystals.radii * tf.gather(scales, crystals.crystal_of)


def _ratios(crystals: Crystals, pairs: Neighbours, radii: tf.Tensor) -> tf.Tensor:
    """Distances in units of the two radii. They are withheld if any two atoms overlap."""
    ratios = pairs.distances / (tf.gather(radii, pairs.centres) + tf.gather(radii, pairs.others))
    return unless(
        (pairs.distances < OVERLAP_DISTANCE) & (ratios < OVERLAP_RATIO),
        f"two atoms overlap: they are less than {OVERLAP_DISTANCE} angstrom apart. Remove one.",
        ratios,
        tf.gather(crystals.crystal_of, pairs.centres),
    )


def _candidates(crystals: Crystals, radii: tf.Tensor) -> list[tf.Tensor]:
    """Centres, their candidates, the ratios and the vectors, sorted by centre and then by ratio.

    Only the larger atom of a pair searches, to twice its radius. The radii are scaled to the
    volume, so that finds about 14 atoms on average, whatever the elements.
    """
    centres, others, _, vectors = pairs = pairs_within(crystals, 2 * radii)
    own, theirs = tf.gather(radii, centres), tf.gather(radii, others)
    ratios = _ratios(crystals, pairs, radii)
    direct = tf.where((ratios < 1) & (theirs <= own))[:, 0]
    mirrored = tf.where((ratios < 1) & (theirs < own))[:, 0]
    columns = [
        tf.concat([tf.gather(first, direct), tf.gather(second, mirrored)], 0)
        for first, second in (
            (centres, others),
            (others, centres),
            (ratios, ratios),
            (vectors, -vectors),
        )
    ]
    order = tf.argsort(tf.cast(2 * columns[0], tf.float64) + columns[2])
    return [tf.gather(column, order) for column in columns]


def _nearest_groups(candidates: list[tf.Tensor], settings: BondSettings) -> list[tf.Tensor]:
    """Repeated exact 2-means on each centre's ratios, until no centre drops a group."""

    def split(_: tf.Tensor, *columns: tf.Tensor) -> tuple[tf.Tensor, ...]:
        centres, _, ratios, _ = columns
        places = tf.range(tf.size(centres))

        def by_centre(reduce: Callable[..., tf.Tensor], values: tf.Tensor) -> tf.Tensor:
            return tf.gather(reduce(values, centres), centres)

        first = by_centre(tf.math.segment_min, places)
        near = tf.cast(places - first + 1, tf.float64)
        size = by_centre(tf.math.segment_max, near)
        far = size - near
        # Each centre's deviations add up to zero, so one running sum stays precise for them all.
        deviations = by_centre(tf.math.segment_mean, ratios) - ratios
        sums = tf.cumsum(deviations)
        sums -= tf.gather(sums - deviations, first)
        gaps = tf.math.divide_no_nan(sums * size, near * far)  # from the near mean to the far one
        variances = near * far * gaps * gaps
        is_tied = variances >= by_centre(tf.math.segment_max, variances) * (1 - TIE)
        best = by_centre(tf.math.segment_min, tf.where(is_tied, places, tf.size(places)))
        dropped = (places > best) & (tf.gather(gaps, best) > settings.shell_gap)
        kept = tf.where(~dropped)[:, 0]
        return tf.reduce_any(dropped), *(tf.gather(column, kept) for column in columns)

    _, *kept = tf.while_loop(
        lambda has_changed, *_: has_changed,
        split,
        (tf.constant(True), *candidates),
        maximum_iterations=settings.max_splits,
    )
    return kept
