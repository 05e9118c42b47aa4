"""GPTQ, KL divergence and the straight-through gradient, each against another way to get it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import floatlab as fl
from floatlab.models import gptq, sample
from floatlab.models.divergence import interval, kl_divergence
from floatlab.training import through_rounding


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 7, 63, 65, 130]))
def test_gptq_is_least_squares_after_each_rounding(seed, columns):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(2 * columns, columns)) + rng.normal(size=(2 * columns, 1))
    w, steps = rng.normal(size=(2, columns)), rng.uniform(0.2, 0.5, (2, columns))
    codes = gptq.gptq_codes(w, x.T @ x, steps, 3)
    for i in {0, columns // 2, columns - 1}:
        still_to_make = x @ w.T - x[:, :i] @ (codes * steps)[:, :i].T
        best = np.linalg.lstsq(x[:, i:], still_to_make)[0][0]
        assert np.array_equal(codes[:, i], np.round(best / steps[:, i]).clip(-3, 3))


def test_gptq_stores_what_int4_can_hold():
    w, x = sample.layer()
    plain = fl.quantize(w, fl.int_scheme(4, 64)).dequantize()
    assert np.mean(gptq.nearest(w) != plain) < 1e-3
    codes = gptq.gptq(w, x) / gptq.absmax_steps(w)
    assert np.array_equal(codes, np.round(codes).clip(-7, 7))


def test_unrelated_inputs_leave_plain_rounding():
    w = sample.layer()[0][:8]
    assert np.array_equal(gptq.gptq(w, np.diag(np.arange(1, 193, dtype=w.dtype))), gptq.nearest(w))


def test_kl_divergence_is_cross_entropy_less_entropy():
    p, q = np.random.default_rng(0).dirichlet(np.ones(9), (2, 5))
    expected = -(p * np.log(q)).sum(axis=1) + (p * np.log(p)).sum(axis=1)
    assert kl_divergence(np.log(p) + 900, np.log(q) - 7) == pytest.approx(expected)


def test_about_nineteen_intervals_in_twenty_hold_the_mean():
    found = map(interval, np.random.default_rng(0).exponential(1, (1000, 400)))
    assert 0.93 < np.mean([abs(mean - 1) < margin for mean, margin in found]) < 0.97


def test_the_master_weights_get_the_gradient_of_the_stored_ones():
    layers = through_rounding.trained(None)
    stored = [(through_rounding.rounded(w, 3), bias.copy()) for w, bias in layers]

    def loss():
        return np.mean((through_rounding.outputs(stored, None)[-1] - through_rounding.TARGET) ** 2)

    arrays = [each for layer in stored for each in layer]
    for array, gradient in zip(arrays, through_rounding._gradients(layers, 3), strict=True):
        before = loss()
        array.flat[-1] += 1e-7
        assert (loss() - before) / 1e-7 == pytest.approx(gradient.flat[-1], rel=1e-3, abs=1e-6)
        array.flat[-1] -= 1e-7
