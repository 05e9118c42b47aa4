"""What an exercise notebook calls: `check`, `hint` and `question`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from floatlab.checks import report
from floatlab.checks.calls import Answer, Unfinished
from floatlab.checks.catalogue import find
from floatlab.checks.exercise import Exercise, Project, Question, Task
from floatlab.checks.judge import judge_function, judge_value
from floatlab.checks.local import LocalAnswer
from floatlab.checks.personal import ASK_FOR_ID, Draw, normalise_id
from floatlab.checks.verdict import CannotCheck, CheckFailed, Interrupted, Verdict
from floatlab.errors import InputError
from floatlab.views.hints import hint_ladder

latest_verdicts: dict[tuple[str, str | None], Verdict] = {}  # By exercise and part.

Listener = Callable[[Verdict], object]
_judging: ContextVar[tuple[int, Listener | None]] = ContextVar("judging", default=(0, None))


@contextmanager
def judging(seed: int = 0, on_verdict: Listener | None = None) -> Iterator[None]:
    """Inside this block `check` draws its random cases from `seed`, and reports each verdict."""
    token = _judging.set((seed, on_verdict))
    try:
        yield
    finally:
        _judging.reset(token)


def check(
    name: str,
    answer: object,
    part: str | None = None,
    student_id: object = "",
    term: str = "",
) -> None:
    """Judge `answer` to the exercise `name`: print that it passes, or raise `CheckFailed`.

    `part` picks one class of cases. A personal question also needs `student_id` and `term`.
    It returns None and writes nothing to stderr, because nbgrader would score either.
    """
    seed, on_verdict = _judging.get()
    answer = _wrapped(answer, sys._getframe(1).f_globals)
    task = _task_named(name)[1]
    if isinstance(task, Exercise):
        with _interruptible(task):
            verdict = judge_function(task, answer, part, seed)
    elif isinstance(task, Project):
        verdict = task.judge(answer, part, seed, student_id, term)
    elif (given := _given(task, student_id, term)) is None:
        verdict = Verdict(name, False, f"✗ {name}: {ASK_FOR_ID}", attempted=False)
    else:
        verdict = judge_value(task, answer, tuple(given.values()))
    latest_verdicts[name, part] = verdict
    if on_verdict:
        on_verdict(verdict)
    if not verdict.passed:
        raise CheckFailed(verdict)
    print(verdict.report)


def _wrapped(answer: object, namespace: dict[str, object]) -> object:
    """`answer` with each function as an `Answer`. A project may take a tuple of several."""
    if isinstance(answer, tuple) and any(map(callable, answer)):
        return tuple(_wrapped(each, namespace) for each in answer)
    if callable(answer) and not isinstance(answer, Answer):
        return LocalAnswer(answer, namespace)
    return answer


@contextmanager
def _interruptible(exercise: Exercise) -> Iterator[None]:
    """Turn an interrupt into a few lines, in place of a traceback through the library."""
    try:
        yield
    except Unfinished as stopped:
        raise Interrupted(f"{exercise.name}: {report.unfinished(exercise, stopped)}") from None
    except KeyboardInterrupt:
        raise Interrupted(f"{exercise.name}: interrupted.") from None


class Asked:
    """A personal question. It shows as its text, and has what it gives you as attributes."""

    def __init__(self, text: str, given: dict[str, Any]) -> None:
        self._text = text
        self._given = given

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._given:
            offer = f"it has {', '.join(self._given)}" if self._given else ASK_FOR_ID
            raise AttributeError(f"this question has no {name!r}: {offer}")
        return self._given[name]

    def __repr__(self) -> str:
        return self._text

    def _repr_markdown_(self) -> str:
        return self._text


def question(name: str, student_id: object, term: str) -> Asked:
    """The personal question `name`, as it is for this student in this term."""
    task = _task_named(name)[1]
    if not isinstance(task, Question) or task.text is None:
        raise CannotCheck(f"{name} is the same for everyone: its text is in the notebook")
    given = _given(task, student_id, term)
    if given is None:
        return Asked(f"To get your own question, {ASK_FOR_ID} Then run this one again.", {})
    return Asked(task.text(**given), given)


def hint(name: str) -> object:
    """Hints for an exercise, folded so that you open only as many as you need."""
    assignment, task = _task_named(name)
    solution = Path("..", "..", "solutions", assignment, f"{assignment}.ipynb")
    link = f"{solution.as_posix()}#cell-id={task.name}"  # An answer's cell has its task's name.
    return hint_ladder(task.hints, link if solution.exists() else None)


def _task_named(name: object) -> tuple[str, Task]:
    if not isinstance(name, str):
        raise CannotCheck("the exercise's name comes first, in quotes")
    try:
        return find(name)
    except InputError as error:
        raise CannotCheck(str(error)) from None


def _given(task: Task, student_id: object, term: str) -> dict[str, Any] | None:
    """The arguments of a question, or None for a personal one that has no id yet."""
    if not isinstance(task, Question) or task.draw is None:
        return {}
    return task.draw(Draw(student_id, term, task.name)) if normalise_id(student_id) else None
