"""A single number takes its own path, which must agree with the oracle and with arrays."""

import math

import numpy as np
import pytest

import floatlab as fl
import oracle
from floatlab.casting import MODES
from floatlab.formats import FORMATS

EVERY_KIND = [
    *FORMATS.values(),
    fl.FloatFormat(3, 2, bias=-9),  # steps above 1
    fl.FloatFormat(4, 0, specials="nan_only"),
    fl.FloatFormat(11, 51),
]
OPTIONS = [(False, False), (True, False), (False, True), (True, True)]


def hard_numbers(fmt):
    """Ties and their neighbours at both ends of the range and inside it, of both signs."""
    tiny, normal, top = fmt.smallest_subnormal, fmt.smallest_normal, fl.spacing(fmt.max, fmt)
    ties = [tiny / 2, 1.5 * tiny, normal - tiny / 2, fmt.max - top / 2, fmt.max + top / 2]
    ties += [normal * (1 + fmt.eps / 2), normal * (2 - fmt.eps / 2), fmt.max]
    sizes = [math.nextafter(tie, toward) for tie in ties for toward in (0, tie, math.inf)]
    sizes += [0.0, 5e-324, 0.1, 1.7e308, math.inf]
    return sizes + [-size for size in sizes] + [math.nan] * fmt.has_nan


@pytest.mark.parametrize("fmt", EVERY_KIND, ids=repr)
def test_every_mode_and_option(fmt):
    numbers = hard_numbers(fmt)
    for mode in oracle.IEEE_MODES:
        for options in OPTIONS:
            got = [fl.round_to(x, fmt, mode, *options) for x in numbers]
            expected = [oracle.round_to(x, fmt, mode, *options) for x in numbers]
            assert list(map(repr, got)) == list(map(repr, expected)), (mode, options)
            codes = [fl.encode(x, fmt, mode, *options) for x in numbers]
            assert codes == fl.encode(numbers, fmt, mode, *options).tolist()


@pytest.mark.parametrize("cast", [fl.round_to, fl.encode])
@pytest.mark.parametrize("fmt", [fl.BF16, fl.E4M3, fl.E5M2FNUZ, fl.E2M1], ids=repr)
def test_one_seed_gives_the_same_draws_one_by_one_as_in_an_array(cast, fmt):
    numbers, rng = [x for x in hard_numbers(fmt) if x == x] * 4, np.random.default_rng(3)
    one_by_one = [cast(x, fmt, "stochastic", rng=rng) for x in numbers]
    assert repr(one_by_one) == repr(cast(numbers, fmt, "stochastic", rng=3).tolist())


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("x", [True, 3, np.int8(3), np.float16(3), np.float32(3), np.float64(3)])
def test_every_kind_of_number_gives_a_python_one(x, mode):
    value, code = fl.round_to(x, fl.E4M3, mode), fl.encode(x, fl.E4M3, mode)
    assert (type(value), type(code), value, fl.decode(code, fl.E4M3)) == (float, int, x, x)
