"""Numbers as people type them. The text is matched against patterns and never run."""

import math
import re
from fractions import Fraction

from floatlab.errors import InputError

MAX_LENGTH = 2000  # room for the longest float64 written out in full
MAX_POWER = 5000  # far beyond every format, and small enough to compute at once

_LOOKALIKES = str.maketrans("−–—×·∗⁄", "---***/", "_")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_FACTOR = rf"({_DECIMAL})(?:\^(?:([+-]?\d+)|\(([+-]?\d+)\)))?"
_TOKEN = re.compile(rf"\s*([-+*/]?)\s*{_FACTOR}\s*")
_SPECIALS = {"inf": math.inf, "infinity": math.inf, "∞": math.inf, "nan": math.nan}
_EXAMPLES = "try 0.1, 1/3, 2^-24, 1e-8, 1 + 2^-8, inf or nan"


def parse_number(text: str) -> Fraction | float:
    """The exact value of `text`: a Fraction, or a float for infinity, NaN and -0.

    It reads decimals and powers joined by + - * and /, such as `1.5 * 2^-3` or `1 + 2^-8`.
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
    terms = _terms(plain, text)
    return -0.0 if negative and terms == [0] else sum(terms, Fraction(0))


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
        if (abs(int(base.partition("e")[2] or 0)) + len(base)) * abs(power) > MAX_POWER:
            raise InputError(f"{typed!r:.40} has a power far beyond the range of every format")
        try:
            factor = Fraction(base) ** power
            if operator in ("*", "/"):
                terms[-1] *= factor if operator == "*" else 1 / factor
            else:
                terms.append(-factor if operator == "-" else factor)
        except ZeroDivisionError:
            raise InputError(f"{typed!r:.40} divides by zero; type inf for infinity") from None
        position = token.end()
    return terms
