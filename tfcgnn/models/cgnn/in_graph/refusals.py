"""The limits on a request, and how the graph stops before it does the work."""

from typing import Any

from tfcgnn.graph_schema.validation import require
from tfcgnn.keras2 import tf

MAX_ATOMS = 30_000
MAX_IMAGES = 5_000_000  # periodic images of bins, which hold about one atom each
MAX_PAIRS = 5_000_000
MAX_BONDS = 500_000


def unless(wrong: tf.Tensor, reason: str, values: Any, crystal_of: tf.Tensor | None = None) -> Any:
    """`values`, which are withheld if any entry of `wrong` is true.

    `wrong` has an entry for each crystal, or for each item that `crystal_of` assigns to one.
    """
    failing = tf.where(wrong)
    if crystal_of is not None:
        failing = tf.gather(crystal_of, failing)
    with tf.control_dependencies([require(failing, reason, "crystal")]):
        return tf.nest.map_structure(tf.identity, values)


def limited(
    counts: tf.Tensor, limit: int, what: str, values: Any, crystal_of: tf.Tensor | None = None
) -> Any:
    """Likewise, if the sum of `counts` passes the limit. The crystal at which it does is named."""
    reason = (
        f"it takes the request past the limit of {limit:,} {what}. "
        "Send fewer crystals at once, or check its cell and coordinates."
    )
    is_within = tf.cumsum(tf.cast(counts, tf.float64)) <= limit  # false for NaN too
    return unless(~is_within, reason, values, crystal_of)
