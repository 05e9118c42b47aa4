"""The words of a verdict. Plain text reads the same in a notebook, a terminal and feedback."""

import textwrap
from typing import Any

import numpy as np

from floatlab.checks.calls import Arguments, Unfinished
from floatlab.checks.case_set import CaseResult
from floatlab.checks.compare import Difference, as_array
from floatlab.checks.diagnosis import Diagnosis
from floatlab.checks.exercise import Exercise, Task
from floatlab.checks.literals import call_source, format_among, show, show_result

WIDTH = 88
MISLEADING = " Use a.any() or a.all()"  # NumPy's advice, where `np.where` is nearly always meant.


def headed(task: Task, part: str | None, passed: bool, text: str) -> str:
    return f"{'✓' if passed else '✗'} {task.name}{f' ({part})' if part else ''}: {text}"


def shortcut(exercise: Exercise, used: str) -> str:
    rules = f"The rules: {exercise.rules} Try it freely in a cell of its own, to compare results."
    return f"this uses {used}, which the task rules out.\n{_paragraph(rules)}"


def advice(task: Task, diagnosis: Diagnosis | None) -> str:
    stuck = f'Stuck? Run fl.hint("{task.name}") in a new cell.'
    return "\n".join(map(_paragraph, [*(diagnosis.text.splitlines() if diagnosis else []), stuck]))


def wrong_value(task: Task, given: Arguments, value: Any, difference: Difference) -> str:
    wrong = f"{show_result(task, value, format_among(given))} is not right."
    if difference.problem:
        return f"{wrong}\n{_paragraph(difference.problem)}"
    if isinstance(difference.item, int):
        return f"{wrong} Item {difference.item + 1} of {len(value)} is the first that is wrong."
    return wrong if difference.item is None else f"{wrong} Look again at {difference.item!r}."


def unfinished(exercise: Exercise, stopped: Unfinished) -> str:
    """The call that was under way when the time ran out, or the learner interrupted it."""
    when = f"stopped after {stopped.seconds:g} s" if stopped.seconds else "interrupted"
    lines = [_call(exercise, stopped.case), *filter(None, [stopped.place])]
    return f"{when}, during this call:\n" + textwrap.indent("\n".join(lines), "    ")


def example(exercise: Exercise, result: CaseResult) -> str:
    """One failing call, with what the answer gave and what it should have."""
    outcome, lines = result.outcome, [_call(exercise, result.case)]
    if outcome.error:
        lines.append(f"raised {outcome.error.replace(MISLEADING, '')}")
    elif outcome.changed_input:
        lines.append("changed its input.")
    else:
        lines += _results(exercise, result)
    if outcome.printed:
        lines += ["it printed:", textwrap.indent(outcome.printed.rstrip(), "  ")]
    return textwrap.indent("\n".join(lines), "    ")


def _call(exercise: Exercise, case: Arguments) -> str:
    source = call_source(exercise, case)
    return textwrap.fill(
        source, WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )


def _results(exercise: Exercise, result: CaseResult) -> list[str]:
    got, expected, difference = result.outcome.value, result.expected, result.difference
    assert difference is not None
    lines = []
    if difference.index is not None:
        lines.append(_place(exercise, result.case, expected, difference))
        got, expected = (_element(value, difference) for value in (got, expected))
    elif exercise.harness and isinstance(difference.item, str):
        lines.append(f"first differs at {difference.item!r}")
    shown = {"yours": got} if exercise.accept else {"yours": got, "expected": expected}
    fmt = format_among(result.case)
    texts = {label: show_result(exercise, value, fmt) for label, value in shown.items()}
    width = max(map(len, texts.values()))
    for label, value in shown.items():
        note = _note(exercise, value, result.case)
        lines.append(f"{label:<10}{texts[label]:<{width}}   {note}".rstrip())
    return [*lines, difference.problem] if difference.problem else lines


def _place(exercise: Exercise, case: Arguments, expected: Any, difference: Difference) -> str:
    """Where the first wrong element is, and the input in that place if one has the same shape."""
    whole = expected if difference.item is None else expected[difference.item]
    item = "" if difference.item is None else f" of result [{difference.item!r}]"
    place = list(difference.index or ())
    inputs = [
        f", where {name}{place} is {show(value[difference.index].item())}"
        for name, value in exercise.named(case).items()
        if isinstance(value, np.ndarray) and value.shape == whole.shape
    ]
    return f"first differs at element {place}{item}{''.join(inputs[:1])}"


def _element(value: Any, difference: Difference) -> Any:
    array = as_array(value if difference.item is None else value[difference.item])
    return value if array is None else array[difference.index].item()


def _note(exercise: Exercise, value: Any, case: Arguments) -> str:
    if exercise.note is None or not isinstance(value, int | float):
        return ""
    try:
        return exercise.note(value, *case)
    except (ValueError, TypeError, OverflowError):  # a wrong result may have no bits to show
        return ""


def _paragraph(text: str) -> str:
    return textwrap.fill(text, WIDTH, initial_indent="  ", subsequent_indent="  ")
