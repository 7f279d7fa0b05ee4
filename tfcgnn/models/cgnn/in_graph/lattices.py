"""Batches of lattices, `[crystals, 3, 3]`, whose rows are the cell's vectors."""

from tfcgnn.keras2 import tf

_MAX_STEPS = 300  # any basis gives the same bonds: a poor one only needs more images


def dot(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(first * second, axis=-1)


def volumes(lattices: tf.Tensor) -> tf.Tensor:
    """Negative for a left-handed cell."""
    return dot(lattices[:, 0], tf.linalg.cross(lattices[:, 1], lattices[:, 2]))


def reciprocals(lattices: tf.Tensor) -> tf.Tensor:
    """Row i times a position is its fractional coordinate i."""
    normals = tf.linalg.cross(*(tf.gather(lattices, r, axis=1) for r in ([1, 2, 0], [2, 0, 1])))
    return normals / volumes(lattices)[:, None, None]


def reduced(lattices: tf.Tensor) -> tf.Tensor:
    """Shortens each vector in turn by the other two, until a whole round changes nothing."""

    def step(idle: tf.Tensor, a: tf.Tensor, b: tf.Tensor, c: tf.Tensor) -> tuple[tf.Tensor, ...]:
        aa, ab, bb, ca, cb = dot(a, a), dot(a, b), dot(b, b), dot(c, a), dot(c, b)
        area, none = aa * bb - ab * ab, tf.zeros_like(aa)
        of_a = tf.stack([none, ca / aa, none, tf.math.divide_no_nan(ca * bb - cb * ab, area)], 1)
        of_b = tf.stack([none, none, cb / bb, tf.math.divide_no_nan(cb * aa - ca * ab, area)], 1)
        shifts = tf.round(of_a)[..., None] * a[:, None] + tf.round(of_b)[..., None] * b[:, None]
        options = c[:, None] - shifts
        best = tf.argmin(dot(options, options) * [1 - 1e-9, 1, 1, 1], axis=1)  # a tie keeps c
        idle = tf.where(tf.reduce_any(best > 0), 0, idle + 1)
        return idle, b, tf.gather(options, best, batch_dims=1), a

    start = (tf.constant(0), *tf.unstack(lattices, axis=1))
    _, *vectors = tf.while_loop(
        lambda idle, *_: idle < 3, step, start, maximum_iterations=_MAX_STEPS
    )
    return tf.stack(vectors, axis=1)
