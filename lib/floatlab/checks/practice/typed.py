"""Answers as people type them. The text is matched against patterns and never run."""

import re
from fractions import Fraction

from floatlab.errors import InputError
from floatlab.parsing import parse_number

MAX_LENGTH = 100
_BYTES = {"b": 1, "byte": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_BYTES |= {"kib": 2**10, "mib": 2**20, "gib": 2**30, "gigabyte": 10**9, "megabyte": 10**6}
_OTHER_NAMES: dict[str, tuple[str, ...]] = {
    "times": ("x", "×", "doubling"),
    "tokens a second": ("tok", "t/s", "tps"),
}
_OTHER_NAMES |= {"sequences": ("user", "seq"), "values": ("position",), "parameters": ("param",)}
_SYNONYMS = {"+inf": "inf", "infinite": "inf", "denormal": "subnormal", "not a number": "nan"}
_SYNONYMS |= {"none": "neither", "squares": "square"}
_NUMBER_AND_UNIT = re.compile(r"(.*[\d)⁰¹²³⁴⁵⁶⁷⁸⁹])\s*([a-z%×][a-z%/ ]*)")
_THOUSANDS = re.compile(r"(?<![\d.^])[1-9]\d{0,2}(?:[, ]\d{3})+(?![\d/])")


def tidy(typed: str) -> str:
    """Lower case and single spaces, without a leading "=" or "about", or a full stop."""
    if len(typed) > MAX_LENGTH:
        raise InputError(f"that is too long for an answer: the limit is {MAX_LENGTH} characters")
    text = " ".join(typed.lower().replace("−", "-").split())
    text = re.sub(r"^(?:[=≈~]|about) ?", "", text).strip("`'\" ").rstrip(".…")
    if not text:
        raise InputError("type an answer first")
    return text


def read_number(typed: str, unit: str = "") -> Fraction | float:
    """The value in `unit`. It is a float only for infinity, NaN and -0."""
    text = tidy(typed)
    if re.fullmatch(r"-?(0x[\da-f]+|0b[01]+)", text):
        return Fraction(int(text, 0))
    if found := _NUMBER_AND_UNIT.fullmatch(text):
        return _evaluate(found[1]) * _conversion(found[2], unit)
    return _evaluate(text)


def _evaluate(text: str) -> Fraction | float:
    text = _THOUSANDS.sub(lambda digits: re.sub("[, ]", "", digits[0]), text)  # 65,504
    text = re.sub(r"(?<=\d),(?=\d)", ".", text)  # 0,5
    text = re.sub(r"(?<=[\d)]) ?x ?(?=\d)", "*", text).replace("÷", "/")  # 1.5 x 2^3
    text = re.sub(r"^(-?)(\d+) (\d+/\d+)", r"\1(\2+\3)", text)  # 1 3/8
    bracket = re.fullmatch(r"(-?) ?\(([^()a-z∞]+)\)( ?[*×·/].*)?", text)  # (1 + 3/8) * 2^3
    if bracket and parse_number(f"0{bracket[3] or ''}") == 0:  # so nothing is added after it
        return Fraction(parse_number(bracket[2])) * parse_number(f"{bracket[1]}1{bracket[3] or ''}")
    return parse_number(text)


def _conversion(given: str, wanted: str) -> Fraction:
    """What to multiply by, for a number typed in the unit `given`."""
    word, wanted_word = (name.lower().split(" ")[0].removesuffix("s") for name in (given, wanted))
    if word in _BYTES and wanted_word in _BYTES:
        return Fraction(_BYTES[word], _BYTES[wanted_word])
    if given in ("%", "percent", "per cent") and not wanted:
        return Fraction(1, 100)
    if wanted and given.startswith((wanted_word, *_OTHER_NAMES.get(wanted, ()))):
        return Fraction(1)
    ask = f"give the answer in {wanted}" if wanted else "give just the number"
    raise InputError(f"cannot read {given!r} here: {ask}")


def read_code(typed: str, bits: int) -> int:
    """A pattern of `bits` bits, in binary or hexadecimal."""
    text = re.sub(r"[ _|,]", "", tidy(typed))
    if binary := re.fullmatch(rf"(?:0b|0?\.)?([01]{{{bits}}})", text):
        return int(binary[1], 2)
    # Without its 0x, hexadecimal is known by its length: 3C00 for 16 bits.
    if re.fullmatch(r"0x[\da-f]+", text) or (
        len(text) * 4 == bits > 4 and re.fullmatch(r"[\da-f]+", text)
    ):
        if int(text, 16) >> bits:
            raise InputError(f"that does not fit in {bits} bits")
        return int(text, 16)
    if binary := re.fullmatch(r"(?:0b|0?\.)?([01]+)", text):
        raise InputError(f"{bits} bits are wanted, zeros included, and that is {len(binary[1])}")
    raise InputError(f"give {bits} bits, each 0 or 1, or hexadecimal that starts with 0x")


def read_choice(typed: str, options: tuple[str, ...]) -> str:
    """The option that `typed` names. The start of a word is enough, if only one starts so."""
    text = re.sub(r"^(an?|the|their) ", "", tidy(typed))
    text = _SYNONYMS.get(text, text)
    named = [option for option in options if _names(text, option.lower().replace("−", "-"))]
    if len(named) != 1:
        raise InputError(f"type one of these: {', '.join(options)}")
    return named[0]


def _names(text: str, option: str) -> bool:
    try:
        same_value = _evaluate(text) == _evaluate("0" if option == "zero" else option)
    except InputError:
        same_value = False
    return same_value or (option.startswith(text) and text[-1].isalpha()) or text == option
