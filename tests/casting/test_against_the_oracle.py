"""Bit for bit against exact arithmetic."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import floatlab as fl
import oracle
from floatlab.formats import FORMATS

INVENTED = [
    fl.FloatFormat(3, 4),
    fl.FloatFormat(2, 1),
    fl.FloatFormat(3, 2, bias=-9),
    fl.FloatFormat(4, 2, bias=150),
    fl.FloatFormat(9, 2),
    fl.FloatFormat(3, 0, specials="none"),
    fl.FloatFormat(4, 0, specials="nan_only"),
    fl.FloatFormat(1, 3, specials="none"),
    fl.FloatFormat(4, 3, specials="nan_only", signed=False),
    fl.FloatFormat(3, 2, signed=False, has_zero=False),
]
SMALL = [fmt for fmt in FORMATS.values() if fmt.bits <= 16] + INVENTED
ALL = [*FORMATS.values(), *INVENTED, fl.FloatFormat(11, 51), fl.FloatFormat(8, 30)]


def assert_same_bits(got, expected, inputs):
    got, expected = np.asarray(got, float), np.asarray(expected, float)
    same = (got.view(np.int64) == expected.view(np.int64)) | (np.isnan(got) & np.isnan(expected))
    wrong = np.flatnonzero(~same)[:3]
    assert same.all(), [(np.ravel(inputs)[i], got.flat[i], expected.flat[i]) for i in wrong]


@cache
def exact_values(fmt):
    """The finite magnitudes, and one step past the last."""
    return np.array([float(oracle.formula(c, fmt)) for c in range(oracle.finite_codes(fmt) + 1)])


def hard_points(fmt, dtype):
    """Each value, each midpoint and each midpoint's neighbours, as far as `dtype` holds them."""
    values = exact_values(fmt)
    middle = (values[:-1] + values[1:]) / 2
    if dtype == np.int64:
        whole = np.concatenate([values, middle])
        whole = whole[whole < 2**52].astype(np.int64)
        return np.unique(np.abs([whole - 1, whole, whole + 1]))
    with np.errstate(over="ignore"):
        values, middle = values.astype(dtype), middle.astype(dtype)
    return np.unique([*values, *middle, *np.nextafter(middle, 0), *np.nextafter(middle, np.inf)])


@pytest.mark.parametrize("fmt", SMALL, ids=repr)
def test_every_code_decodes_and_encodes_again(fmt):
    codes = np.arange(2**fmt.bits)
    values = fl.decode(codes, fmt)
    assert_same_bits(values, [oracle.decode(code, fmt) for code in codes.tolist()], codes)
    numbers = ~np.isnan(values)
    assert np.array_equal(fl.encode(values[numbers], fmt), codes[numbers])
    assert np.array_equal(fl.all_values(fmt), exact_values(fmt)[:-1])
    assert (fmt.max, fmt.smallest_subnormal) == (
        values[np.isfinite(values)].max(),
        values[values > 0].min(),
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("fmt", SMALL, ids=repr)
def test_every_value_midpoint_and_neighbour(fmt, dtype):
    values = exact_values(fmt)
    sizes = hard_points(fmt, dtype)
    below = np.searchsorted(values, sizes, "right") - 1
    # Away from both ends only the choice of a neighbour is left, and float64 holds all of those
    # sums exactly. That is a hundred times quicker than searching with fractions.
    inner = (below >= 1) & (below < len(values) - 2)
    triples = np.transpose([sizes[inner], values[below[inner]], values[below[inner] + 1]]).tolist()
    for mode in oracle.IEEE_MODES:
        for sign in (1, -1):
            x = sign * sizes
            quick = inner & (fmt.signed or sign > 0)
            expected = np.empty(x.shape)
            if quick.any():
                expected[quick] = [sign * oracle.choose(*t, sign < 0, mode) for t in triples]
            expected[~quick] = [oracle.round_to(each, fmt, mode) for each in x[~quick].tolist()]
            assert_same_bits(fl.round_to(x, fmt, mode), expected, x)
            assert_same_bits(fl.decode(fl.encode(x, fmt, mode), fmt), expected, x)


@pytest.mark.parametrize("fmt", ALL, ids=repr)
def test_the_ends_under_every_option(fmt):
    tiny, normal = Fraction(fmt.smallest_subnormal), Fraction(fmt.smallest_normal)
    past = Fraction(fmt.max) + Fraction(fl.spacing(fmt.max, fmt)) / 2
    exact = [tiny / 2, tiny, normal - tiny, normal - tiny / 2, normal, Fraction(fmt.max), past]
    sizes = [0.0, 5e-324, 1.7e308, math.inf, 10**400, Fraction(1, 10**400), *exact]
    sizes += [each * (1 + Fraction(side, 2**80)) for each in exact for side in (1, -1)]
    inputs = sizes + [-size for size in sizes] + [math.nan] * fmt.has_nan
    for mode in oracle.IEEE_MODES:
        for options in [(False, False), (True, False), (False, True), (True, True)]:
            expected = [oracle.round_to(x, fmt, mode, *options) for x in inputs]
            assert_same_bits(fl.round_to(inputs, fmt, mode, *options), expected, inputs)
            assert_same_bits(
                fl.decode(fl.encode(inputs, fmt, mode, *options), fmt), expected, inputs
            )


near_ties = st.builds(
    lambda n, shift, nudge: (2 * n + 1) * 2**shift + nudge,
    st.integers(-(2**53), 2**53) | st.integers(-300, 300),
    st.integers(0, 70),
    st.integers(-1, 1),
)
numbers = st.floats(allow_nan=False) | st.integers(-(2**70), 2**70) | near_ties | st.fractions()


@given(st.lists(numbers, max_size=8), st.sampled_from(ALL), st.sampled_from(oracle.IEEE_MODES))
def test_any_number_is_rounded_once(xs, fmt, mode):
    expected = [oracle.round_to(x, fmt, mode) for x in xs]
    assert_same_bits(fl.round_to(xs, fmt, mode), expected, xs)
    assert_same_bits([fl.round_to(x, fmt, mode) for x in xs], expected, xs)


@given(
    st.floats(width=32, allow_nan=False), st.sampled_from(ALL), st.sampled_from(oracle.IEEE_MODES)
)
def test_any_float32(x, fmt, mode):
    assert_same_bits(fl.round_to(np.float32([x]), fmt, mode), [oracle.round_to(x, fmt, mode)], [x])


@pytest.mark.parametrize(
    ("fmt", "dtype"), [(fl.BF16, "f4"), (fl.TF32, "f4"), (fl.FloatFormat(11, 20), "f8")], ids=repr
)
def test_a_format_that_only_shortens_the_fraction(fmt, dtype):
    """Ties of both parities, and the carries into a normal number, infinity and NaN's sign."""
    unsigned, width = dtype.replace("f", "u"), np.finfo(dtype).nmant
    half, infinity = (
        1 << (width - fmt.fraction_bits - 1),
        int(np.array(np.inf, dtype).view(unsigned)),
    )
    starts = [4 * half, 1 << width, 100 << width, infinity, infinity + (1 << width)]
    bits = [start + n * half + side for start in starts for n in range(-4, 4) for side in (0, 1)]
    bits += [each - 1 for each in bits if each]
    x = np.array(bits, unsigned).view(dtype)
    with np.errstate(invalid="ignore"):
        x = np.concatenate([x, -x])
        assert_same_bits(fl.round_to(x, fmt), [oracle.round_to(v, fmt) for v in x.tolist()], x)


@pytest.mark.parametrize("fmt", [fl.BF16, fl.FP16], ids=repr)
def test_an_array_large_enough_for_huge_pages(fmt):
    few = np.random.default_rng(0).standard_normal(101, np.float32)
    rounded = fl.round_to(np.tile(few, (50_000, 1)), fmt)
    assert (rounded.shape, rounded.dtype) == ((50_000, 101), np.float32)
    assert (rounded == [oracle.round_to(x, fmt) for x in few.tolist()]).all()


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, np.longdouble])
def test_64_bit_midpoints_do_not_pass_through_float64(dtype):
    middles = [(257 + 2 * n) << shift for n in range(128) for shift in (45, 50, 53)]
    x = np.array([middle + side for middle in middles for side in (-1, 0, 1)], np.uint64).astype(
        dtype
    )
    for mode in oracle.IEEE_MODES:
        expected = [oracle.round_to(int(each), fl.BF16, mode) for each in x]
        assert_same_bits(fl.round_to(x, fl.BF16, mode), expected, x)


@pytest.mark.parametrize("x", [1.1, -1.1, 0.0007, 300.0])
def test_stochastic_rounding_picks_a_neighbour_without_bias(x):
    low, high = map(float, oracle.neighbours(abs(Fraction(x)), fl.E4M3))
    rounded = fl.round_to(np.full(200_000, x), fl.E4M3, "stochastic", rng=1)
    assert set(np.abs(rounded)) == {low, high}
    assert abs(rounded.mean() - x) < 5 * (high - low) / 2 / math.sqrt(rounded.size)
