"""The geometric rules: each atom's nearest neighbours, cut off after a shell or fading out."""

from tfcgnn.graphs.crystals.shells import (
    FADING_SHARE,
    GROWTH,
    STANDARD_SPACING,
    WEIGHT_STEP,
    first_reach,
    smooth_step,
)
from tfcgnn.keras2 import tf
from tfcgnn.models.cgnn.in_graph.lattices import volumes
from tfcgnn.models.cgnn.in_graph.request import Crystals
from tfcgnn.models.cgnn.in_graph.search import Neighbours, pairs_within
from tfcgnn.settings.fields import BondSettings


def nearest_shells(crystals: Crystals, settings: BondSettings) -> tuple[Neighbours, tf.Tensor]:
    """The pairs within each atom's limit, and those limits.

    Each atom searches farther until it has enough, or the search passes the limits on its work.
    """
    per_atom = tf.abs(volumes(crystals.lattices)) / tf.cast(crystals.sizes, tf.float64)
    reaches = tf.gather(first_reach(per_atom, settings), crystals.crystal_of)
    size = tf.size(reaches)

    def widen(
        reaches: tf.Tensor, known: tf.Tensor, bonds: Neighbours
    ) -> tuple[tf.Tensor, tf.Tensor, Neighbours]:
        pairs = pairs_within(crystals, reaches)
        shares = tf.math.divide_no_nan(pairs.distances, tf.gather(reaches, pairs.centres))
        pairs = pairs.take(tf.argsort(tf.cast(2 * pairs.centres, tf.float64) + shares))
        counts = tf.math.unsorted_segment_sum(tf.ones_like(pairs.centres), pairs.centres, size)
        ranks = tf.cumsum(counts, exclusive=True)[:, None] + tf.range(settings.neighbours)
        ranks = tf.where(counts[:, None] < settings.neighbours, tf.size(shares), ranks)
        nearest = tf.gather(tf.concat([pairs.distances, [float("inf")]], 0), ranks)
        if settings.fade:
            limits = settings.fade * tf.reduce_mean(nearest, axis=1)
        else:
            limits = nearest[:, -1] + settings.shell_tolerance
        is_whole = limits < reaches
        within = pairs.distances <= tf.gather(tf.where(is_whole, limits, -1), pairs.centres)
        found = pairs.take(tf.where(within)[:, 0])
        return (
            tf.where(is_whole, tf.zeros_like(reaches), GROWTH * reaches),
            tf.where(is_whole, limits, known),
            Neighbours(*(tf.concat(both, 0) for both in zip(bonds, found, strict=True))),
        )

    nobody, vectors = tf.zeros(0, tf.int32), tf.zeros([0, 3], tf.float64)
    column, table = tf.TensorShape([None]), tf.TensorShape([None, 3])
    _, limits, bonds = tf.while_loop(
        lambda reaches, *_: tf.reduce_any(reaches > 0),
        widen,
        (reaches, tf.zeros_like(reaches), Neighbours(nobody, nobody, vectors[:, 0], vectors)),
        shape_invariants=(column, column, Neighbours(column, column, column, table)),
    )
    return bonds.take(tf.argsort(bonds.centres)), limits


def faded(
    pairs: Neighbours, limits: tf.Tensor, crystals: Crystals, settings: BondSettings
) -> tuple[Neighbours, tf.Tensor, tf.Tensor]:
    """The pairs that weigh anything, as the model takes them; their weights; the mean spacings."""
    inside = tf.minimum((1 - pairs.distances / tf.gather(limits, pairs.centres)) / FADING_SHARE, 1)
    weights = tf.round(smooth_step(inside) / WEIGHT_STEP) * WEIGHT_STEP
    spacings = tf.math.segment_mean(limits, crystals.crystal_of) / settings.fade
    if not settings.absolute_lengths:
        own = tf.gather(spacings, tf.gather(crystals.crystal_of, pairs.centres))
        pairs = pairs._replace(distances=pairs.distances * (STANDARD_SPACING / own))
    kept = tf.where(weights > 0)[:, 0]
    return pairs.take(kept), tf.gather(weights, kept), spacings
