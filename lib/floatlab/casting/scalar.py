"""Rounding one number, in plain Python: divide by the step, pick a whole number, multiply back.

A call of NumPy costs more than all of this, so `round_to` and `Arithmetic` come here with
single floats. `rounding.py` takes the same three steps on arrays.
"""

import math

import numpy as np

from floatlab.casting.modes import Rounding
from floatlab.formats import FloatFormat

_FLOATS = (float, np.float32, np.float16)  # np.float64 is a kind of float


def round_float(x: float, fmt: FloatFormat, rule: Rounding) -> float:
    """The value that `fmt`, a format with a sign, stores for the finite number `x`."""
    # frexp gives the power of two just above x. The subnormals all share the smallest step.
    step = math.ldexp(fmt.eps, math.frexp(x)[1] - 1)
    if step < fmt.smallest_subnormal:
        step = fmt.smallest_subnormal
    count = x / step or x  # if the division underflows, rounding up must still see something
    size = abs(rule.whole_number(count)) * step

    if size > fmt.max:
        size = rule.after_overflow(fmt, negative=x < 0)
    elif rule.flush_subnormals and size < fmt.smallest_normal:
        size = 0.0
    return math.copysign(size, x) if size or fmt.has_negative_zero else 0.0


def plain_float(x: object, fmt: FloatFormat) -> float | None:
    """`x` as a float, if it is exactly one and `round_float` can take it. Otherwise None."""
    if isinstance(x, _FLOATS) or (isinstance(x, int) and abs(x) <= 2**53):
        fits = math.isfinite(x) and isinstance(fmt, FloatFormat) and fmt.signed
        return float(x) if fits else None
    return None
