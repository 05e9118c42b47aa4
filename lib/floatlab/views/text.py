"""Numbers and bits as plain text."""

import math
import shutil
import sys
import textwrap
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction

from floatlab.casting import decode, encode, split_fields
from floatlab.formats import FloatFormat

_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def field_bits(code: int, fmt: FloatFormat) -> list[str]:
    """The sign, exponent and fraction as strings of bits. A field that `fmt` lacks is empty."""
    widths = (fmt.signed, fmt.exponent_bits, fmt.fraction_bits)
    fields = split_fields(code, fmt)
    return [f"{f:0{w:d}b}" if w else "" for f, w in zip(fields, widths, strict=True)]


def bit_string(code: int, fmt: FloatFormat) -> str:
    """A code with its fields set apart, as in "0 01111 1000000000"."""
    return " ".join(filter(None, field_bits(code, fmt)))


def code_literal(code: int, fmt: FloatFormat | None) -> str:
    """A code as Python source that shows its fields, as in 0b0_0111_100."""
    if fmt is None or code >> fmt.bits:
        return f"0x{code:0{2 if code < 2**8 else 4 if code < 2**16 else 8}X}"
    return "0b" + bit_string(code, fmt).replace(" ", "_")


def hexadecimal(code: int, bits: int) -> str:
    """A code of that many bits, with its leading zeros, as in 0x03FF."""
    return f"0x{code:0{math.ceil(bits / 4)}X}"


def bits_of(value: float, fmt: FloatFormat) -> str:
    """The bits of a value that `fmt` holds exactly, or a remark that it does not."""
    code = encode(value, fmt)
    held = decode(code, fmt) == value or value != value
    return bit_string(code, fmt) if held else "(not a value of this format)"


def power(exponent: int, base: int = 2) -> str:
    """A power with a raised exponent, as in 2⁻²⁴."""
    return f"{base}{str(exponent).translate(_SUPERSCRIPTS)}"


def number(value: float | Fraction, digits: int = 17) -> str:
    """The exact value if `digits` significant digits hold it, or else those digits and "…"."""
    if value == 0 or (isinstance(value, float) and not math.isfinite(value)):
        return f"{float(value):g}".replace("nan", "NaN")
    exact = Fraction(value)
    context = Context(prec=digits, rounding="ROUND_DOWN")
    decimal = context.divide(Decimal(exact.numerator), Decimal(exact.denominator))
    whole = decimal == exact
    decimal = decimal.normalize(context) if whole else decimal
    text = f"{decimal:f}" if -5 <= decimal.adjusted() < digits else f"{decimal:e}"
    head, _, exponent = text.partition("e")
    return head + ("" if whole else "…") + (f" × {power(int(exponent), 10)}" if exponent else "")


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Columns aligned to the left, for a terminal."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))
    return "\n".join(lines)


def wrapped(line: str, width: int, label: str = "", indent: int = 2) -> str:
    """`line` after `label`, broken only at spaces, so that paths and options stay whole."""
    return textwrap.fill(
        line,
        width,
        initial_indent=label,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def for_terminal(text: str) -> str:
    """`text` with each line that the terminal would cut in mid-word broken at a better place."""
    width = shutil.get_terminal_size((sys.maxsize, 0)).columns  # a pipe keeps its lines whole
    return "\n".join(_broken(line, width) for line in text.split("\n"))


def _broken(line: str, width: int) -> str:
    if len(line) <= width:
        return line
    start, gap, last_cell = line.rpartition("  ")  # only a table has two spaces together
    return f"{start.rstrip()}\n{last_cell:>{width}}" if gap else wrapped(line, width)
