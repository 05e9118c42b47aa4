"""Comparing an answer with the reference, and recognising named mistakes."""

import zlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from floatlab.checks import report
from floatlab.checks.calls import Answer, Arguments, Other, Outcome, call_cases, plain
from floatlab.checks.compare import Difference, kind_of
from floatlab.checks.exercise import Exercise, Mistake, Task
from floatlab.checks.verdict import CannotCheck, Verdict


class CaseSet:
    """Cases with their expected results. A whole class shares one, so each is computed once."""

    def __init__(self, task: Task, cases: Sequence[Arguments]) -> None:
        self.task = task
        self.cases = cases

    @cached_property
    def expected(self) -> list[Any]:
        with np.errstate(all="ignore"):
            return [plain(self.task.reference(*case)) for case in self.cases]

    @cached_property
    def mistaken(self) -> list[tuple[Mistake, list[Outcome]]]:
        return [(each, call_cases(each.function, self.cases)) for each in self.task.mistakes]

    def difference(self, index: int, outcome: Outcome) -> Difference | None:
        """What is wrong with the outcome of one case, or None."""
        if outcome.error or outcome.changed_input:
            return Difference()
        difference = self.task.compare(outcome.value, self.expected[index])
        if self.task.accept is None or difference is None or difference.problem:
            return difference
        with np.errstate(all="ignore"):
            problem = self.task.accept(outcome.value, *self.cases[index])
        return Difference(problem) if problem else None

    def mistakes_like(self, outcomes: Sequence[Outcome]) -> list[Mistake]:
        """The named mistakes that do the same as the answer on every case."""
        return [each for each, theirs in self.mistaken if all(map(self._alike, outcomes, theirs))]

    def _alike(self, outcome: Outcome, theirs: Outcome) -> bool:
        if outcome.error or theirs.error:
            return outcome.error_type == theirs.error_type
        return self.task.compare(outcome.value, theirs.value) is None


@lru_cache(maxsize=256)
def _cases(exercise: Exercise, seed: int) -> dict[str, Sequence[Arguments]]:
    with np.errstate(all="ignore"):
        return dict(
            exercise.cases(np.random.default_rng([seed, zlib.crc32(exercise.name.encode())]))
        )


@lru_cache(maxsize=256)
def case_set(exercise: Exercise, part: str | None, seed: int) -> CaseSet:
    parts = _cases(exercise, seed)
    if part is None:
        return CaseSet(exercise, [case for cases in parts.values() for case in cases])
    if part not in parts:
        raise CannotCheck(f"{exercise.name} has no part {part!r}; it has {', '.join(parts)}")
    return CaseSet(exercise, parts[part])


def judge_function(exercise: Exercise, answer: object, part: str | None, seed: int) -> Verdict:
    checked = case_set(exercise, part, seed)

    def verdict(text: str, passed: bool = False, **details: Any) -> Verdict:
        return Verdict(
            exercise.name, passed, report.headed(exercise, part, passed, text), part, **details
        )

    if not isinstance(answer, Answer):
        given = kind_of(plain(answer)) if answer is not None else "None"
        return verdict(f"give the function itself, without calling it. This is {given}.")
    if shortcut := exercise.rules.broken_by(answer.name, answer.cells):
        return verdict(report.shortcut(exercise, shortcut))
    outcomes = answer.call_cases(checked.cases)
    if all(map(_is_blank, outcomes)):
        return verdict("not answered yet (the function returns nothing).", attempted=False)
    wrong = {i: found for i, got in enumerate(outcomes) if (found := checked.difference(i, got))}
    if not wrong:
        return verdict(f"all {len(outcomes)} cases pass.", passed=True)

    first, difference = next(iter(wrong.items()))
    alike = checked.mistakes_like(outcomes)
    if len(alike) > 1 and part:  # the other parts may tell them apart
        whole = case_set(exercise, None, seed)
        alike = whole.mistakes_like(answer.call_cases(whole.cases)) or alike
    mistake = next(iter(alike), None)
    example = report.example(
        exercise, checked.cases[first], outcomes[first], checked.expected[first], difference
    )
    text = f"{len(wrong)} of {len(outcomes)} cases differ. The simplest:\n{example}"
    return verdict(f"{text}\n{report.advice(exercise, mistake)}", mistake=mistake and mistake.name)


def judge_value(task: Task, answer: object, given: Arguments) -> Verdict:
    def verdict(text: str, passed: bool = False, **details: Any) -> Verdict:
        return Verdict(task.name, passed, report.headed(task, None, passed, text), **details)

    outcome = Outcome(Other("function") if isinstance(answer, Answer) else plain(answer))
    if _is_blank(outcome):
        return verdict("not answered yet.", attempted=False)
    checked = CaseSet(task, [given])
    difference = checked.difference(0, outcome)
    if difference is None:
        return verdict("correct.", passed=True)
    mistake = next(iter(checked.mistakes_like([outcome])), None)
    text = report.wrong_value(task, given, outcome.value, difference)
    return verdict(f"{text}\n{report.advice(task, mistake)}", mistake=mistake and mistake.name)


def _is_blank(outcome: Outcome) -> bool:
    if outcome.error:
        return outcome.error_type == "NotImplementedError"
    return not (outcome.changed_input or outcome.printed) and _is_placeholder(outcome.value)


def _is_placeholder(value: Any) -> bool:
    """Whether `value` is None, `...`, or a collection of nothing else."""
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return bool(value) and all(map(_is_placeholder, items))
    return value is None or (isinstance(value, Other) and value.type_name == "ellipsis")
