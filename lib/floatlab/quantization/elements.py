"""What one weight is stored as, once it has been scaled: an integer, a small float or an index.

Every kind rounds to its nearest level and clamps at its ends. A code is one byte until it is
packed.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import Floats, decode, encode
from floatlab.errors import InputError
from floatlab.formats import FloatFormat

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Integers:
    """Whole numbers: two's complement if `signed`, else counted up from `-offset`."""

    bits: int
    signed: bool
    offset: int = 0

    @property
    def max(self) -> float:
        return float(2 ** (self.bits - self.signed) - 1 - self.offset)

    def encode(self, scaled: Floats) -> Bytes:
        # A symmetric grid leaves out the lowest two's complement value, which has no opposite.
        whole = scaled.clip(-self.max if self.signed else -self.offset, self.max)
        codes: Bytes = np.rint(whole, whole).astype(np.int16).astype(np.uint8)
        codes += self.offset
        codes &= 2**self.bits - 1
        return codes

    def decode(self, codes: Bytes) -> Floats:
        return self.values(codes).astype(np.float32)

    def values(self, codes: Bytes) -> NDArray[np.integer[Any]]:
        if not self.signed:
            return codes.view(np.int8) - self.offset if self.offset else codes
        spare = 8 - self.bits  # shifting up and back down copies the sign bit into these
        raised = codes * np.uint8(2**spare)  # NumPy multiplies bytes faster than it shifts them up
        return raised.view(np.int8) >> spare


@dataclass(frozen=True)
class SmallFloats:
    """The values of a floating-point format of at most 8 bits."""

    fmt: FloatFormat

    def __post_init__(self) -> None:
        if not isinstance(self.fmt, FloatFormat):
            raise TypeError(f"expected a format such as fl.E4M3, not {self.fmt!r:.40}")
        if self.fmt.bits > 8 or not self.fmt.signed:
            raise InputError(f"elements need a sign and at most 8 bits, which rules out {self.fmt}")
        if self.fmt.max > 2.0**64 or self.fmt.smallest_subnormal < 2.0**-64:
            raise InputError(f"elements must lie from 2^-64 to 2^64, which rules out {self.fmt}")

    @property
    def bits(self) -> int:
        return self.fmt.bits

    @property
    def max(self) -> float:
        return self.fmt.max

    def encode(self, scaled: Floats) -> Bytes:
        if scaled.dtype != np.float32 or self.fmt.fraction_bits > 5:
            return encode(scaled, self.fmt, saturate=True)
        # So narrow a result depends only on a float32's top half, and on whether the bottom half
        # is zero. Carry that fact into the top half's last bit, and look the answer up.
        bits = scaled.view(np.uint32)
        top = bits & 0xFFFF
        top += 0xFFFF
        top |= bits
        top >>= 16
        return self._codes_by_top_half.take(top, mode="wrap")

    def decode(self, codes: Bytes) -> Floats:
        return self._values.take(codes, mode="wrap")

    @cached_property
    def _codes_by_top_half(self) -> Bytes:
        values = (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32)
        return encode(np.nan_to_num(values), self.fmt, saturate=True)

    @cached_property
    def _values(self) -> Floats:
        return decode(np.arange(2**self.bits), self.fmt, np.float32)


@dataclass(frozen=True)
class Codebook:
    """An index into a rising table of levels. A tie takes the lower level."""

    levels: tuple[float, ...]

    @property
    def bits(self) -> int:
        return (len(self.levels) - 1).bit_length()

    @property
    def max(self) -> float:
        return self.levels[-1]

    def encode(self, scaled: Floats) -> Bytes:
        # For a short table, counting the midpoints passed is much faster than a binary search.
        codes = np.zeros(scaled.shape, np.uint8)
        for below, above in pairwise(self.levels):
            codes += (scaled > (below + above) / 2).view(np.uint8)
        return codes

    def decode(self, codes: Bytes) -> Floats:
        return np.array(self.levels, np.float32).take(codes)


Element = Integers | SmallFloats | Codebook
