"""Numbers as people type them. The text is matched against patterns and never run."""

import math
import re
from fractions import Fraction

from floatlab.errors import InputError
from floatlab.formats import FORMATS, FloatFormat

MAX_LENGTH = 2000  # room for the longest float64 written out in full
MAX_POWER = 5000  # far beyond every format, and small enough to compute at once
MAX_BITS = 40_000  # of the exact value's numerator or denominator, as it is worked out

_LOOKALIKES = str.maketrans("−–—×·∗⁄", "---***/", "_")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
# The ending keeps 0x1.8e-3, a slip for 0x1.8p-3, from being read as 0x1.8e minus 3.
_HEXADECIMAL = r"0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)(?:p[+-]?\d+)?(?!(?<=e)[+-])"
_FACTOR = rf"({_HEXADECIMAL}|{_DECIMAL})(?:\^(?:([+-]?\d+)|\(([+-]?\d+)\)))?"
_TOKEN = re.compile(rf"\s*([-+*/]?)\s*{_FACTOR}\s*")
_SPECIALS = {"inf": math.inf, "infinity": math.inf, "∞": math.inf, "nan": math.nan}
_EXAMPLES = "try 0.1, 1/3, 2^-24, 1e-8, 1 + 2^-8, 0x1.8p-3, inf or nan"


def parse_number(text: str) -> Fraction | float:
    """The exact value of `text`: a Fraction, or a float for infinity, NaN and -0.

    It reads decimals and powers joined by + - * and /, such as `1.5 * 2^-3` or `1 + 2^-8`, and
    hexadecimal floats such as `0x1.8p-3`, which is 1.5 × 2^-3.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"that is too long for a number: the limit is {MAX_LENGTH} characters")
    plain = _normalise(text)
    if not plain:
        raise InputError(f"type a number: {_EXAMPLES}")
    negative = plain.startswith("-")
    word = plain[1:].strip() if plain[0] in "+-" else plain
    if word in _SPECIALS:
        return -_SPECIALS[word] if negative else _SPECIALS[word]
    if "," in plain:
        raise InputError(f"cannot read {text!r:.40}: leave out commas, and use . for decimals")
    terms, total = _terms(plain, text), Fraction(0)
    for term in terms:
        total = _within_reach(total + term, text)
    return -0.0 if negative and terms == [0] else total


def parse_code(text: str, fmt: FloatFormat | None = None) -> tuple[int, int] | None:
    """The code that `text` spells, and how many bits were typed. None if it is not a code.

    A code is 0xC680 or 0b0_0111_100. It may also be its fields, as in 0 0111 100: those of
    `fmt`, or without one, of any standard format.
    """
    widths, formats = list(map(len, text.split())), [fmt] if fmt else FORMATS.values()
    if any(widths == [1, each.exponent_bits, each.fraction_bits] for each in formats):
        text = "0b" + text
    plain = re.sub(r"[\s_]", "", text.lower())
    if len(plain) > MAX_LENGTH or not re.fullmatch(r"0x[0-9a-f]+|0b[01]+", plain):
        return None
    return int(plain, 0), (len(plain) - 2) * (4 if plain[1] == "x" else 1)


def _normalise(text: str) -> str:
    plain = text.strip().lower().translate(_LOOKALIKES).replace("**", "^")
    plain = re.sub(r"[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺]+", lambda m: "^" + m[0].translate(_SUPERSCRIPTS), plain)
    return re.sub(r"\s*\^\s*", "^", plain)


def _terms(plain: str, typed: str) -> list[Fraction]:
    """The signed products that `plain` adds up."""
    terms: list[Fraction] = []
    position = 0
    while position < len(plain):
        token = _TOKEN.match(plain, position)
        if not token or (token[1] == "" if terms else token[1] in ("*", "/")):
            raise InputError(f"cannot read {typed!r:.40} as a number: {_EXAMPLES}")
        operator, base, power = token[1], token[2], int(token[3] or token[4] or 1)
        try:
            factor = _power_of(base, power, typed)
            if operator in ("*", "/"):
                factor = factor if operator == "*" else 1 / factor
                terms[-1] = _within_reach(terms[-1] * factor, typed)
            else:
                terms.append(-factor if operator == "-" else factor)
        except ZeroDivisionError:
            raise InputError(f"{typed!r:.40} divides by zero; type inf for infinity") from None
        position = token.end()
    return terms


def _power_of(base: str, power: int, typed: str) -> Fraction:
    is_hexadecimal = base.startswith("0x")
    digits, _, exponent = base.partition("p" if is_hexadecimal else "e")
    if (abs(int(exponent or 0)) + len(base)) * max(1, abs(power)) > MAX_POWER:
        raise InputError(
            f"{typed!r:.40} has a power far beyond the range of every format: "
            "try one between 1e-400 and 1e400"
        )
    if not is_hexadecimal:
        return Fraction(base) ** power
    if "." not in digits and not exponent:  # a whole number, or the bits of a float?
        raise InputError(
            f"{base!r:.40} looks like a code, and a number is wanted. "
            "A hexadecimal float has a power, as in 0x1.8p-3"
        )
    whole, _, fraction = digits.partition(".")
    places = int(exponent or 0) - 4 * len(fraction)
    return (int(whole + fraction, 16) * Fraction(2) ** places) ** power


def _within_reach(value: Fraction, typed: str) -> Fraction:
    """Exact arithmetic slows as its numbers grow, so each partial result is checked."""
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > MAX_BITS:
        raise InputError(
            f"{typed!r:.40} is far beyond the range or precision of every format: "
            "use fewer or smaller powers"
        )
    return value
