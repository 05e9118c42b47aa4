"""What `check` says about each kind of answer, typed into a notebook."""

import enum
from array import array
from collections import deque
from fractions import Fraction

import numpy as np
import pytest

import floatlab as fl
from floatlab.checks import CheckFailed
from floatlab.checks.calls import call_cases, plain
from floatlab.checks.compare import Comparison, same_bits, same_values
from floatlab.sandbox import wire
from shell_kit import fresh_shell, run_quietly

SETUP = "import math\nimport numpy as np\nimport floatlab as fl"
DECODE = """
def decode_normal(code, fmt):
    rest, fraction = divmod(code, 2**fmt.fraction_bits)
    sign, exponent = divmod(rest, 2**fmt.exponent_bits)
    return (-1) ** sign * (1 + fraction / 2**fmt.fraction_bits) * 2.0 ** (exponent - fmt.bias)
"""


def report(*cells, name="decode_normal"):
    shell = fresh_shell()
    for cell in (SETUP, *cells):
        run_quietly(shell, cell)
    error = run_quietly(shell, f"fl.check({name!r}, {name})")
    assert error is None or isinstance(error, CheckFailed), error
    return str(error or "passes")


def with_line(line):
    return DECODE.replace("    rest,", f"    {line}\n    rest,")


def test_a_counterexample_shows_the_fields_and_names_the_mistake():
    lines = report(DECODE.replace("1 + ", "")).splitlines()
    assert lines[1:4] == [
        "    decode_normal(0b0_0111_100, fl.E4M3)",
        "    yours     0.5   0 0110 000",
        "    expected  1.5   0 0111 100",
    ]
    assert '"no hidden bit"' in lines[4]


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        ("def decode_normal(code, fmt): pass", "not answered yet"),
        ("def decode_normal(code, fmt): raise NotImplementedError", "not answered yet"),
        ("decode_normal = 1.5", "give the function itself"),
        ("def decode_normal(code): return 1", "takes 1 positional argument"),
        (with_line("return '1.5'"), "Expected a number, but got a string"),
        (with_line("return [1.5]"), "a sequence of length 1"),
        (with_line("return 10**999"), "an integer of"),
        (with_line("yield 1.5"), "generator"),
        (with_line("if code > 127: return"), "is a `return` missing?"),
        (with_line("return print(1.5)"), "Printing is not enough"),
        (with_line("scale = 1 / 0"), "division by zero\n    in the line: scale = 1 / 0"),
        (with_line("raise SystemExit"), "raised SystemExit"),
        (with_line("return decode_normal(code, fmt) if code == 60 else 1"), "RecursionError"),
        (with_line("print('got', code); return 7"), "it printed:\n      got 60\n"),
    ],
)
def test_each_kind_of_wrong_answer_has_its_own_message(answer, says):
    assert says in report(answer)


@pytest.mark.parametrize(
    "cells",
    [
        ["def decode_normal(code, fmt): return fl.decode(code, fmt)"],
        ["decode_normal = fl.decode"],
        ["from floatlab import decode as decode_normal"],
        ["from floatlab import *", "def decode_normal(c, f): return decode(c, f)"],
        ["from floatlab.casting import codes as z", "decode_normal = lambda c, f: z.decode(c, f)"],
        ["lib = fl", "def decode_normal(c, f): return lib.decode(c, f)"],
        ["def decode_normal(c, f): return helper(c, f)", "helper = lambda c, f: fl.decode(c, f)"],
        ["def decode_normal(c, f, d=fl.decode): return d(c, f)"],
        ["d = fl.decode", "e = d", "d = None", "def decode_normal(c, f): return e(c, f)"],
        ["t = {}", "t[0] = fl.decode", "def decode_normal(c, f): return t[0](c, f)"],
        ["class A:\n    def go(s, c, f): return fl.decode(c, f)", "decode_normal = A().go"],
        ["%%time\ndef decode_normal(code, fmt): return fl.decode(code, fmt)"],
        [DECODE, "exec('decode_normal = fl.decode')"],
        [DECODE, "globals()['decode_normal'] = fl.decode"],
        ["import sys; setattr(sys.modules['__main__'], 'decode_normal', fl.decode)"],
        ["n = np", with_line("n.float16(1)")],
        [with_line("getattr(fl, 'dec' + 'ode')")],
        [with_line("eval('1')")],
        [with_line("import struct; struct.pack('e', 1)")],
        [with_line("import ml_dtypes; ml_dtypes.bfloat16")],
        [with_line("np.uint16(1).view(np.float16)")],
        [with_line("np.ones(1).astype('f2')")],
        ["from numpy import half", with_line("half(1)")],
    ],
)
def test_shortcuts_are_ruled_out_however_they_are_spelled(cells):
    assert "which the task rules out" in report(*cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["import struct\nprint(np.float16(0.1), fl.decode(60, fl.E4M3))", DECODE],
        ["def decode_normal(code, fmt): return fl.decode(code, fmt)", DECODE],
        ["fraction = fl.decode(1, fl.E4M3); code = fl.encode(1, fl.E4M3)", DECODE],
        [DECODE, "assert decode_normal(60, fl.E4M3) == fl.decode(60, fl.E4M3)", "oops ("],
        [DECODE.replace("fmt):", "fmt: fl.FloatFormat) -> float:")],
        [with_line("half = decode = fl.FP16.bits  # not np.float16")],
        [with_line("print('half', 'e')")],
        [with_line("np.float64(1e308) * 10")],
        ["import functools", "@functools.cache" + DECODE],
        ["%%time" + DECODE],
        ["exec('x = 1')", DECODE, "print(globals().keys(), vars(fl.FP16))", "%pwd"],
        ["from IPython.display import *", "from floatlab import *", DECODE],
        ["xp = np", with_line("xp.floor(1)")],
    ],
)
def test_honest_answers_are_not_taken_for_shortcuts(cells):
    assert report(*cells) == "passes"


def test_rules_hold_in_a_script_too():
    def decode_normal(code, fmt):
        return fl.decode(code, fmt)

    for answer in (decode_normal, fl.decode, lambda code, fmt: fl.decode(code, fmt)):
        with pytest.raises(CheckFailed, match="rules out"):
            fl.check("decode_normal", answer)
    fl.check("bits_for_digits", lambda digits: (10**digits).bit_length() - 1)


def test_check_is_safe_for_nbgrader(capsys):
    assert fl.check("binary_number", 5.375) is None
    assert capsys.readouterr() == ("✓ binary_number: correct.\n", "")


def test_a_wrong_value_does_not_give_the_answer_away():
    with pytest.raises(CheckFailed) as failed:
        fl.check("binary_number", 6)
    assert "5.375" not in str(failed.value)


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: fl.check("decode_norml", 1), "did you mean 'decode_normal'"),
        (lambda: fl.check(1, "binary_number"), "name comes first"),
        (lambda: fl.check("round_half_even", abs, part="tie"), "it has nearest, ties"),
        (lambda: fl.hint("nothing like it"), "no exercise called"),
        (lambda: fl.question("split_code", "a", ""), "same for everyone"),
    ],
)
def test_a_bad_call_names_its_cause(call, says):
    with pytest.raises(ValueError, match=says) as raised:
        call()
    assert raised.value._render_traceback_() == [str(raised.value)]


def test_personal_questions_follow_the_id_and_the_term():
    def text(student, term="spring"):
        return repr(fl.question("my_code", student, term))

    assert text("Ab 12") == text(" aB12\t") != text("Ab 12", "autumn")
    assert text(1234) == text("1234")
    assert len({text(f"s{n}") for n in range(100)}) > 80
    assert "type your id" in text("  ")
    with pytest.raises(CheckFailed, match="type your id"):
        fl.check("my_code", 0, student_id=" ", term="spring")


def test_hints_lead_to_the_solution_only_where_there_is_one(tmp_path, monkeypatch):
    (tmp_path / "exercises/01_bit_layout").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "exercises/01_bit_layout")
    assert "solution" not in fl.hint("split_code")._repr_html_()
    (tmp_path / "solutions/01_bit_layout").mkdir(parents=True)
    (tmp_path / "solutions/01_bit_layout/01_bit_layout.ipynb").touch()
    page = fl.hint("split_code")._repr_html_()
    assert (page.count("<details"), page.count("<details open")) == (4, 1)
    assert 'href="../../solutions/01_bit_layout/01_bit_layout.ipynb#cell-id=split_code"' in page


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (3, 3.0),
        (np.float32(0.5), 0.5),
        (np.array(2), 2),
        (Fraction(1, 4), 0.25),
        (-float("nan"), float("nan")),
        ((1, np.uint8(2)), [1, 2]),
        (np.array([1, 2]), [1, 2]),
        ([[1, 2]], np.array([[1.0, 2.0]])),
        (" Normal", "normal"),
        (np.True_, True),
        (enum.StrEnum("Kind", ["normal"]).normal, "normal"),
        (enum.Enum("Kind", {"FIRST": "normal"}, type=str).FIRST, "normal"),
        (enum.IntEnum("Sign", ["negative"]).negative, 1),
        (array("B", [148, 98]), np.array([148, 98], np.uint8)),
        (deque([array("d", [0.5])]), [[0.5]]),
    ],
)
def test_honest_spellings_match(got, expected):
    assert same_bits(plain(got), expected) is None
    from_the_sandbox = wire.decode(wire.encode(got, repr)[wire.HEADER.size :], {})
    assert same_bits(plain(from_the_sandbox), expected) is None


def test_what_does_not_match():
    assert same_bits(0, -0.0) and same_bits(np.zeros(2), np.array([0, -0.0])).index == (1,)
    assert same_values(0, -0.0) is None
    assert same_bits(2**53 + 1, 2.0**53)
    assert (
        "shape (2, 1), but got an array of shape (2,)" in same_bits([1, 1], np.ones((2, 1))).problem
    )
    assert same_bits([[1], [1, 2]], np.ones((2, 1))).problem
    close = Comparison(relative=1e-3)
    assert close(1.0009, 1.0) is None
    assert close(1.0011, 1.0) and close(1e308, np.inf) and close(np.ones(1), np.array([np.inf]))


def test_a_changed_input_is_noticed_and_does_not_spoil_the_case():
    case = (np.ones(3), [1, 2])
    for change in (lambda x, _: x.fill(0), lambda _, items: items.pop()):
        assert call_cases(change, [case])[0].changed_input
    assert not call_cases(lambda x, items: x * 2, [case])[0].changed_input
    assert (case[0].sum(), case[1]) == (3, [1, 2])
