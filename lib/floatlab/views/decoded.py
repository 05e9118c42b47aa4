"""A code read back into its value, step by step. `worked.py` goes the other way."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from floatlab.casting import decode, split_fields
from floatlab.errors import InputError
from floatlab.formats import FloatFormat
from floatlab.views import html
from floatlab.views.text import bit_string, field_bits, hexadecimal, number, power


def explain_code(code: int, fmt: FloatFormat) -> str:
    """What `code` stands for in `fmt`, and why."""
    if code >> fmt.bits:
        raise InputError(
            f"that code needs {code.bit_length()} bits, and {fmt.name} has {fmt.bits}: "
            f"its codes end at {hexadecimal(2**fmt.bits - 1, fmt.bits)}"
        )
    title = f"{hexadecimal(code, fmt.bits)} in {fmt.name}"
    steps = [f"{n}. {name}. {text}" for n, (name, text) in enumerate(_steps(code, fmt), 1)]
    result = f"{bit_string(code, fmt)} is {number(decode(code, fmt), 30)}."
    return "\n".join([title, *steps, result])


def _steps(code: int, fmt: FloatFormat) -> Iterator[tuple[str, str]]:
    value = decode(code, fmt)
    if not math.isfinite(value):
        yield "Special case", f"{fmt.name} {_what_is_reserved(fmt, value)}."
        return
    sign, field, fraction = split_fields(code, fmt)
    _, field_text, fraction_text = field_bits(code, fmt)
    if fmt.signed:
        yield "Sign", f"The sign bit is {sign}, so it is {'negative' if sign else 'positive'}."
    hidden = int(field > 0 or not fmt.has_zero)
    exponent = field - fmt.bias if hidden else fmt.min_exponent
    if hidden:
        unbiased = f"{field} - {fmt.bias} = {exponent}"
        yield "Exponent", f"{field_text} in binary is {field}. Take off the bias: {unbiased}."
    else:
        kind = "Subnormal" if fraction else "Zero"
        yield kind, f"The exponent field is 0: no hidden 1, and the power is {power(exponent)}."
    parts = 2**fmt.fraction_bits
    significand = number(hidden + Fraction(fraction, parts))
    if fmt.fraction_bits:
        added = f"With the hidden 1: 1 + {fraction}" if hidden else f"It counts as {fraction}"
        read = f"{fraction_text} in binary is {fraction}"
        yield "Fraction", f"{read}. {added}/{parts} = {significand}."
    yield "Value", f"{'-' if sign else ''}{significand} × {power(exponent)} = {number(value)}."


def _what_is_reserved(fmt: FloatFormat, value: float) -> str:
    if fmt.specials == "fnuz":
        return "has no -0, and uses that code for NaN"
    if fmt.specials == "nan_only":
        return "has no infinity, and keeps all ones for NaN"
    fraction = "of 0 for infinity" if math.isinf(value) else "other than 0 for NaN"
    return f"keeps an exponent of all ones with a fraction {fraction}"


def code_in_each_format(code: int, typed_bits: int, formats: Sequence[FloatFormat]) -> html.Shown:
    """A code in the formats of its width. Leading zeros count: 0x0001 has 16 bits."""
    widths = {fmt.bits for fmt in formats if not code >> fmt.bits}
    if not widths:
        raise InputError(f"that code needs {code.bit_length()} bits, and no format has over 64")
    width = min((bits for bits in widths if bits >= typed_bits), default=max(widths))
    rows = [
        [fmt.name, number(decode(code, fmt)), html.bit_strip(code, fmt)]
        for fmt in formats
        if fmt.bits == width
    ]
    return html.shown_table(["Format", "Value", "Sign, exponent, fraction"], rows)
