"""Second solvers for lesson 15. See solvers.py."""

import math
from fractions import Fraction

import numpy as np


def share_of_error(x1, x2):
    return round(np.linalg.lstsq(np.array(x2, float)[:, None], np.array(x1, float))[0][0], 10)


def error_passed_on(first, second, share):
    """With inputs of `share` and 1, the output must not change."""
    return first * share + second - round(first, 1) * share


def divergence_in_bits(p, q):
    cross_entropy = -sum(a * math.log2(b) for a, b in zip(p, q, strict=True))
    return cross_entropy + sum(a * math.log2(a) for a in p)


def interval_end(tokens, mean, deviation):
    return round(mean - 2 * math.sqrt(deviation**2 / tokens), 12)


def straight_through_update(master, target, rate):
    def loss(stored):
        return (stored - target) ** 2

    return master - rate * Fraction(loss(round(master) + 1) - loss(round(master) - 1), 2)


def adapter_size(rows, columns, rank):
    return np.empty((rows, rank), bool).size + np.empty((rank, columns), bool).size


def two_level_bits(bits, group, small, block):
    return Fraction(block * bits + block // group * (small + small) + 16 + 16, block)
