"""Where a format's values lie: evenly spaced within each power of two."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatlab.casting.inputs import Floats
from floatlab.formats import FP32, FP64, FloatFormat, find_format


class Cut(NamedTuple):
    """The constants for dropping the last `bits` bits of a float."""

    bits: NDArray[Any]
    one: NDArray[Any]
    under_half: NDArray[Any]  # the most that those bits can hold below half a step
    kept: NDArray[Any]  # a mask of all the other bits


class Grid:
    """A format, with the constants for finding its spacing in a float32 or float64 array.

    A binade is the stretch from one power of two to the next. Clearing the sign and fraction
    bits of a float leaves the power of two at which its binade starts, and is much faster
    than a logarithm.
    """

    def __init__(self, fmt: FloatFormat, carrier: FloatFormat) -> None:
        self.fmt = fmt
        self.carrier = carrier
        self.floats = np.dtype(f"f{carrier.bits // 8}")
        self.integers = np.dtype(f"i{carrier.bits // 8}")
        # NumPy takes these faster as arrays than as Python numbers.
        self.eps = np.array(fmt.eps, self.floats)
        self.exponent_mask = np.array(math.inf, self.floats).view(self.integers)
        self.lowest = np.array(fmt.smallest_normal, self.floats)
        self.highest = np.array(math.ldexp(1.0, fmt.max_exponent), self.floats)
        # Some formats, such as BF16 and TF32, are the carrier with a shorter fraction.
        self.cut = None
        dropped = carrier.fraction_bits - fmt.fraction_bits
        if (
            dropped
            and fmt.has_infinity
            and fmt == FloatFormat(carrier.exponent_bits, fmt.fraction_bits)
        ):
            constants = dropped, 1, 2 ** (dropped - 1) - 1, -(2**dropped)
            self.cut = Cut(*(np.array(each, self.integers) for each in constants))

    def binades(self, x: Floats) -> tuple[Floats, bool]:
        """Where each value's binade starts, and whether any value reaches the format's top one.

        Subnormals count as the lowest normal binade, whose spacing they share.
        """
        binade: Floats = (x.view(self.integers) & self.exponent_mask).view(self.floats)
        reaches_top = binade.item(binade.argmax()) >= self.highest.item()
        return binade.clip(self.lowest, self.highest, out=binade), reaches_top

    def steps(self, binade: Floats) -> Floats:
        """Turn binades, in place, into the gaps between their neighbouring values."""
        binade *= self.eps
        return binade


def grid_for(fmt: FloatFormat, dtype: np.dtype[Any]) -> Grid:
    """The grid that works in `dtype`, or in float64 where `fmt` does not fit inside float32."""
    if not isinstance(fmt, FloatFormat):
        known = find_format(str(fmt))
        advice = f"pass fl.{known}" if known else "a scheme with scales goes to fl.quantize"
        raise TypeError(f"expected a format such as fl.FP16, not {fmt!r:.40}: {advice}")
    return _cached_grid(fmt, dtype.itemsize)


@lru_cache(maxsize=256)
def _cached_grid(fmt: FloatFormat, itemsize: int) -> Grid:
    fits_float32 = (
        fmt.fraction_bits <= FP32.fraction_bits
        and fmt.min_exponent >= FP32.min_exponent
        and fmt.max_exponent <= FP32.max_exponent
    )
    return Grid(fmt, FP32 if itemsize == 4 and fits_float32 else FP64)
