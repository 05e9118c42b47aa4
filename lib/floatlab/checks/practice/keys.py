"""The three kinds of right answer: a number, a code and a choice.

Each says how it is to be given (`instruction`), reads what was typed (`read`), compares
(`accepts`) and writes a value of its kind (`show`). `read` raises an InputError for text that is
no answer at all, which should not count as a miss.
"""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from floatlab.checks.practice import typed
from floatlab.checks.practice.paper import Rational, brief, num, terminates


@dataclass(frozen=True)
class NumberKey:
    """A finite number. It is wanted exactly, unless `digits` says how many significant digits.

    `whole` tells the learner that it is a whole number, as a count is.
    """

    value: Rational
    unit: str = ""
    digits: int | None = None
    whole: bool = False

    @property
    def tolerance(self) -> Rational:
        """How far off an answer may be: one in the last digit that was asked for."""
        if self.digits is None or self.value == 0:
            return 0
        first_digit = int(f"{float(self.value):.12e}".partition("e")[2])
        return Fraction(10) ** (first_digit + 1 - self.digits)

    @property
    def instruction(self) -> str:
        unit = f", in {self.unit}" if self.unit else ""
        if self.whole:
            return "Give a whole number."
        if self.digits:
            return f"Give at least {self.digits} significant digits{unit}."
        forms = "" if unit else " Forms such as 3/8 and 5 * 2^-7 are fine."
        return f"Give it exactly{unit}.{forms}"

    def read(self, text: str) -> Fraction | float:
        given = typed.read_number(text, self.unit)
        # In much of the world 1,375 means 1.375. Take the reading whose size is nearer the mark.
        if (
            re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", typed.tidy(text))
            and (given / 30) ** 2 > self.value**2
        ):
            return given / 1000
        return given

    def accepts(self, given: Any) -> bool:
        return bool(self.value - self.tolerance <= given <= self.value + self.tolerance)

    def show(self, value: Any) -> str:
        if isinstance(value, float):  # infinity, NaN or -0
            return num(value)
        if not terminates(value):
            text = num(value, 4)
        else:
            text = num(value) if self.digits else brief(value)
        return f"{text} {self.unit}" if self.unit and not self.whole else text


@dataclass(frozen=True)
class CodeKey:
    """A pattern of bits, whose fields have these `widths`. Binary and hexadecimal both pass."""

    value: int
    widths: tuple[int, ...]
    hexadecimal: bool = False

    @property
    def instruction(self) -> str:
        if self.hexadecimal:
            return f"Give {sum(self.widths) // 4} hexadecimal digits."
        spaces = ", with or without spaces" if len(self.widths) > 1 else ""
        return f"Give all {sum(self.widths)} bits{spaces}."

    def read(self, text: str) -> int:
        return typed.read_code(text, sum(self.widths))

    def accepts(self, given: Any) -> bool:
        return bool(given == self.value)

    def show(self, value: Any) -> str:
        if self.hexadecimal:
            return f"`{value:0{sum(self.widths) // 4}X}`"
        bits = iter(f"{value:0{sum(self.widths)}b}")
        fields = ("".join(next(bits) for _ in range(width)) for width in self.widths)
        return f"`{' '.join(fields)}`"


@dataclass(frozen=True)
class ChoiceKey:
    """One of a few short `options`."""

    value: str
    options: tuple[str, ...]

    @property
    def instruction(self) -> str:
        return f"Type one of these: {', '.join(self.options)}."

    def read(self, text: str) -> str:
        return typed.read_choice(text, self.options)

    def accepts(self, given: Any) -> bool:
        return bool(given == self.value)

    def show(self, value: Any) -> str:
        return str(value)


AnswerKey = NumberKey | CodeKey | ChoiceKey
