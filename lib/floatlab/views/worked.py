"""A conversion worked step by step, as one would do it on paper."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from markupsafe import Markup

from floatlab.casting import Mode, Number, decode, encode, split_fields
from floatlab.casting.inputs import read_numbers
from floatlab.errors import InputError
from floatlab.formats import FloatFormat
from floatlab.parsing import parse_number
from floatlab.views import html
from floatlab.views.text import bit_string, field_bits, hexadecimal, number, power

Exact = Fraction | float  # a float only for infinity, NaN and -0
TWO = Fraction(2)


def explain(x: Number | str, fmt: FloatFormat, mode: Mode = "nearest_even") -> html.Shown:
    """How `x` is stored in `fmt`, step by step. `x` may be text, such as "1/3" or "2^-25"."""
    value = _exact(x, fmt, mode)
    code = encode(value, fmt, mode)
    steps = list(_steps(value, fmt, mode, code))
    title = f"{number(value)} in {fmt.name}"
    stored = decode(code, fmt)
    result = f" = {hexadecimal(code, fmt.bits)}, which is {number(stored, 30)}."
    error = f" The error is {error_text(value, stored)}." if stored != value == value else ""
    error = error if math.isfinite(stored) else ""

    items = html.join(Markup("<li><strong>{}.</strong> {}</li>").format(*step) for step in steps)
    rich = html.paragraph(html.strong(title)) + Markup("<ol>{}</ol>").format(items)
    rich += html.paragraph(html.bit_strip(code, fmt), result, error)
    lines = [f"{n}. {name}. {text}" for n, (name, text) in enumerate(steps, 1)]
    return html.Shown(rich, "\n".join([title, *lines, bit_string(code, fmt) + result + error]))


def _exact(x: Number | str, fmt: FloatFormat, mode: Mode) -> Exact:
    if isinstance(x, str):
        return parse_number(x)
    given, too_wide = read_numbers(x)
    if given.ndim:
        raise InputError("explain works through one number; round_to takes many")
    value = too_wide.get(0, given.item())
    if isinstance(value, Fraction) or value == 0 or not math.isfinite(value):
        return value
    # Someone who types 0.1 means a tenth, and not the float64 nearest to it.
    short = Fraction(f"{value:.10g}")
    meant = float(short) == value and encode(short, fmt, mode) == encode(value, fmt, mode)
    return short if meant else Fraction(value)


def _steps(value: Exact, fmt: FloatFormat, mode: Mode, code: int) -> Iterator[tuple[str, str]]:
    stored = decode(code, fmt)
    if isinstance(value, float) or value == 0 or (value < 0 and not fmt.signed):
        kept = stored == value or value != value
        how = "has a code of its own" if kept else f"has no code, so it becomes {number(stored)}"
        yield "Special case", f"In {fmt.name}, {number(value)} {how}."
        return
    if fmt.signed:
        side = "negative, so the sign bit is 1" if value < 0 else "positive, so the sign bit is 0"
        yield "Sign", f"The number is {side}."
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < TWO**exponent
    yield "Scale", f"{number(size, 9)} = {number(size / TWO**exponent, 9)} × {power(exponent)}."
    if exponent > fmt.max_exponent or abs(stored) == math.inf or stored != stored:
        yield _overflow(fmt, stored)
    elif exponent < fmt.min_exponent and not fmt.has_zero:
        yield "Underflow", f"There is no zero, so it becomes the smallest value, {number(stored)}."
    else:
        yield from _finite_steps(size, exponent, fmt, mode, code)


def _overflow(fmt: FloatFormat, stored: float) -> tuple[str, str]:
    largest = f"{fmt.name}'s largest value, {number(fmt.max, 9)}"
    return "Overflow", f"That rounds to more than {largest}, so it becomes {number(stored, 9)}."


def _finite_steps(
    size: Fraction, exponent: int, fmt: FloatFormat, mode: Mode, code: int
) -> Iterator[tuple[str, str]]:
    hidden = int(exponent >= fmt.min_exponent)
    if not hidden:
        exponent = fmt.min_exponent
        scaled = f"{number(size / TWO**exponent, 9)} × {power(exponent)}"
        yield "Subnormal", f"The power cannot go below {power(exponent)}, so write it as {scaled}."
    parts = 2**fmt.fraction_bits
    left = size / TWO**exponent - hidden
    count = left * parts
    chosen = Fraction(abs(decode(code, fmt))) / TWO**exponent * parts - hidden * parts
    rest = f"Drop the leading 1, leaving {number(left, 9)}. " if hidden else ""
    counted = f"{number(left, 9)} × {parts} = {number(count, len(str(parts)) + 5)}"
    yield "Fraction", f"{rest}Count it in steps of 1/{parts}: {counted}."
    if size > fmt.max:
        yield "Round", f"The format ends at {number(fmt.max, 9)}, which is {chosen} steps."
    else:
        yield "Round", _rounding(count, int(chosen), mode)

    _, field, _ = split_fields(code, fmt)
    _, exponent_bits, _ = field_bits(code, fmt)
    if chosen == parts:
        yield "Carry", f"{parts} steps make a whole 1, so it is 1 × {power(field - fmt.bias)}."
    if field or not fmt.has_zero:
        added = f"{field - fmt.bias} + {fmt.bias} = {field}"
        yield "Exponent", f"Add the bias to the power: {added}, or {exponent_bits} in binary."
    else:
        yield "Exponent", "A zero or a subnormal has exponent field 0, and no hidden 1."


def _rounding(count: Fraction, chosen: int, mode: Mode) -> str:
    if count == chosen:
        return "That is a whole number, so nothing is lost."
    if not mode.startswith("nearest"):
        return (
            f"Rounding {mode.replace('_', ' ').replace('stochastic', 'at random')} gives {chosen}."
        )
    if count % 1 != Fraction(1, 2):
        return f"The nearest whole number is {chosen}."
    rule = "to the even one" if mode == "nearest_even" else "away from zero"
    return (
        f"That is halfway between {count // 1} and {count // 1 + 1}. A tie goes {rule}: {chosen}."
    )


def error_text(value: Exact, stored: float) -> str:
    """How far the stored value is from the true one, as a share of it."""
    if stored == value or value != value:
        return "none"
    if not math.isfinite(stored) or isinstance(value, float) or value == 0:
        return "overflow" if value > 1 or value < -1 else "no code for it"
    share = abs((Fraction(stored) - value) / value)
    if share > 10:
        return "over 1000%"
    if share < Fraction(1, 10**300):
        return "under 1e-298%"
    return "100% (underflow)" if stored == 0 else f"{float(100 * share):.3g}%"


def in_each_format(value: Exact, formats: Sequence[FloatFormat]) -> html.Shown:
    """One number in several formats, with its bits, its stored value and its error."""
    rows = []
    for fmt in formats:
        if value != value and not fmt.has_nan:
            rows.append([fmt.name, "has no NaN", "", ""])
            continue
        code = encode(value, fmt)
        stored = decode(code, fmt)
        rows.append(
            [fmt.name, number(stored), error_text(value, stored), html.bit_strip(code, fmt)]
        )
    return html.shown_table(["Format", "Stored value", "Error", "Sign, exponent, fraction"], rows)
