"""What a diagnosis is made from, and what it consists of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from floatlab.checks.calls import Answer, Unfinished
from floatlab.checks.case_set import CaseResult, CaseSet, case_set, cases_by_part
from floatlab.checks.exercise import Exercise


@dataclass(frozen=True)
class Diagnosis:
    """`name` is for lists and counts, and `text` is what the learner reads.

    The report shows `example`, or else the first failure, or a simpler case that it `is_true_of`.
    """

    name: str
    text: str
    is_true_of: Callable[[CaseResult], bool] = lambda result: True
    example: CaseResult | None = None


@dataclass
class Evidence:
    """An answer, and its `results` on the part that is being checked."""

    exercise: Exercise
    answer: Answer
    part: str | None
    seed: int
    results: list[CaseResult]
    _ran_out_of_time: bool = field(default=False, init=False)

    @cached_property
    def failures(self) -> list[CaseResult]:
        return [result for result in self.results if result.difference]

    @property
    def first(self) -> CaseResult:
        return self.failures[0]

    @cached_property
    def so_far(self) -> dict[CaseSet, list[CaseResult]]:
        """The results on this part and those before it, which show what the answer gets right."""
        own = {case_set(self.exercise, self.part, self.seed): self.results}
        return own | self._on_parts(self._parts_around()[0])

    @cached_property
    def later(self) -> dict[CaseSet, list[CaseResult]]:
        """Ask for these sparingly: a slow method may be meant to pass only the early parts."""
        return self._on_parts(self._parts_around()[1])

    def _parts_around(self) -> tuple[list[str], list[str]]:
        if self.part is None:
            return [], []
        parts = list(cases_by_part(self.exercise, self.seed))
        return parts[: parts.index(self.part)], parts[parts.index(self.part) + 1 :]

    def _on_parts(self, parts: list[str]) -> dict[CaseSet, list[CaseResult]]:
        sets = (case_set(self.exercise, part, self.seed) for part in parts)
        return {each: results for each in sets if (results := self.also_try(each))}

    def also_try(self, cases: CaseSet) -> list[CaseResult]:
        """The answer's results on more cases. There are none once it has failed to finish."""
        if not self._ran_out_of_time:
            try:
                return cases.judge(self.answer.call_cases(cases.cases))
            except Unfinished as stopped:
                if not stopped.seconds:  # The learner interrupted it.
                    raise
                self._ran_out_of_time = True
        return []

    def fails_like(self, result: CaseResult, other: CaseResult) -> bool:
        """Whether `result` fails, and as `other` does: by its exception, its shape or its item."""
        return result.difference is not None and self._manner(result) == self._manner(other)

    def _manner(self, result: CaseResult) -> tuple[object, ...]:
        outcome, problem = result.outcome, result.difference and result.difference.problem
        is_misshapen = bool(problem) and not self.exercise.length_varies
        return outcome.error_type, outcome.changed_input, is_misshapen, self._wrong_item(result)

    def _wrong_item(self, result: CaseResult) -> int | None:
        item = result.difference.item if result.difference and self.exercise.results else None
        return item if isinstance(item, int) else None

    def wrong_part(self, result: CaseResult) -> tuple[str, Any, Any]:
        """What to call the wrong part of a result, what it is, and what it should be."""
        if (item := self._wrong_item(result)) is None:
            return "result", result.outcome.value, result.expected
        name = list(self.exercise.results)[item]
        return name, result.outcome.value[item], result.expected[item]
