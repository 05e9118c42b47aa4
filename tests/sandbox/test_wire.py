"""What crosses between the judge and a worker comes out as it went in, and nothing else does."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import floatlab as fl
from floatlab.checks.catalogue import all_tasks
from floatlab.checks.exercise import Exercise
from floatlab.grading import proxies
from floatlab.sandbox import wire
from floatlab.sandbox.worker import Service


def body(value, describe=None):
    return wire.encode(value, describe)[wire.HEADER.size :]


scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**200), 2**200),
    st.floats(),
    st.text(),
    st.binary(),
    st.fractions(),
    st.sampled_from([fl.E4M3, fl.FloatFormat(3, 4, 9), ..., 1j, range(3), Decimal("0.1"), {1}]),
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(values)
def test_plain_values_keep_their_type_and_value(value):
    assert repr(wire.decode(body(value), {})) == repr(value)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_keep_their_bits(array):
    back = wire.decode(body(array.T), {})
    assert (back.dtype, back.shape, back.tobytes()) == (
        array.dtype,
        array.T.shape,
        array.T.tobytes(),
    )


@pytest.mark.parametrize(
    "message",
    [
        wire.tagged("array", "O", [1], bytes(8)),
        wire.tagged("array", "f8", [10**9, 0], b""),
        wire.tagged("named", "math:sqrt"),
        range(10**12),
        1 << 10**6,
        Fraction(1, 1 << 10**6),
        Decimal("1e999999999"),
    ],
    ids=range(7),
)
def test_the_judge_refuses_objects_and_bombs(message):
    with pytest.raises((ValueError, KeyError)):
        wire.decode(body(message), {})


def test_every_exercises_cases_can_reach_a_worker():
    service = Service(None)
    for _, task in all_tasks():
        if isinstance(task, Exercise):
            for cases in task.cases(np.random.default_rng(0)).values():
                sent = body(cases, proxies._describe)
                assert body(service.decode(sent), proxies._describe) == sent, task.name
