"""What the failing cases have in common, and the passing ones lack."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from floatlab.checks.case_set import CaseResult
from floatlab.checks.diagnosis import common_traits
from floatlab.checks.diagnosis.evidence import Diagnosis, Evidence
from floatlab.checks.exercise import Exercise, Trait
from floatlab.checks.literals import format_among
from floatlab.formats import FloatFormat


@dataclass(frozen=True)
class Split:
    """How many failing and passing cases have a trait, and how many do not."""

    trait: Trait
    is_own: bool  # The exercise names it, so it is less likely to fit by chance.
    fail_with: int
    fail_without: int
    pass_with: int
    pass_without: int

    @property
    def correlation(self) -> float:
        """1 if the trait is exactly what sets the failures apart, and 0 if it says nothing."""
        a, b, c, d = self.fail_with, self.fail_without, self.pass_with, self.pass_without
        return (a * d - b * c) / (math.sqrt((a + b) * (c + d) * (a + c) * (b + d)) or 1)

    @property
    def is_convincing(self) -> bool:
        if self.pass_without < 2:
            return False
        if self.fail_without:  # There is a second fault, so this one must never miss.
            return not self.pass_with and self.fail_with >= 3 and self.correlation >= 0.7
        having = self.fail_with + self.pass_with
        # How often as many failures, scattered at random, would all land on this trait.
        chance = math.comb(having, self.fail_with) / math.comb(
            having + self.pass_without, self.fail_with
        )
        if not self.pass_with:
            return chance <= 1 / 6
        return chance < 0.01 and self.correlation >= (0.5 if self.is_own else 0.7)

    @property
    def diagnosis(self) -> Diagnosis:
        trait, how_often = self.trait, "mostly" if self.fail_without else "only"
        return Diagnosis(
            f"wrong when {trait.when.replace('`', '')}",
            f"It goes wrong like this {how_often} when {trait.when}. {trait.advice}",
            lambda result: bool(trait.holds(*result.case)),
        )


def shared_trait(evidence: Evidence) -> Split | None:
    results = [result for results in evidence.so_far.values() for result in results]
    passing = [result for result in results if not result.difference]
    failing = [result for result in results if evidence.fails_like(result, evidence.first)]
    if not passing:
        return None
    traits = list(evidence.exercise.traits)
    if not evidence.exercise.harness:  # What matters there is inside the models that it builds.
        traits += [*_common(evidence), *_unlike(evidence.exercise, passing)]
    splits = [
        _split(t, t in evidence.exercise.traits, failing, passing)
        for t in traits
        if t.holds(*evidence.first.case)
    ]
    convincing = [split for split in splits if split.is_convincing]
    # Of equals, `max` takes the first, which is the exercise's own.
    return max(convincing, key=lambda split: split.correlation, default=None)


def _split(
    trait: Trait, is_own: bool, failing: list[CaseResult], passing: list[CaseResult]
) -> Split:
    fail, succeed = (sum(bool(trait.holds(*r.case)) for r in each) for each in (failing, passing))
    return Split(trait, is_own, fail, len(failing) - fail, succeed, len(passing) - succeed)


def _common(evidence: Evidence) -> Iterator[Trait]:
    """The traits that any exercise has, by the kinds of its arguments."""
    exercise, case = evidence.exercise, evidence.first.case
    for place, (name, value) in enumerate(exercise.named(case).items()):
        for trait in common_traits.of(value, format_among(case), is_code=name in exercise.codes):
            yield Trait(trait.when.format(f"`{name}`"), _at(place, trait.holds), trait.advice)


def _at(place: int, holds: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *case: holds(case[place], format_among(case))


def _unlike(exercise: Exercise, passing: list[CaseResult]) -> Iterator[Trait]:
    """An answer that was written for one example passes wherever an argument is as it was there."""
    for place, (name, value) in enumerate(exercise.named(passing[0].case).items()):
        if isinstance(value, FloatFormat) or (type(value) is int and name not in exercise.codes):
            [(usual, count)] = Counter(result.case[place] for result in passing).most_common(1)
            if count > 1:
                yield Trait(
                    f"`{name}` is not {usual!r}",
                    _at(place, _differs_from(usual)),
                    f"Look for a number or a formula that suits only {usual!r}. It should follow "
                    f"from `{name}`.",
                )


def _differs_from(usual: object) -> Callable[..., bool]:
    return lambda value, fmt: value != usual
