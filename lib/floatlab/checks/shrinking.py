"""Making a failing case small enough to work through by hand."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from floatlab.checks.calls import Arguments, plain
from floatlab.checks.case_set import CaseResult, CaseSet
from floatlab.checks.compare import Comparison
from floatlab.checks.diagnosis import Diagnosis, Evidence
from floatlab.checks.exercise import Exercise
from floatlab.checks.literals import call_source

BATCH = 6  # Candidates in one request to the answer, which in grading is a round trip.
MAX_BATCHES = 40
SIMPLE_LENGTH = 80


def shrink(evidence: Evidence, diagnosis: Diagnosis | None) -> CaseResult:
    """The simplest case found that fails in the same way, and of which the diagnosis is true."""
    exercise = evidence.exercise
    best = diagnosis.example if diagnosis and diagnosis.example else evidence.first

    def will_do(result: CaseResult) -> bool:
        return (
            evidence.fails_like(result, best)
            and (diagnosis is None or diagnosis.is_true_of(result))
            and (result.outcome.error != "" or _is_clear_cut(exercise, result))
        )

    candidates = _simpler_cases(exercise, best.case)
    for _ in range(MAX_BATCHES):
        batch = list(islice(candidates, BATCH))
        results = evidence.also_try(CaseSet(exercise, batch)) if batch else []
        if not results:
            break
        if simpler := next(filter(will_do, results), None):
            best, candidates = simpler, _simpler_cases(exercise, simpler.case)
    return best


def _simpler_cases(exercise: Exercise, case: Arguments) -> Iterator[Arguments]:
    source = call_source(exercise, case)
    if len(source) <= SIMPLE_LENGTH and not re.search(r"\.\d{6}", source):
        return
    for simpler in (_with_fewer_digits, _with_fewer_elements):
        yield from (each for each in simpler(exercise, case) if exercise.shrink.valid(*each))


def _with_fewer_digits(exercise: Exercise, case: Arguments) -> Iterator[Arguments]:
    for name in exercise.shrink.digits:
        numbers = np.asarray(exercise.named(case)[name])
        for digits in (1, 2, 3):
            rounded = np.array([float(f"{x:.{digits}g}") for x in numbers.flat], numbers.dtype)
            if np.array_equal(rounded, numbers.ravel(), equal_nan=True):
                break
            yield _changed(exercise, case, {name: rounded.reshape(numbers.shape)})


def _with_fewer_elements(exercise: Exercise, case: Arguments) -> Iterator[Arguments]:
    """The case without a run of places along one axis: the longest runs first."""
    arrays = {name: np.asarray(exercise.named(case)[name]) for name in exercise.shrink.axes}
    axes = {name: exercise.shrink.axes[name][: array.ndim] for name, array in arrays.items()}
    lengths = {x: arrays[name].shape[at] for name in axes for at, x in enumerate(axes[name])}
    for run in (2**n for n in reversed(range(10))):
        for letter, length in lengths.items():
            for start in range(0, length if run < length else 0, run):
                gone = slice(start, start + run)
                cut = {name: _without(arrays[name], axes[name], letter, gone) for name in axes}
                yield _changed(exercise, case, cut)


def _without(array: Any, letters: str, letter: str, gone: slice) -> Any:
    """A square table has one letter for both its axes, and loses the same places from each."""
    for axis, own in enumerate(letters):
        if own == letter:
            array = np.delete(array, gone, axis)
    return array


def _changed(exercise: Exercise, case: Arguments, arrays: dict[str, Any]) -> Arguments:
    """`case` with new values for some parameters. A list stays a list, and a float a float."""
    arguments = exercise.named(case)
    for name, array in arrays.items():
        arguments[name] = array if isinstance(arguments[name], np.ndarray) else array.tolist()
    return tuple(arguments.values())


def _is_clear_cut(exercise: Exercise, result: CaseResult) -> bool:
    """Whether the expected result survives a nudge to the numbers.

    Short numbers make ties, such as 0.35 / 0.1, on which two right answers may disagree.
    """
    close = Comparison(relative=1e-5, absolute=1e-300)
    for nudge in (1e-11, -1e-11):
        nudged = {}
        for name in exercise.shrink.digits:
            numbers = np.asarray(exercise.named(result.case)[name])
            places = np.arange(1, numbers.size + 1).reshape(numbers.shape)
            nudged[name] = (numbers * (1 + nudge * places)).astype(numbers.dtype)
        with np.errstate(all="ignore"):
            moved = exercise.reference(*_changed(exercise, result.case, nudged))
        if close(plain(moved), result.expected):
            return False
    return True
