"""Second solvers for lesson 14. See solvers.py."""

import itertools
from fractions import Fraction

import numpy as np
from ml_dtypes import bfloat16, float8_e5m2

TYPES = {"FP16": np.float16, "BF16": bfloat16, "FP32": np.float32, "FP64": np.float64}
TYPES["E5M2"] = float8_e5m2


def first_stage_to_overflow(count, x):
    square = np.float16(x) * np.float16(x)
    stages = {"square": square, "total": np.full(count, square).sum()}
    return next((name for name, value in stages.items() if np.isinf(value)), "all fit")


def tokens_until_zero(probability, fmt):
    narrow = TYPES[fmt.name]
    return next(n for n in itertools.count(1) if narrow(float(probability**n)) == 0)


def loss_hidden_by_epsilon(p, epsilon):
    return np.log2(float(np.float16(float(p)) + np.float16(float(epsilon)))) - np.log2(float(p))


def fraction_bits_from_a_symptom(low, high):
    def fits(whole, bits):
        return len(f"{whole:b}".rstrip("0")) <= bits + 1

    def between(bits):
        return [whole for whole in range(low, high + 1) if fits(whole, bits)]

    (bits,) = (bits for bits in range(24) if between(bits) == [low, high])
    return bits


def where_a_total_stalls(fmt, term):
    narrow = TYPES[fmt.name]
    return float(np.cumsum(np.full(8192, float(term), narrow), dtype=narrow)[-1])


def ratio_from_a_rounded_log(power, fmt):
    return Fraction(2) ** (int(TYPES[fmt.name](power)) - power)


def smallest_variance_seen(mean, fmt):
    start = TYPES[fmt.name](2 ** ((mean**2).bit_length() - 1))
    return float(np.nextafter(start, type(start)(np.inf))) - float(start)
