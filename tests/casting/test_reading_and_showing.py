"""Typed numbers, worked conversions and `floatlab show`."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import floatlab as fl
import oracle
from floatlab.cli import main
from floatlab.formats import FORMATS, find_format
from floatlab.views.decoded import explain_code
from floatlab.views.text import bit_string, number


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.1", Fraction(1, 10)),
        (" 1 / 3 ", Fraction(1, 3)),
        ("2^-24", Fraction(1, 2**24)),
        ("2**(-24)", Fraction(1, 2**24)),
        ("1.5 × 2⁻³", Fraction(3, 16)),
        ("-2^2", -4),
        ("1E−8", Fraction(1, 10**8)),
        ("−.5", Fraction(-1, 2)),
        ("1 + 2^-8 - 1/4", Fraction(193, 256)),
        ("65_504.", 65504),
        ("-Infinity", -math.inf),
    ],
)
def test_numbers_as_people_type_them(text, value):
    assert fl.parse_number(text) == value


def test_negative_zero_and_nan():
    assert [math.copysign(1, fl.parse_number(text)) for text in ("-0", "−0.0", "0")] == [-1, -1, 1]
    assert math.isnan(fl.parse_number("NaN"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "type a number"),
        ("1,5", "commas"),
        ("1/0", "divides by zero"),
        ("0^-1", "divides by zero"),
        ("9^99999999", "far beyond"),
        ("1e99999999", "far beyond"),
        ("1e99999999^0", "far beyond"),
        ("0x1p99999999", "far beyond"),
        pytest.param("*".join(["9e4990"] * 280), "far beyond", id="a long product"),
        pytest.param("/".join(["9e4990"] * 280), "far beyond", id="a long quotient"),
        pytest.param("+".join(f"1/{n}^999" for n in range(101, 200)), "far", id="a long sum"),
        ("0x10", "looks like a code"),
        ("0x1.8e-3", "cannot read"),
        ("1" * 5000, "too long"),
        ("1 000", "cannot read"),
        ("print(1)", "cannot read"),
    ],
)
def test_what_cannot_be_read_says_why(text, cause):
    with pytest.raises(ValueError, match=cause):
        fl.parse_number(text)


@given(st.floats(allow_nan=False))
def test_a_float_written_in_full_reads_back(x):
    assert fl.parse_number(number(x, 800)) == x


@given(
    st.floats() | st.fractions() | st.integers(),
    st.sampled_from([fmt for fmt in FORMATS.values() if fmt.has_nan]),
    st.sampled_from(oracle.IEEE_MODES),
)
def test_the_working_ends_on_the_right_value(x, fmt, mode):
    last = repr(fl.explain(x, fmt, mode)).splitlines()[-1]
    assert last.startswith(bit_string(fl.encode(x, fmt, mode), fmt))
    assert f"which is {number(oracle.round_to(x, fmt, mode), 30)}." in last


@pytest.mark.parametrize(
    ("x", "fmt", "phrase"),
    [
        (0.1, fl.FP16, "0.6 × 1024 = 614.4."),
        (17, fl.E4M3, "halfway between 0 and 1. A tie goes to the even one: 0."),
        (31.5, fl.E4M3, "Carry"),
        ("2^-20", fl.FP16, "Subnormal"),
        (65520, fl.FP16, "Overflow"),
        (7, fl.E2M1, "ends at 6"),
        (0, fl.E8M0, "has no code"),
    ],
)
def test_the_working_names_what_happens(x, fmt, phrase):
    shown = fl.explain(x, fmt)
    assert phrase in repr(shown)
    assert phrase in shown._repr_html_()


@pytest.mark.parametrize("text", ["0.1", "-1/3", "-1e-8", "-inf", "nan", "-0", "1e999", "1e-999"])
def test_show_has_a_row_for_every_format(text, capsys):
    assert main(["show", text]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]] == list(FORMATS)


def test_show_works_one_format_and_reports_bad_input(capsys):
    assert main(["show", "0.1", "--format", "fp16"]) == 0
    assert "0x2E66" in capsys.readouterr().out
    assert main(["show", "0.1", "--format", "fp17"]) == main(["show", "ten"]) == 1
    assert "no format called 'fp17'" in capsys.readouterr().err


@given(st.floats(allow_nan=False))
def test_a_hexadecimal_float_reads_as_python_writes_it(x):
    assert fl.parse_number(x.hex()) == fl.parse_number(x.hex().upper()) == x


def test_a_hexadecimal_float_is_not_rounded_to_float64_first(capsys):
    assert main(["show", "0x1.01000000000000001p0", "--format", "bf16"]) == 0
    assert "which is 1.0078125." in capsys.readouterr().out


@pytest.mark.parametrize(
    "typed", ["0xC680", "0Xc6_80", "0b1_10001_1010000000", "1 10001 1010000000"]
)
def test_show_decodes_a_code(typed, capsys):
    assert main(["show", *typed.split(), "--format", "fp16"]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "1 10001 1010000000 is -6.5."


@pytest.mark.parametrize(
    ("fmt", "peer"),
    [
        (fl.E4M3, ml_dtypes.float8_e4m3fn),
        (fl.E5M2, ml_dtypes.float8_e5m2),
        (fl.E4M3FNUZ, ml_dtypes.float8_e4m3fnuz),
        (fl.E2M1, ml_dtypes.float4_e2m1fn),
        (fl.E8M0, ml_dtypes.float8_e8m0fnu),
    ],
)
def test_the_factors_of_every_decoded_code_multiply_to_its_value(fmt, peer):
    for code, value in enumerate(np.arange(2**fmt.bits, dtype=np.uint8).view(peer).tolist()):
        *_, step, last = explain_code(code, fmt).splitlines()
        assert last.endswith(f" is {number(value, 30)}.")
        if math.isfinite(value):
            assert fl.parse_number(step.partition("Value. ")[2].partition(" = ")[0]) == value


def test_a_code_without_a_format_is_shown_in_those_of_its_width(capsys):
    assert main(["show", "0xC680"]) == main(["show", "0x00000000"]) == 0
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert rows[1:3] + rows[4:] == [["FP16", "-6.5"], ["BF16", "-16384"], ["FP32", "0"]]
    assert main(["show", "0xC680", "--format", "e4m3"]) == main(["show", "0x1" + "0" * 16]) == 1
    assert "needs 16 bits" in capsys.readouterr().err


def test_a_format_answers_to_its_name_in_ml_dtypes():
    names = [n for n in dir(ml_dtypes) if "float" in n and find_format(n)]
    assert len(names) == 9
    for name in names:
        fmt, peer = find_format(f"torch.{name}"), ml_dtypes.finfo(getattr(ml_dtypes, name))
        assert (fmt.max, fmt.fraction_bits) == (float(peer.max), peer.nmant)


@pytest.mark.parametrize(
    ("typed", "status", "answer"),
    [
        ("0.1 float16", 0, "0x2E66"),
        ("0xC680 bf16", 0, "is -16384."),
        ("1 10001 1010000000", 0, "-6.5"),
        ("12e3", 0, "12000"),
        ("3f800000", 1, "0x3f800000"),
        ("0.1 --format fp8", 1, "two formats"),
    ],
)
def test_show_as_people_type_it(typed, status, answer, capsys):
    assert main(["show", *typed.split()]) == status
    assert answer in "".join(capsys.readouterr())


@pytest.mark.parametrize("typed", ["-1e-8", "0.1 bf16"])
def test_a_narrow_terminal_gets_the_same_words_in_shorter_lines(typed, capsys, monkeypatch):
    shown = {}
    for width in (200, 80):
        monkeypatch.setenv("COLUMNS", str(width))
        assert main(["show", *typed.split()]) == 0
        shown[width] = capsys.readouterr().out
    assert shown[80].split() == shown[200].split()
    assert max(map(len, shown[80].splitlines())) <= 80 < max(map(len, shown[200].splitlines()))
