"""Cases with their expected results, and how an answer did on each."""

import zlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from floatlab.checks.calls import Arguments, Outcome, SharedCases, call_cases, plain
from floatlab.checks.compare import Difference
from floatlab.checks.exercise import Exercise, Mistake, Task
from floatlab.checks.verdict import CannotCheck


class CaseResult(NamedTuple):
    """One call, judged. `difference` is None if it passes."""

    case: Arguments
    expected: Any
    outcome: Outcome
    difference: Difference | None


class CaseSet:
    """A whole class shares one, so each expected result is computed once."""

    def __init__(self, task: Task, cases: Sequence[Arguments]) -> None:
        self.task = task
        self.cases = cases
        self._mistaken: dict[Mistake, list[CaseResult]] = {}

    @cached_property
    def expected(self) -> list[Any]:
        with np.errstate(all="ignore"):
            return [plain(self.task.reference(*case)) for case in self.cases]

    def results_of(self, mistake: Mistake) -> list[CaseResult]:
        if mistake not in self._mistaken:
            self._mistaken[mistake] = self.judge(call_cases(mistake.function, self.cases))
        return self._mistaken[mistake]

    def judge(self, outcomes: Sequence[Outcome]) -> list[CaseResult]:
        calls = zip(self.cases, self.expected, outcomes, strict=True)
        return [CaseResult(*call, self._difference(*call)) for call in calls]

    def _difference(self, case: Arguments, expected: Any, outcome: Outcome) -> Difference | None:
        if outcome.error or outcome.changed_input:
            return Difference()
        difference = self.task.compare(outcome.value, expected)
        if self.task.accept is None or difference is None or difference.problem:
            return difference
        with np.errstate(all="ignore"):
            problem = self.task.accept(outcome.value, *case)
        return Difference(problem) if problem else None


@lru_cache(maxsize=256)
def cases_by_part(exercise: Exercise, seed: int) -> dict[str, Sequence[Arguments]]:
    rng = np.random.default_rng([seed, zlib.crc32(exercise.name.encode())])
    with np.errstate(all="ignore"):
        return dict(exercise.cases(rng))


@lru_cache(maxsize=256)
def case_set(exercise: Exercise, part: str | None, seed: int) -> CaseSet:
    """The cases of one part, or of them all."""
    parts = cases_by_part(exercise, seed)
    if part is None:
        return CaseSet(exercise, SharedCases(case for cases in parts.values() for case in cases))
    if part not in parts:
        raise CannotCheck(f"{exercise.name} has no part {part!r}; it has {', '.join(parts)}")
    return CaseSet(exercise, SharedCases(parts[part]))
