"""Between values and the unsigned integers that hold their bits."""

import math
from functools import lru_cache
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from floatlab.casting.arrays import without_tensors
from floatlab.casting.grid import Grid, grid_for
from floatlab.casting.inputs import Floats, Number
from floatlab.casting.modes import Mode, Rounding
from floatlab.casting.rounding import chunks, count_steps, prepare, round_chunk, shaped_like
from floatlab.casting.scalar import plain_float, round_float
from floatlab.errors import InputError
from floatlab.formats import FloatFormat

Codes = NDArray[np.unsignedinteger[Any]]
Bits = TypeVar("Bits", int, NDArray[Any])

ALREADY_WHOLE = Rounding("nearest_even", saturate=False, flush_subnormals=False, rng=None)
TABLE_BITS = 16  # up to this width, a table of every value is small and quick to build


def split_fields(code: Bits, fmt: FloatFormat) -> tuple[Bits, Bits, Bits]:
    """The sign, exponent and fraction fields of a code, or of an array of codes."""
    fraction = code & ((1 << fmt.fraction_bits) - 1)
    exponent = (code >> fmt.fraction_bits) & ((1 << fmt.exponent_bits) - 1)
    return code >> (fmt.exponent_bits + fmt.fraction_bits), exponent, fraction


@overload
def encode(
    x: Number,
    fmt: FloatFormat,
    mode: Mode = ...,
    saturate: bool = ...,
    flush_subnormals: bool = ...,
    rng: "np.random.Generator | int | None" = ...,
) -> int: ...
@overload
def encode(
    x: ArrayLike,
    fmt: FloatFormat,
    mode: Mode = ...,
    saturate: bool = ...,
    flush_subnormals: bool = ...,
    rng: "np.random.Generator | int | None" = ...,
) -> Codes: ...
def encode(
    x: ArrayLike | Number,
    fmt: FloatFormat,
    mode: Mode = "nearest_even",
    saturate: bool = False,
    flush_subnormals: bool = False,
    rng: "np.random.Generator | int | None" = None,
) -> int | Codes:
    """The bits that `fmt` stores for `x`, rounded as `round_to` does with the same options.

    An array has the narrowest unsigned type that fits. NaN becomes the format's quiet NaN,
    with its sign where the format has a NaN of each sign.
    """
    rule = Rounding(mode, saturate, flush_subnormals, rng)
    if (number := plain_float(x, fmt)) is not None:
        x = round_float(number, fmt, rule)
        if math.isfinite(x):
            return _code_of(x, fmt)
        rule = ALREADY_WHOLE
    return _encode_array(x, fmt, rule)


def _code_of(value: float, fmt: FloatFormat) -> int:
    """A code counts the values between zero and itself: whole binades, then steps."""
    power = math.frexp(max(abs(value), fmt.smallest_normal))[1] - 1
    steps = int(math.ldexp(abs(value), fmt.fraction_bits - power))
    code = ((power - fmt.min_exponent) << fmt.fraction_bits) + steps
    return code | fmt.sign_mask if math.copysign(1, value) < 0 else code


@np.errstate(all="ignore")
def _encode_array(x: object, fmt: FloatFormat, rule: Rounding) -> int | Codes:
    given, flat, grid = prepare(x, fmt, rule)
    codes = np.empty(flat.size, np.min_scalar_type(2**fmt.bits - 1))
    for part in chunks(flat):
        _encode_chunk(flat[part], codes[part], grid, rule)
    return shaped_like(given, codes)  # type: ignore[no-any-return]


def _encode_chunk(values: Floats, out: Codes, grid: Grid, rule: Rounding) -> None:
    """`_code_of` for an array, rounding as it counts.

    A count that rounds up to a full binade carries into the exponent by itself.
    """
    fmt = grid.fmt
    binade, reaches_top = grid.binades(values)
    if reaches_top or rule.flush_subnormals or not fmt.has_negative_zero:
        # Let rounding settle the special cases. The count below is then already whole.
        given, values = values, np.empty_like(values)
        round_chunk(given, values, grid, rule)
        binade, reaches_top = grid.binades(values)
        rule = ALREADY_WHOLE
    below = binade.view(grid.integers) - grid.lowest.view(grid.integers)
    below >>= grid.carrier.fraction_bits - fmt.fraction_bits
    count = step = grid.steps(binade)
    count_steps(values, step, count, fmt, rule)
    np.add(below.astype(out.dtype), np.abs(count, count).astype(out.dtype), out)
    if not fmt.has_zero:
        out -= out.dtype.type(1 << fmt.fraction_bits)
    if reaches_top and fmt.has_infinity:
        out[np.isinf(values)] = fmt.max_code + 1
    if reaches_top and fmt.has_nan:
        out[np.isnan(values)] = fmt.nan_code
    if fmt.signed:
        out |= np.signbit(values) * out.dtype.type(fmt.sign_mask)


@overload
def decode(codes: int | np.integer[Any], fmt: FloatFormat, dtype: DTypeLike = ...) -> float: ...
@overload
def decode(codes: ArrayLike, fmt: FloatFormat, dtype: DTypeLike = ...) -> Floats: ...
def decode(codes: ArrayLike, fmt: FloatFormat, dtype: DTypeLike = np.float64) -> float | Floats:
    """The exact values of `codes`, infinities, NaNs and signed zeros included.

    `dtype=np.float32` halves the memory, for a format whose values all fit in it.
    """
    if grid_for(fmt, np.dtype(dtype)).floats != dtype:
        raise InputError(f"decode gives float64, or float32 where it holds all of {fmt!r}")
    given = _read_codes(codes, fmt)
    if fmt.bits > TABLE_BITS:
        return shaped_like(given, _values_of(given.ravel(), fmt).astype(dtype))  # type: ignore[no-any-return]
    return shaped_like(given, _table(fmt, np.dtype(dtype))[given.ravel()])  # type: ignore[no-any-return]


def all_values(fmt: FloatFormat) -> Floats:
    """Every finite value of `fmt` that is not negative, in increasing order."""
    if fmt.bits > 24:
        raise InputError(f"{fmt!r} has too many values to list: the limit is 24 bits")
    return decode(np.arange(fmt.max_code + 1), fmt)


def _read_codes(codes: ArrayLike, fmt: FloatFormat) -> Codes:
    codes = without_tensors(codes)
    array = np.asarray(codes)
    if array.dtype.kind not in "iu" and array.size:
        # NumPy turns a list that mixes 64-bit codes and small ones into floats.
        array = np.array(codes, dtype=object)
        if not all(isinstance(code, int | np.integer) for code in array.flat):
            raise TypeError("codes are whole numbers, such as 0x3C00 or 0b0_0111_100")
    if array.size and (array.dtype.kind != "u" or array.dtype.itemsize * 8 > fmt.bits):
        for code in (int(array.min()), int(array.max())):
            if not 0 <= code < 2**fmt.bits:
                is_signed_view = array.dtype.itemsize * 8 == fmt.bits
                advice = f". View the bits as uint{fmt.bits}" if is_signed_view else ""
                raise InputError(
                    f"{code} is not a code of {fmt!r}, whose {fmt.bits} bits "
                    f"run from 0 to {2**fmt.bits - 1}{advice}"
                )
    return array.astype(np.min_scalar_type(2**fmt.bits - 1), copy=False)


@lru_cache(maxsize=64)
def _table(fmt: FloatFormat, dtype: np.dtype[Any]) -> Floats:
    return _values_of(np.arange(2**fmt.bits, dtype=np.uint32), fmt).astype(dtype)


@np.errstate(all="ignore")
def _values_of(codes: Codes, fmt: FloatFormat) -> Floats:
    sign, exponent, fraction = split_fields(codes, fmt)
    hidden_bit = (exponent > 0) | (not fmt.has_zero)
    power = np.maximum(exponent.astype(np.int32) - fmt.bias, fmt.min_exponent)
    values: Floats = np.ldexp(hidden_bit + fraction * fmt.eps, power)

    without_sign = codes & (fmt.sign_mask - 1)
    values[without_sign > fmt.max_code] = np.nan
    if fmt.has_infinity:
        values[without_sign == fmt.max_code + 1] = np.inf
    if fmt.specials == "fnuz":
        values[codes == fmt.nan_code] = np.nan
    return np.negative(values, out=values, where=sign == 1)
