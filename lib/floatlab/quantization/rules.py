"""How a group's scale is chosen, and how its weights are brought onto the element's grid.

A rule sees groups as the rows of an array. `extremes` keeps the few values of each group that
decide its scale, so a group too large to hold at once can be measured piece by piece. `fit`
turns those into a scale, and `codes` applies it.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from floatlab.casting import Floats, round_to
from floatlab.formats import FloatFormat
from floatlab.quantization.elements import Bytes, Element
from floatlab.quantization.tiling import Array


class Fit(NamedTuple):
    """A column with one entry for each group."""

    scale: Floats  # what is stored
    factor: Floats  # what the weights are divided by, or multiplied by if the rule says so
    zero_point: Floats | None = None


@dataclass(frozen=True)
class AbsMax:
    """The largest magnitude lands on the element's largest value."""

    element: Element
    scale_format: FloatFormat

    has_zero_point: ClassVar[bool] = False
    has_tensor_scale: ClassVar[bool] = False
    # Some formats are defined by a float32 program, whose bytes only float32 reproduces.
    needs_float32: ClassVar[bool] = False

    def extremes(self, groups: Floats) -> Floats:
        return _each_row(np.maximum, _magnitude_bits(groups)).view(groups.dtype)

    def fit(self, extremes: Floats, tensor_scale: float) -> Fit:
        scale = self._stored(extremes / self.element.max)
        return Fit(scale, _safe_divisor(scale))

    def codes(self, groups: Floats, fit: Fit) -> Bytes:
        return self.element.encode(groups / fit.factor)

    def _stored(self, ideal: Floats) -> Floats:
        """The scale after rounding. Codes are chosen for it, since it is what decodes them."""
        fmt = self.scale_format
        scale = round_to(ideal, fmt)
        # A subnormal has so few bits that rounding it down would clip the largest weights.
        too_short = (scale < np.minimum(ideal, fmt.smallest_normal)) & (scale > 0)
        scale[too_short] += fmt.smallest_subnormal
        return scale


class MinMax(AbsMax):
    """The grid runs from the lowest weight to the highest, and a zero point says where 0 is.

    The range is widened to include 0, so that the zero point is itself one of the codes.
    """

    has_zero_point = True

    def extremes(self, groups: Floats) -> Floats:
        low, high = _each_row(np.minimum, groups), _each_row(np.maximum, groups)
        return np.hstack([np.minimum(low, 0), np.maximum(high, 0)])

    def fit(self, extremes: Floats, tensor_scale: float) -> Fit:
        low, high = np.hsplit(extremes, 2)
        # Halving first keeps the difference of two huge weights finite.
        scale = self._stored(np.abs(high / 2 - low / 2) / (self.element.max / 2))
        divisor = _safe_divisor(scale)
        return Fit(scale, divisor, np.rint(-low / divisor).clip(0, self.element.max))

    def codes(self, groups: Floats, fit: Fit) -> Bytes:
        assert fit.zero_point is not None
        return self.element.encode(np.rint(groups / fit.factor) + fit.zero_point)


class SharedExponent(AbsMax):
    """MX: a power of two that brings the largest magnitude into the element's top binade."""

    def fit(self, extremes: Floats, tensor_scale: float) -> Fit:
        # Keeping only a float's exponent bits leaves 2^floor(log2 x), or 0 for a subnormal.
        integers = f"i{extremes.itemsize}"
        exponent_mask = np.array(np.inf, extremes.dtype).view(integers)
        binade = (extremes.view(integers) & exponent_mask).view(extremes.dtype)
        scale = binade / 2.0 ** math.floor(math.log2(self.element.max))
        scale = np.maximum(scale, self.scale_format.smallest_normal)  # E8M0 has no zero
        return Fit(scale, scale)


class TwoLevel(AbsMax):
    """NVFP4: one scale for the tensor brings all the block scales into their own narrow format.

    The operations come in torchao's order, since another order rounds some ties differently.
    """

    has_tensor_scale = True
    needs_float32 = True

    def fit(self, extremes: Floats, tensor_scale: float) -> Fit:
        fmt, whole = self.scale_format, np.array(tensor_scale, np.float32)
        ideal = extremes / self.element.max / _safe_divisor(whole)
        scale = round_to(ideal.clip(fmt.smallest_normal, fmt.max), fmt)
        return Fit(scale, _zero_if_infinite(1 / whole / scale))

    def codes(self, groups: Floats, fit: Fit) -> Bytes:
        return self.element.encode(groups * fit.factor)


class GgmlQ8(AbsMax):
    """Q8_0: multiply by the reciprocal of the unrounded scale, and send ties away from zero."""

    needs_float32 = True

    def fit(self, extremes: Floats, tensor_scale: float) -> Fit:
        scale = extremes / self.element.max
        return Fit(scale, _zero_if_infinite(1 / scale))

    def codes(self, groups: Floats, fit: Fit) -> Bytes:
        scaled = groups * fit.factor
        # Doubling carries a half into the whole part, exactly: trunc(2x) - trunc(x) rounds x.
        whole = (scaled + scaled).astype(np.int16) - scaled.astype(np.int16)
        return whole.astype(np.uint8)


class GgmlQ4(AbsMax):
    """Q4_0: the weight of largest magnitude lands on -8, so the scale carries a sign."""

    needs_float32 = True

    def extremes(self, groups: Floats) -> Floats:
        if len(groups) < 512:  # too few to repay the extra calls below
            return _first_largest(groups)
        # As signed integers, the bits put the largest positive weight on top, and as unsigned
        # ones the largest negative weight. Two such searches are twice as fast as one argmax.
        high = _each_row(np.maximum, groups.view(np.int32)).view(np.float32)
        low = _each_row(np.maximum, groups.view(np.uint32)).view(np.float32)
        extremes = np.where(_magnitude_bits(low) > _magnitude_bits(high), low, high)
        tied, _ = (high.view(np.uint32) == (-low).view(np.uint32)).nonzero()
        if tied.size:
            extremes[tied] = _first_largest(groups[tied])
        return extremes

    def fit(self, extremes: Floats, tensor_scale: float) -> Fit:
        scale = extremes / -8
        return Fit(scale, _zero_if_infinite(1 / scale))

    def codes(self, groups: Floats, fit: Fit) -> Bytes:
        shifted = groups * fit.factor
        shifted += 8.5  # 8 is the offset, and the half makes the truncation below round
        codes = shifted.astype(np.uint8)
        codes -= (codes == 16).view(np.uint8)  # +8 has no code
        return codes


def _first_largest(groups: Floats) -> Floats:
    """Each row's weight of largest magnitude. Of x and -x, llama.cpp takes the first."""
    return groups[np.arange(len(groups)), _magnitude_bits(groups).argmax(axis=1), None]


def _magnitude_bits(groups: Floats) -> Array:
    """Magnitudes sort like their bits, with NaN on top, and integers compare faster."""
    return np.abs(groups).view(f"i{groups.itemsize}")


def _each_row(operation: np.ufunc, groups: Array) -> Array:
    """`operation.reduce(groups, axis=1, keepdims=True)`, in half the time for short rows."""
    starts = np.arange(0, groups.size, groups.shape[1])
    return operation.reduceat(groups.ravel(), starts)[:, None]


def _safe_divisor(scale: Floats) -> Floats:
    """Dividing by infinity turns a group whose scale is 0 into zeros, where 0/0 would be NaN."""
    return np.where(scale == 0, np.inf, scale)


def _zero_if_infinite(reciprocal: Floats) -> Floats:
    reciprocal[np.isinf(reciprocal)] = 0
    return reciprocal
