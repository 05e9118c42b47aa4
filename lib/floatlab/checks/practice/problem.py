"""One question with its numbers filled in, and the verdict on an answer to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from floatlab.checks.personal import Draw
from floatlab.checks.practice.keys import AnswerKey, NumberKey
from floatlab.checks.practice.paper import terminates
from floatlab.errors import InputError


@dataclass(frozen=True)
class WrongAnswer:
    """A named mistake: the `value` that it leads to, or None if these numbers leave no room for it.

    The `hint` says what to do differently next time.
    """

    name: str
    value: Any
    hint: str


@dataclass(frozen=True)
class Judgement:
    """`given` is the answer as it was understood."""

    right: bool
    given: str
    mistake: WrongAnswer | None = None


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Its text, hints and working may have `code` and **bold**, as in Markdown.

    What the text gives to work from is marked in one of those ways. The `working` is a list of
    steps, and the last ends in the answer.
    """

    text: str
    answer: AnswerKey
    mistakes: Sequence[WrongAnswer]
    working: Sequence[str]

    def clear_mistakes(self) -> list[WrongAnswer]:
        """The mistakes that, for these numbers, can be told from the answer and from each other."""
        possible = [mistake for mistake in self.mistakes if mistake.value is not None]
        keys = [self.answer, *map(self._key_of, possible)]
        return [
            mistake
            for mistake, own in zip(possible, keys[1:], strict=True)
            if not any(_overlap(own, other) for other in keys if other is not own)
        ]

    def judge(self, typed: str) -> Judgement:
        """An InputError asks for the answer to be typed again, and is not a miss."""
        given = self.answer.read(typed)
        shown = self.answer.show(given)
        if self.answer.accepts(given):
            return Judgement(True, shown)
        for mistake in self.clear_mistakes():
            if self._key_of(mistake).accepts(given):
                return Judgement(False, shown, mistake)
        if not any(given == mistake.value for mistake in self.mistakes):
            self._ask_for_missing_digits(given)
        return Judgement(False, shown)

    def _key_of(self, mistake: WrongAnswer) -> AnswerKey:
        key = replace(self.answer, value=mistake.value)
        if isinstance(key, NumberKey) and not key.digits and not terminates(key.value):
            return replace(key, digits=3)  # Someone who got 28/3 will type 9.33.
        return key

    def _ask_for_missing_digits(self, given: Any) -> None:
        """0.102 for 0.1015625 is right as far as it goes."""
        key = self.answer
        if not isinstance(key, NumberKey) or (key.value % 1 == 0 and not key.digits):
            return
        shorter = [key.digits - 1] if key.digits else range(3, 16)
        if any(given == Fraction(f"{float(key.value):.{digits}g}") for digits in shorter):
            raise InputError(f"that looks rounded. {key.instruction.removesuffix('.')}")


def _overlap(one: AnswerKey, other: AnswerKey) -> bool:
    if isinstance(one, NumberKey) and isinstance(other, NumberKey):
        reach = one.tolerance + other.tolerance
        return -reach <= one.value - other.value <= reach
    return one.value == other.value


ProblemGenerator = Callable[[Draw], Problem]


def pose(generator: ProblemGenerator, seed: str | int, term: str = "practice") -> Problem:
    """The same seed and term give the same problem on every machine. A student's id is a seed."""
    return generator(Draw(seed, term, generator.__name__))
