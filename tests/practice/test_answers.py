"""Answers as people type them, and the verdict on each."""

import contextlib
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from floatlab.checks.practice.keys import ChoiceKey, CodeKey, NumberKey
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.errors import InputError

ONE_AND_A_HALF = CodeKey(0x3E00, (1, 5, 10))
KIND = ChoiceKey("infinity", ("zero", "subnormal", "normal", "infinity", "NaN"))
SIZE = NumberKey(Fraction("13.94"), "GB", digits=3)


def problem(key, **mistakes):
    wrong = [WrongAnswer(name, value, "") for name, value in mistakes.items()]
    return Problem(text="", answer=key, mistakes=wrong, working=[])


@pytest.mark.parametrize(
    ("key", "forms"),
    [
        (NumberKey(65504), ["65,504", "65 504", "65_504", "6.5504e4", "2^16 - 32", "= 65504."]),
        (NumberKey(Fraction(11, 8)), ["1.375", "1,375", "11/8", "1 3/8", "1 + 3/8", "1.3750"]),
        (NumberKey(-11), ["−11", "-1.375 x 2^3", "-(1 + 3/8) * 2**3", "-1.375×2³", "-0xB"]),
        (NumberKey(Fraction(1, 2**24)), ["2^-24", "2⁻²⁴", "2^(-24)", "1/2^24", "1/16,777,216"]),
        (NumberKey(Fraction(1, 4)), ["25%", "0,25", ".25"]),
        (NumberKey(1375), ["1,375"]),
        (NumberKey(0), ["0", "-0", "0.0"]),
        (NumberKey(7, "steps", whole=True), ["7 steps", "7 step", "7.0"]),
        (NumberKey(Fraction(1, 3), digits=3), ["1/3", "0.333", "about 0.3333"]),
        (NumberKey(20, "tokens a second"), ["20 tok/s", "20 tokens per second"]),
        (SIZE, ["13.9", "14.0", "13.9GB", "13,940 MB", "13.0 GiB", "1.394e10 bytes"]),
        (ONE_AND_A_HALF, ["0 01111 1000000000", "0b0_01111_1000000000", "0x3E00", "3e00"]),
        (CodeKey(0b01100, (5,)), ["01100", "0.01100", ".01100"]),
        (CodeKey(0x11, (8,), hexadecimal=True), ["11", "0001 0001"]),
        (KIND, ["inf", "Infinity", "∞", "infinite"]),
        (ChoiceKey("zero", ("zero", "inf", "-inf")), ["0", "-0.0", "z"]),
    ],
)
def test_a_right_answer_passes_in_each_form(key, forms):
    assert [form for form in forms if not problem(key).judge(form).right] == []


@pytest.mark.parametrize(
    ("key", "forms"),
    [
        (NumberKey(65504), ["65500", "65505", "-65504", "inf", "nan", "1e-8"]),
        (SIZE, ["13.8", "14.1", "13.9 GiB", "13.9 MB"]),
        (ONE_AND_A_HALF, ["0x3C00", "1 01111 1000000000"]),
        (ChoiceKey("inf", ("zero", "inf", "-inf")), ["-inf", "−∞", "0"]),
    ],
)
def test_a_wrong_answer_fails(key, forms):
    assert [form for form in forms if problem(key).judge(form).right] == []


@pytest.mark.parametrize(
    ("key", "typed"),
    [
        (NumberKey(3), " "),
        (NumberKey(3), "three"),
        (NumberKey(3), "3 GB"),
        (NumberKey(3), "-(1 + 1) * 2 + 7"),
        (NumberKey(3), "__import__('os')"),
        (NumberKey(Fraction(13, 128)), "0.102"),
        (NumberKey(Fraction("21.25"), digits=3), "21"),
        (ONE_AND_A_HALF, "0 01111 1"),
        (ONE_AND_A_HALF, "0x13E00"),
        (KIND, "n"),
    ],
)
def test_what_cannot_be_judged_is_asked_for_again(key, typed):
    with pytest.raises(InputError):
        problem(key).judge(typed)


def test_a_mistake_is_named_only_where_nothing_else_gives_its_value():
    posed = problem(NumberKey(4), harmless=4, one=2, other=2, clear=8, endless=Fraction(28, 3))
    assert posed.judge("4").right and posed.judge("4").mistake is None
    assert posed.judge("2").mistake is None
    assert posed.judge("8").mistake.name == "clear"
    assert posed.judge("9.33").mistake.name == "endless"


def test_a_mistake_within_reach_of_the_tolerance_is_not_named():
    assert problem(SIZE, near=Fraction("14.1")).judge("14.1").mistake is None
    assert problem(SIZE, far=Fraction("14.5")).judge("14.5").mistake.name == "far"


PIECES = ["0", "1", "9", "0x", "e", "^", "999", "(", ")", "*", "/", "-", " ", ",", ".", "inf", "GB"]


@given(st.text() | st.lists(st.sampled_from([*PIECES, "²", "%", "x", "٣"])).map("".join))
@example("(-0)*9^999 GB")
@example("9^2000*9^2000*9^2000")
@example("1/9^2000/9^2000/9^2000")
def test_no_text_causes_any_other_error(typed):
    for key in (NumberKey(Fraction(3, 8)), SIZE, ONE_AND_A_HALF, KIND):
        with contextlib.suppress(InputError):
            problem(key, wrong=key.value * 2).judge(typed)
