"""What surrounds each bond, as `tfcgnn.graphs.crystals.angles` describes it."""

from tfcgnn.graphs.crystals.angles import DECAYS, STRETCH_GAIN, monomials
from tfcgnn.keras2 import tf


def bond_angles(
    vectors: tf.Tensor,
    weights: tf.Tensor,
    senders: tf.Tensor,
    receivers: tf.Tensor,
    atoms: tf.Tensor,
    degree: int,
) -> tf.Tensor:
    def means(values: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        shares = weights / tf.gather(
            tf.math.unsorted_segment_sum(weights, receivers, atoms), receivers
        )
        return tf.math.unsorted_segment_sum(shares * values, receivers, atoms)

    exponents, legendre, signs = monomials(degree)
    weights, lengths = weights[:, None], tf.norm(vectors, axis=1, keepdims=True)
    repeated = tf.stack([vectors / lengths] * (degree + 1), axis=2)
    x, y, z = (
        tf.gather(tf.math.cumprod(repeated[:, axis], 1, exclusive=True), exponents[:, axis], axis=1)
        for axis in range(3)
    )
    own = x * y * z
    typical = [tf.gather(means(lengths, weights), end) for end in (receivers, senders)]
    columns = [STRETCH_GAIN * (lengths - mean) / (lengths + mean) for mean in typical]
    for decay in DECAYS:
        around = means(own, weights * tf.exp(-decay * lengths / typical[0]))
        here, there = tf.gather(around, receivers), tf.gather(around, senders)
        columns += [here * own @ legendre, there * own @ legendre * signs, here * there @ legendre]
    return tf.concat(columns, axis=1)
