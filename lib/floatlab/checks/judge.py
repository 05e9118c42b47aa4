"""From an answer to its verdict. Diagnosing and shrinking change only the report."""

from typing import Any

from floatlab.checks import report
from floatlab.checks.calls import Answer, Arguments, Other, Outcome, Unfinished, plain
from floatlab.checks.case_set import CaseSet, case_set
from floatlab.checks.compare import kind_of
from floatlab.checks.diagnosis import ENDLESS_LOOP, Evidence, diagnose, diagnose_value
from floatlab.checks.exercise import Exercise, Task
from floatlab.checks.shrinking import shrink
from floatlab.checks.verdict import Verdict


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
        return verdict(report.shortcut(exercise, shortcut), mistake="a shortcut that is ruled out")
    if exercise.harness:
        answer = answer.within(exercise.harness)
    try:
        outcomes = answer.call_cases(checked.cases)
    except Unfinished as stopped:
        if not stopped.seconds:  # The learner interrupted it.
            raise
        text = f"{report.unfinished(exercise, stopped)}\n{report.advice(exercise, ENDLESS_LOOP)}"
        return verdict(text, mistake=ENDLESS_LOOP.name)
    if all(map(_is_blank, outcomes)):
        return verdict("not answered yet (the function returns nothing).", attempted=False)
    evidence = Evidence(exercise, answer, part, seed, checked.judge(outcomes))
    if not evidence.failures:
        return verdict(f"all {len(outcomes)} cases pass.", passed=True)
    text, mistake = _explain(evidence)
    return verdict(text, mistake=mistake)


def _explain(evidence: Evidence) -> tuple[str, str | None]:
    """The report on a function that fails, and the name of its diagnosis if it has one."""
    exercise, diagnosis = evidence.exercise, diagnose(evidence)
    example = report.example(exercise, shrink(evidence, diagnosis))
    count = f"{len(evidence.failures)} of {len(evidence.results)} cases differ"
    text = f"{count}. The simplest:\n{example}\n{report.advice(exercise, diagnosis)}"
    return text, diagnosis.name if diagnosis else None


def judge_value(task: Task, answer: object, given: Arguments) -> Verdict:
    def verdict(text: str, passed: bool = False, **details: Any) -> Verdict:
        return Verdict(task.name, passed, report.headed(task, None, passed, text), **details)

    outcome = Outcome(Other("function") if isinstance(answer, Answer) else plain(answer))
    if _is_blank(outcome):
        return verdict("not answered yet.", attempted=False)
    [result] = CaseSet(task, [given]).judge([outcome])
    if result.difference is None:
        return verdict("correct.", passed=True)
    diagnosis = diagnose_value(task, result)
    text = report.wrong_value(task, given, outcome.value, result.difference)
    mistake = diagnosis.name if diagnosis else None
    return verdict(f"{text}\n{report.advice(task, diagnosis)}", mistake=mistake)


def _is_blank(outcome: Outcome) -> bool:
    if outcome.error:
        # torch raises this too, for an operation that a dtype lacks.
        is_torchs = "not implemented for '" in outcome.message
        return outcome.error_type == "NotImplementedError" and not is_torchs
    return not (outcome.changed_input or outcome.printed) and _is_placeholder(outcome.value)


def _is_placeholder(value: Any) -> bool:
    """Whether `value` is None, `...`, or a collection of nothing else."""
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return bool(value) and all(map(_is_placeholder, items))
    return value is None or (isinstance(value, Other) and value.type_name == "ellipsis")
