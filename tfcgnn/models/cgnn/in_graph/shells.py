"""The geometric rule: each atom's nearest neighbours, with the whole of the last shell."""

from tfcgnn.graphs.crystals.shells import GROWTH, first_reach
from tfcgnn.keras2 import tf
from tfcgnn.models.cgnn.in_graph.lattices import volumes
from tfcgnn.models.cgnn.in_graph.request import Crystals
from tfcgnn.models.cgnn.in_graph.search import Neighbours, pairs_within
from tfcgnn.settings.fields import BondSettings


def nearest_shells(crystals: Crystals, settings: BondSettings) -> Neighbours:
    """Each atom searches farther until it has enough, or the search passes its limits."""
    per_atom = tf.abs(volumes(crystals.lattices)) / tf.cast(crystals.sizes, tf.float64)
    reaches = tf.gather(first_reach(per_atom, settings), crystals.crystal_of)
    size = tf.size(reaches)

    def widen(reaches: tf.Tensor, bonds: Neighbours) -> tuple[tf.Tensor, Neighbours]:
        pairs = pairs_within(crystals, reaches)
        shares = tf.math.divide_no_nan(pairs.distances, tf.gather(reaches, pairs.centres))
        pairs = pairs.take(tf.argsort(tf.cast(2 * pairs.centres, tf.float64) + shares))
        counts = tf.math.unsorted_segment_sum(tf.ones_like(pairs.centres), pairs.centres, size)
        last = tf.cumsum(counts, exclusive=True) + settings.neighbours - 1
        last = tf.where(counts < settings.neighbours, tf.size(shares), last)
        limits = tf.gather(tf.concat([pairs.distances, [float("inf")]], 0), last)
        limits += settings.shell_tolerance
        is_whole = limits < reaches
        within = pairs.distances <= tf.gather(tf.where(is_whole, limits, -1), pairs.centres)
        found = pairs.take(tf.where(within)[:, 0])
        bonds = Neighbours(*(tf.concat(both, 0) for both in zip(bonds, found, strict=True)))
        return tf.where(is_whole, tf.zeros_like(reaches), GROWTH * reaches), bonds

    none = Neighbours(*(tf.zeros(0, dtype) for dtype in (tf.int32, tf.int32, tf.float64)))
    any_length = tf.TensorShape([None])
    _, bonds = tf.while_loop(
        lambda reaches, _: tf.reduce_any(reaches > 0),
        widen,
        (reaches, none),
        shape_invariants=(any_length, Neighbours(*[any_length] * 3)),
    )
    return bonds.take(tf.argsort(bonds.centres))
