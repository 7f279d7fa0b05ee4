"""Pairs of nearby atoms, in time and memory that grow with their number."""

from typing import NamedTuple, Self

from tfcgnn.graph_schema.segments import owners_and_ranks
from tfcgnn.keras2 import tf
from tfcgnn.models.cgnn.in_graph import lattices
from tfcgnn.models.cgnn.in_graph.refusals import MAX_IMAGES, MAX_PAIRS, limited
from tfcgnn.models.cgnn.in_graph.request import Crystals


class Neighbours(NamedTuple):
    centres: tf.Tensor
    others: tf.Tensor
    distances: tf.Tensor
    vectors: tf.Tensor  # from the centre to the other atom

    def take(self, indices: tf.Tensor) -> Self:
        return type(self)(*(tf.gather(column, indices) for column in self))


def pairs_within(crystals: Crystals, reaches: tf.Tensor) -> Neighbours:
    """A pair for each periodic image within the centre's own reach.

    The cell is cut into bins of about one atom, and a centre visits each image of a bin in range.
    """
    crystal_of = crystals.crystal_of
    basis = lattices.reduced(crystals.lattices)
    reciprocal = lattices.reciprocals(basis)
    given = _combined(crystals.frac_coords % 1.0, tf.gather(crystals.lattices, crystal_of))
    fractions = lattices.dot(given[:, None], tf.gather(reciprocal, crystal_of)) % 1.0
    vectors = tf.gather(basis, crystal_of)
    positions = _combined(fractions, vectors)

    heights = 1 / tf.norm(reciprocal, axis=2)
    spacing = (tf.abs(lattices.volumes(basis)) / tf.cast(crystals.sizes, tf.float64)) ** (1 / 3)
    grids = tf.maximum(tf.round(heights / spacing[:, None]), 1)
    grid = tf.gather(grids, crystal_of)
    margins = reaches[:, None] / tf.gather(heights, crystal_of) + 1e-9
    first = tf.floor((fractions - margins) * grid)
    spans = tf.floor((fractions + margins) * grid) - first + 1
    home = tf.minimum(tf.floor(fractions * grid), grid - 1)
    # A cell that is very thin has more bins than atoms, so the bins themselves count too.
    bins_per_atom = tf.reduce_prod(grids, axis=1) / tf.cast(crystals.sizes, tf.float64)
    images = tf.reduce_prod(spans, axis=1) + tf.gather(bins_per_atom, crystal_of)
    counts = limited(
        images, MAX_IMAGES, "periodic images", [grids, grid, first, spans, home], crystal_of
    )
    grids, grid, first, spans, home = (tf.cast(values, tf.int32) for values in counts)

    bins_in = tf.reduce_prod(grids, axis=1)
    first_bin = tf.gather(tf.cumsum(bins_in, exclusive=True), crystal_of)
    strides = tf.math.cumprod(grid, axis=1, exclusive=True)
    bin_of = first_bin + lattices.dot(home, strides)
    filling = tf.math.unsorted_segment_sum(tf.ones_like(bin_of), bin_of, tf.reduce_sum(bins_in))

    # A row for each visit, which is widened by one axis at a time.
    centres, bins, offsets = tf.range(tf.size(crystal_of)), first_bin, -positions
    for axis in range(3):
        earlier, steps = owners_and_ranks(tf.gather(spans[:, axis], centres))
        centres = tf.gather(centres, earlier)
        count, place = tf.gather(grid[:, axis], centres), tf.gather(first[:, axis], centres) + steps
        cells = place // count
        bins = tf.gather(bins, earlier) + (place - cells * count) * tf.gather(
            strides[:, axis], centres
        )
        shifts = tf.cast(cells, tf.float64)[:, None] * tf.gather(vectors[:, axis], centres)
        offsets = tf.gather(offsets, earlier) + shifts

    found = tf.gather(filling, bins)
    found = limited(found, MAX_PAIRS, "candidate pairs", found, tf.gather(crystal_of, centres))
    visits, ranks = owners_and_ranks(found)
    starts = tf.gather(tf.cumsum(filling, exclusive=True), bins)
    others = tf.gather(tf.argsort(bin_of), tf.gather(starts, visits) + ranks)
    centres = tf.gather(centres, visits)
    steps = tf.gather(offsets, visits) + tf.gather(positions, others)
    distances = tf.norm(steps, axis=1)
    is_itself = (centres == others) & (distances == 0)
    kept = tf.where((distances <= tf.gather(reaches, centres)) & ~is_itself)[:, 0]
    return Neighbours(centres, others, distances, steps).take(kept)


def _combined(weights: tf.Tensor, vectors: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(weights[:, :, None] * vectors, axis=1)
