"""One rounding algorithm for every format: divide by the step, pick a whole number, multiply back.

A step is a power of two, so the division and the multiplication are exact. The only rounding
is the choice of the whole number. `scalar.py` does this for one float, and is the shorter read.
"""

import math
import sys
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from floatlab.casting.allocation import empty_array
from floatlab.casting.grid import Cut, Grid, grid_for
from floatlab.casting.inputs import Floats, Number, read_numbers
from floatlab.casting.modes import Mode, Rounding, past_max
from floatlab.casting.scalar import plain_float, round_float
from floatlab.errors import InputError
from floatlab.formats import FloatFormat

# Several passes over a piece that stays in the CPU's cache cost less than one pass over memory.
CHUNK_BYTES = 256 * 1024


@overload
def round_to(
    x: Number,
    fmt: FloatFormat,
    mode: Mode = ...,
    saturate: bool = ...,
    flush_subnormals: bool = ...,
    rng: "np.random.Generator | int | None" = ...,
) -> float: ...
@overload
def round_to(
    x: ArrayLike,
    fmt: FloatFormat,
    mode: Mode = ...,
    saturate: bool = ...,
    flush_subnormals: bool = ...,
    rng: "np.random.Generator | int | None" = ...,
) -> Floats: ...
def round_to(
    x: ArrayLike | Number,
    fmt: FloatFormat,
    mode: Mode = "nearest_even",
    saturate: bool = False,
    flush_subnormals: bool = False,
    rng: "np.random.Generator | int | None" = None,
) -> float | Floats:
    """The value that `fmt` stores for `x`: a float for a number, an array for a list or array.

    Overflow gives infinity where the format has one, else NaN where it has one, else the
    largest value. A mode that rounds toward zero stops at the largest value, and `saturate`
    clamps everything, infinity included. NaN stays NaN, or is a ValueError in a format
    without one. `flush_subnormals` turns a subnormal result into a zero of the same sign.
    `rng`, a generator or a seed, drives the "stochastic" mode.

    A float32 or float16 array gives float32, unless a result lies outside float32.
    Anything else gives float64.
    """
    rule = Rounding(mode, saturate, flush_subnormals, rng)
    if (number := plain_float(x, fmt)) is not None:
        return round_float(number, fmt, rule)
    return _round_array(x, fmt, rule)


@np.errstate(all="ignore")
def _round_array(x: object, fmt: FloatFormat, rule: Rounding) -> float | Floats:
    given, flat, grid = prepare(x, fmt, rule)
    result = empty_array(flat.size, flat.dtype)
    for part in chunks(flat):
        round_chunk(flat[part], result[part], grid, rule)
    if result.dtype != given.dtype and given.ndim:
        narrow = result.astype(given.dtype)
        result = narrow if np.array_equal(narrow, result, equal_nan=True) else result
    return shaped_like(given, result)  # type: ignore[no-any-return]


def round_chunk(x: Floats, out: Floats, grid: Grid, rule: Rounding) -> None:
    """Round the flat array `x` into `out`."""
    if grid.cut and rule.mode == "nearest_even" and not (rule.saturate or rule.flush_subnormals):
        _cut_to_nearest_even(x, out, grid.cut)
        return
    fmt = grid.fmt
    binade, reaches_top = grid.binades(x)
    step = grid.steps(binade)
    count_steps(x, step, out, fmt, rule)
    out *= step

    if reaches_top:
        _settle_overflow(x, out, fmt, rule)
    if rule.flush_subnormals and fmt.has_zero:
        out *= np.abs(out) >= fmt.smallest_normal
    if not fmt.has_negative_zero:
        out += 0.0  # -0 + 0 is +0
    if not fmt.signed:
        _settle_unsigned(x, out, fmt, rule)


def _cut_to_nearest_even(x: Floats, out: Floats, cut: Cut) -> None:
    """BF16 is FP32 without its last 16 bits, so FP32's bits are already a count of steps.

    Add just under half a step, or a full half if the count is odd, and clear what is cut off.
    The carry takes care of the next binade, and of infinity.
    """
    bits, rounded = x.view(cut.kept.dtype), out.view(cut.kept.dtype)
    np.right_shift(bits, cut.bits, rounded)
    rounded &= cut.one
    rounded += cut.under_half
    rounded += bits
    rounded &= cut.kept
    if _holds_nan(x):  # whose bits are not a count
        np.copyto(out, np.copysign(np.nan, x), where=np.isnan(x))


def _holds_nan(x: Floats) -> bool:
    return math.isnan(x.item(x.argmax()))  # argmax finds a NaN first, and is the quickest way


def count_steps(x: Floats, step: Floats, out: Floats, fmt: FloatFormat, rule: Rounding) -> None:
    """Put in `out` the whole number of steps that `x` rounds to."""
    np.divide(x, step, out)
    if fmt.smallest_normal * fmt.eps > 1:
        # Only steps above 1 can make the division underflow, and rounding up must still see it.
        np.copysign(2.0**-100, x, out=out, where=(out == 0) & (x != 0))
    rule.make_whole(out)


def _settle_overflow(x: Floats, out: Floats, fmt: FloatFormat, rule: Rounding) -> None:
    """Replace each result beyond the largest value with what the format does about it."""
    if not fmt.has_nan and _holds_nan(x):
        raise InputError(f"{fmt!r} has no NaN, so it cannot store one")
    if rule.saturate or not fmt.has_nan:
        out.clip(-fmt.max, fmt.max, out=out)
        return
    if rule.mode.startswith("toward"):
        low = -fmt.max if rule.stops_at_max(negative=True) else -np.inf
        high = fmt.max if rule.stops_at_max(negative=False) else np.inf
        out.clip(low, high, out=out)
        np.copyto(out, x, where=np.isinf(x))  # an infinity is exact, and no mode moves it
    too_large = (np.abs(out) > fmt.max).nonzero()
    out[too_large] = np.copysign(past_max(fmt), x[too_large])


def _settle_unsigned(x: Floats, out: Floats, fmt: FloatFormat, rule: Rounding) -> None:
    """A negative number, or zero where there is none, is NaN if it may not be clamped."""
    np.maximum(out, 0.0 if fmt.has_zero else fmt.smallest_normal, out=out)
    if fmt.has_nan and not rule.saturate:
        out[x < 0 if fmt.has_zero else x <= 0] = np.nan


def prepare(x: object, fmt: FloatFormat, rule: Rounding) -> tuple[Floats, Floats, Grid]:
    """`x` as floats, the flat array that stands for it in `round_chunk`, and that array's grid."""
    given, too_wide = read_numbers(x)
    grid = grid_for(fmt, given.dtype)
    flat = given.astype(grid.floats, copy=False).ravel()
    for index, exact in too_wide.items():
        flat[index] = _round_exactly(exact, flat.item(index), fmt, rule)
    return given, flat, grid


def _round_exactly(value: Fraction, nearest: float, fmt: FloatFormat, rule: Rounding) -> float:
    """The same three steps for a value with more bits than float64, in exact arithmetic."""
    size, sign = abs(value), -1 if value < 0 else 1
    below = abs(nearest) if abs(nearest) <= size else math.nextafter(abs(nearest), 0)
    step = Fraction(spacing(below, fmt))
    # Taking out pairs of steps keeps even and odd as they were, and leaves a count below 2.
    pairs, rest = divmod(size / step, 2)
    # An odd last bit stands for the bits dropped, so a near tie never turns into a true one.
    kept, dropped = divmod(rest * 2**51, 1)
    count = np.array([sign * (kept | bool(dropped)) / 2**51])
    rule.make_whole(count)
    rounded = (2 * pairs + abs(int(count[0]))) * step
    if rounded > sys.float_info.max:
        return sign * (sys.float_info.max if rule.stops_at_max(sign < 0) else math.inf)
    if rounded == 0 and not fmt.signed:  # such a format treats a true zero differently
        return fmt.smallest_normal * (not fmt.has_zero) if sign > 0 else -1.0
    return sign * float(rounded)


@overload
def spacing(x: Number, fmt: FloatFormat) -> float: ...
@overload
def spacing(x: ArrayLike, fmt: FloatFormat) -> Floats: ...
def spacing(x: ArrayLike | Number, fmt: FloatFormat) -> float | Floats:
    """The gap between neighbouring values of `fmt` in the binade of `x`: one ulp.

    Past the largest value, and for infinity and NaN, it is the gap in the top binade.
    """
    given, _ = read_numbers(x)
    grid = grid_for(fmt, given.dtype)
    flat = given.astype(grid.floats, copy=False).ravel()
    steps = grid.steps(grid.binades(flat)[0]) if flat.size else flat
    return shaped_like(given, steps)  # type: ignore[no-any-return]


def chunks(flat: Floats) -> Iterator[slice]:
    length = CHUNK_BYTES // flat.itemsize
    for start in range(0, flat.size, length):
        yield slice(start, start + length)


def shaped_like(given: np.ndarray[Any, Any], flat: np.ndarray[Any, Any]) -> Any:
    """A Python number for a scalar, and otherwise an array of the shape that was given."""
    return flat.reshape(given.shape) if given.ndim else flat.item()
