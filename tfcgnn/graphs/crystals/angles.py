"""What surrounds a bond, as numbers that depend on no choice of axes or scale.

A mean of cos^n over an atom's bonds is one product with the mean of their n-th powers, so the cost
grows with the number of bonds, and not with that of their pairs.
"""

import functools
import itertools
import math

import numpy as np
from scipy.sparse import csr_array

# The means are taken twice: with each bond's weight times exp(-decay * length / mean length).
DECAYS = (0.0, 4.0)
STRETCH_GAIN = 4.0  # gives the two comparisons of length a spread like that of the angles
# Irrational, as the values in symmetric cells are simple fractions, which must not lie on a tie.
ANGLE_STEP = math.pi / 2**11


def angle_columns(degree: int) -> int:
    return 2 + 3 * len(DECAYS) * degree


@functools.cache
def monomials(degree: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The products of up to `degree` of a direction's components, and what they are for.

    Gives each product's exponents of x, y and z, and a matrix: the products of one direction, times
    those of another, times the matrix, are P_1 to P_degree of the cosine between the two. The last
    array says by what sign each P changes if one direction is reversed.
    """
    powers = itertools.product(range(degree + 1), repeat=3)
    exponents = np.array([power for power in powers if sum(power) <= degree])
    orderings = [
        math.factorial(sum(row)) / math.prod(map(math.factorial, row)) for row in exponents
    ]
    coefficients = np.zeros((degree + 1, degree))
    for order in range(1, degree + 1):
        coefficients[: order + 1, order - 1] = np.polynomial.legendre.leg2poly([0] * order + [1])
    matrix = coefficients[exponents.sum(axis=1)] * np.array(orderings)[:, None]
    return exponents, matrix, (-1.0) ** np.arange(1, degree + 1)


def bond_angles(
    vectors: np.ndarray,
    weights: np.ndarray,
    senders: np.ndarray,
    receivers: np.ndarray,
    sites: int,
    degree: int,
) -> np.ndarray:
    """A row for each bond, whose vector leads from its receiver to its sender.

    The first two columns compare its length with the mean at its receiver and at its sender. Then,
    for each of `DECAYS`, come the mean P_1 to P_degree of the cosines of three kinds of angle:
    between it and the receiver's bonds, between it and the sender's, and between those two sets.
    """

    def means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        shares = weights / np.bincount(receivers, weights, sites)[receivers]
        bonds = np.arange(len(weights))
        return np.asarray(csr_array((shares, (receivers, bonds)), (sites, len(bonds))) @ values)

    exponents, legendre, signs = monomials(degree)
    lengths = np.linalg.norm(vectors, axis=1)
    x, y, z = (np.vander(along / lengths, degree + 1, increasing=True) for along in vectors.T)
    own = x.take(exponents[:, 0], 1) * y.take(exponents[:, 1], 1) * z.take(exponents[:, 2], 1)
    typical = means(lengths, weights)
    columns = [
        STRETCH_GAIN * (lengths - typical[end]) / (lengths + typical[end])
        for end in (receivers, senders)
    ]
    for decay in DECAYS:
        around = means(own, weights * np.exp(-decay * lengths / typical[receivers]))
        here, there = around.take(receivers, 0), around.take(senders, 0)
        columns += [here * own @ legendre, there * own @ legendre * signs, here * there @ legendre]
    return np.column_stack(columns)
