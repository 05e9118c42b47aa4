"""Transformer Engine's rules: each case that its source lists, and its rolling history."""

import math

import ml_dtypes
import numpy as np
import pytest

import floatlab as fl
from floatlab.checks.assignments.fp8_scaling import delayed_scales
from floatlab.scaling.fp8 import DelayedScaling, amax, amax_multiplier, scaled_round_trip

pytestmark = pytest.mark.filterwarnings("error")


def test_the_multiplier():
    assert amax([1, -3.5, 2]) == 3.5
    assert amax_multiplier(3.5) == 128
    assert amax_multiplier(3.5, margin=2) == 32
    assert amax_multiplier(3.5, fl.E5M2) == 16384
    assert amax_multiplier(3) == float(np.float32(448 / 3))
    assert amax_multiplier(1e-40) == fl.FP32.max
    for useless in (0, math.inf, math.nan):
        assert amax_multiplier(useless, previous=5.0) == 5


def test_a_round_trip_saturates():
    x = np.random.default_rng(0).normal(size=1000).astype(np.float32)
    expected = (x * 256).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn).astype(np.float32) / 256
    assert np.array_equal(scaled_round_trip(x, 256), expected)
    assert expected.max() == 1.75 < x.max()


def test_a_spike_is_clipped_once_and_remembered_for_1024_steps():
    scaler = DelayedScaling()
    assert scaler.multiplier == 1
    scaler.step([1.75])
    assert scaler.step([-7.0, 1.0]).tolist() == [-1.75, 1]
    for _ in range(1023):
        scaler.update(1.75)
    assert (scaler.multiplier, scaler.scale) == (64, 1 / 64)
    scaler.update(1.75)
    assert scaler.multiplier == 256


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 448, 224, 224, 224, 224, 448, 448, 112, 112]),
        ({"margin": 1}, [1, 224, 112, 112, 112, 112, 224, 224, 56, 56]),
        ({"algorithm": "most_recent"}, [1, 448, 224, 224, 224, 896, 448, 448, 112, 224]),
    ],
)
def test_histories_with_zero_infinity_and_nan(options, expected):
    scaler, seen = DelayedScaling(history_length=2, **options), []
    for value in [0, 1, 2, 0, math.inf, 0.5, 1, math.nan, 4, 2]:
        scaler.update(value)
        seen.append(scaler.multiplier)
    assert seen == expected


def test_a_nan_stays_in_the_tensor_and_out_of_the_scale():
    assert (amax([[math.nan, -3], [1, 2]]), amax([math.nan]), amax([])) == (3, 0, 0)
    scaler = DelayedScaling()
    assert np.isnan(scaler.step([math.nan, 1.75])).tolist() == [True, False]
    assert scaler.multiplier == 256
    scaler.update(math.nan)
    scaler.step([7.0])
    assert scaler.multiplier == 64


def test_the_assignments_rule_is_the_librarys():
    rng = np.random.default_rng(0)
    amaxes = rng.choice([0, 0.5, 3, 7, 900, math.inf], 200).tolist()
    scaler, scales = DelayedScaling(fl.E4M3, 3, 1), []
    for value in amaxes:
        scales.append(scaler.scale)
        scaler.update(value)
    assert scales == pytest.approx(delayed_scales(amaxes, fl.E4M3, 3, 1), 1e-6)


@pytest.mark.parametrize("option", [{"history_length": 0}, {"margin": -1}, {"algorithm": "mean"}])
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        DelayedScaling(**option)
