"""Recognising an exercise's named mistakes, even in an answer that has a second fault."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from floatlab.checks.calls import Outcome, call_cases
from floatlab.checks.case_set import CaseResult, CaseSet
from floatlab.checks.diagnosis.evidence import Diagnosis, Evidence
from floatlab.checks.exercise import Mistake, Task


@dataclass(frozen=True)
class Likeness:
    """How an answer does on the cases that a mistake gets `wrong`, and whether it fails others."""

    mistake: Mistake
    wrong: int
    same: list[CaseResult]
    passes_one: bool
    has_another_fault: bool

    @property
    def is_convincing(self) -> bool:
        """One match may be chance. Whoever makes a mistake fails wherever it does.

        They fail in the same way too, except where a second fault gets in the way.
        """
        needed = 0.6 if self.has_another_fault else 0.9
        return not self.passes_one and len(self.same) >= needed * self.wrong > 0

    @property
    def strength(self) -> int:
        return 2 * len(self.same) - self.wrong


def named_mistake(evidence: Evidence) -> Diagnosis | None:
    if evidence.first.outcome.changed_input:
        return None
    task, failures = evidence.exercise, {id(result) for result in evidence.failures}

    def explained(likeness: Likeness) -> list[CaseResult]:
        return [result for result in likeness.same if id(result) in failures]

    def is_the_main_fault(likeness: Likeness) -> bool:
        cases = explained(likeness)
        explains_the_first = bool(cases) and cases[0] is evidence.first
        return len(cases) >= (0.25 if explains_the_first else 0.75) * len(failures)

    # A few failures rule most mistakes out, which saves running each on every case.
    sample = evidence.failures[:: len(failures) // 5 + 1]
    likely = [m for m in task.mistakes if any(_does_the_same(task, m, each) for each in sample)]
    found = [_likeness(task, mistake, evidence.so_far) for mistake in likely]
    found = [each for each in found if each.is_convincing and is_the_main_fault(each)]
    if not found:
        return None
    best = max(found, key=lambda each: each.strength)
    rivals = [each.mistake for each in found if each.strength == best.strength]
    if len(rivals) > 1:  # the other parts may tell them apart
        everywhere = [_likeness(task, each, evidence.so_far | evidence.later) for each in rivals]
        best = max(everywhere, key=lambda each: each.strength)
    return _diagnosis(task, best.mistake, explained(best)[0])


def mistake_in_value(task: Task, result: CaseResult) -> Diagnosis | None:
    for mistake in task.mistakes:
        if _does_the_same(task, mistake, result):
            return _diagnosis(task, mistake, result)
    return None


def _likeness(task: Task, mistake: Mistake, sets: Mapping[CaseSet, list[CaseResult]]) -> Likeness:
    pairs = [
        (ours, theirs)
        for cases, results in sets.items()
        for ours, theirs in zip(results, cases.results_of(mistake), strict=True)
    ]
    wrong = [(ours, theirs) for ours, theirs in pairs if theirs.difference]
    same = [ours for ours, theirs in wrong if _alike(task, ours.outcome, theirs.outcome)]
    return Likeness(
        mistake,
        len(wrong),
        same,
        passes_one=not all(ours.difference for ours, _ in wrong),
        has_another_fault=any(
            ours.outcome.error or (ours.difference and not theirs.difference)
            for ours, theirs in pairs
        ),
    )


def _does_the_same(task: Task, mistake: Mistake, result: CaseResult) -> bool:
    return _alike(task, result.outcome, call_cases(mistake.function, [result.case])[0])


def _alike(task: Task, ours: Outcome, theirs: Outcome) -> bool:
    if ours.error or theirs.error:
        return ours.message == theirs.message
    return task.compare(ours.value, theirs.value) is None


def _diagnosis(task: Task, mistake: Mistake, example: CaseResult) -> Diagnosis:
    text = f'Your answer matches the mistake "{mistake.name}". {mistake.hint}'
    return Diagnosis(mistake.name, text, partial(_does_the_same, task, mistake), example)
