"""From the padded tensors of a request to a checked list of atoms."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tfcgnn.graph_schema.segments import owners_and_ranks
from tfcgnn.graphs.crystals.bonds import CELL_LENGTHS, FLAT
from tfcgnn.keras2 import tf
from tfcgnn.models.cgnn.in_graph.lattices import volumes
from tfcgnn.models.cgnn.in_graph.refusals import MAX_ATOMS, limited, unless

SPECS = {
    spec.name: spec
    for spec in (
        tf.TensorSpec([None, 3, 3], tf.float64, "lattice"),
        tf.TensorSpec([None, None, 3], tf.float64, "frac_coords"),
        tf.TensorSpec([None, None], tf.int32, "atomic_numbers"),
        tf.TensorSpec([None], tf.int32, "num_atoms"),
    )
}


class Crystals(NamedTuple):
    lattices: tf.Tensor
    sizes: tf.Tensor
    # The rest have a row for each atom.
    crystal_of: tf.Tensor
    frac_coords: tf.Tensor
    atomic_numbers: tf.Tensor
    radii: tf.Tensor


def read_request(inputs: Mapping[str, tf.Tensor], radii: np.ndarray) -> Crystals:
    lattices, coordinates, numbers, sizes = _of_matching_shapes(*(inputs[name] for name in SPECS))
    sizes = unless(
        (sizes < 1) | (sizes > tf.shape(numbers)[1]),
        "num_atoms is out of range. It must be from 1 to the length of atomic_numbers.",
        sizes,
    )
    sizes = limited(sizes, MAX_ATOMS, "atoms", sizes)
    crystal_of, ranks = owners_and_ranks(sizes)
    places = tf.stack([crystal_of, ranks], axis=1)
    coordinates, numbers = tf.gather_nd(coordinates, places), tf.gather_nd(numbers, places)
    coordinates = unless(
        ~tf.reduce_all(tf.math.is_finite(coordinates), axis=1),
        "frac_coords is not finite. Correct it.",
        coordinates,
        crystal_of,
    )
    table = np.concatenate([[np.nan], radii[1:], [np.nan]])
    own_radii = tf.gather(table, tf.clip_by_value(numbers, 0, len(radii)))
    own_radii = unless(
        tf.math.is_nan(own_radii),
        "an atomic number is outside the table of radii. Check atomic_numbers and num_atoms.",
        own_radii,
        crystal_of,
    )
    return Crystals(_usable(lattices), sizes, crystal_of, coordinates, numbers, own_radii)


def _of_matching_shapes(*tensors: tf.Tensor) -> list[tf.Tensor]:
    """A session does not hold what it is fed to the signature's shapes."""
    shapes = [tf.raw_ops.Shape(input=tensor) for tensor in tensors]
    batch, longest = shapes[2][0], shapes[2][-1]
    agree = tf.concat(shapes, 0) == [batch, 3, 3, batch, longest, 3, batch, longest, batch]
    reason = (
        "the shapes disagree. Give lattice [batch,3,3], frac_coords [batch,n,3], "
        "atomic_numbers [batch,n] and num_atoms [batch]."
    )
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(agree), [reason])]):
        return [tf.identity(tensor) for tensor in tensors]


def _usable(lattices: tf.Tensor) -> tf.Tensor:
    lattices = unless(
        ~tf.reduce_all(tf.math.is_finite(lattices), axis=[1, 2]),
        "the lattice is not finite. Correct it.",
        lattices,
    )
    lengths = tf.norm(lattices, axis=2)
    lengths = unless(
        tf.reduce_max(lengths, axis=1) > CELL_LENGTHS[1],
        f"the lattice is more than {CELL_LENGTHS[1]:g} angstrom long. Check its units.",
        lengths,
    )
    is_flat = tf.abs(volumes(lattices)) <= FLAT * tf.reduce_prod(lengths, axis=1)
    return unless(
        is_flat | (tf.reduce_min(lengths, axis=1) < CELL_LENGTHS[0]),
        "the lattice is singular: the cell has no volume. Check its three vectors.",
        lattices,
    )
