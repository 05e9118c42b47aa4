"""Running a program on a case's inputs, and measuring what it returns."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from floatlab.checks.calls import Arguments, Outcome, SharedCases, call_cases
from floatlab.checks.clinic.case import Array, ClinicCase, Inputs

Caller = Callable[[Sequence[Arguments]], list[Outcome]]
RAISES, WRONG_SHAPE = "an exception", "a result of another shape"
OVER_BUDGET = "over the budget"


@dataclass
class Measurement:
    """How a program did on one input.

    With a `fault`, such as RAISES, there is nothing to measure, and `detail` says more. Results
    that are `overspent` fail but are still measured, so that widening works as an experiment.
    """

    label: str
    results: list[Array] = field(default_factory=list)
    error: float = math.nan
    passed: bool = False
    fault: str = ""
    detail: str = ""
    overspent: str | None = None

    def __str__(self) -> str:
        error = percent(self.error) if math.isfinite(self.error) else "inf or NaN"
        text = self.detail or (f"{error}, {OVER_BUDGET}" if self.overspent else error)
        return f"{'✓' if self.passed else '✗'} {text}"


def percent(share: float) -> str:
    if 0 < share < 1e-5:
        return "under 0.001%"
    if share > 1e4:
        return "over 1,000,000%"
    return f"{100 * share:,.0f}%" if share >= 1 else f"{100 * share:.3g}%"


@lru_cache(maxsize=64)
def inputs_of(case: ClinicCase, seed: int) -> Inputs:
    return case.inputs(np.random.default_rng([seed, zlib.crc32(case.title.encode())]))


@lru_cache(maxsize=64)
def first_calls(case: ClinicCase, seed: int) -> SharedCases:
    """The arguments for each input. For an optimizer, those of its first training step."""
    inputs = inputs_of(case, seed).values()
    return SharedCases((*each[:-1], each[-1][0]) if case.keeps_state else each for each in inputs)


@lru_cache(maxsize=64)
def _shapes(case: ClinicCase, seed: int) -> list[list[tuple[int, ...]]]:
    """A repair returns what the broken program does, but for its values and dtypes."""
    outcomes = call_cases(case.program, first_calls(case, seed))
    values = [each.value if isinstance(each.value, list) else [each.value] for each in outcomes]
    return [[np.shape(item) for item in value] for value in values]


@lru_cache(maxsize=1024)
def measure_own(case: ClinicCase, program: Callable[..., object], seed: int) -> list[Measurement]:
    """For the library's programs, whose results a whole class is compared with."""
    return measure(case, partial(call_cases, program), seed)


@np.errstate(all="ignore")
def measure(case: ClinicCase, call: Caller, seed: int) -> list[Measurement]:
    inputs = inputs_of(case, seed)
    found = _read_all(case, call(first_calls(case, seed)), seed)
    stacks = [arguments[-1] for arguments in inputs.values()]
    # The inputs take turns, as a model's layers do. So all state must be in what is returned.
    for step in range(1, len(stacks[0]) if case.keeps_state else 1):
        if any(each.fault for each in found):
            break
        calls = [(*each.results, stack[step]) for each, stack in zip(found, stacks, strict=True)]
        earlier, found = found, _read_all(case, call(calls), seed)
        for old, new in zip(earlier, found, strict=True):
            new.overspent = old.overspent or new.overspent
    if case.keeps_state and (faulty := [each for each in found if each.fault]):
        return faulty  # The others were stopped halfway.
    for each, arguments in zip(found, inputs.values(), strict=True):
        if not each.fault:
            each.error = float(case.error(*each.results, *arguments))
            each.passed = each.error <= case.limit and not each.overspent
    return found


def _read_all(case: ClinicCase, outcomes: list[Outcome], seed: int) -> list[Measurement]:
    inputs = inputs_of(case, seed).items()
    return [
        _read(case, label, arguments, outcome, shapes)
        for (label, arguments), outcome, shapes in zip(
            inputs, outcomes, _shapes(case, seed), strict=True
        )
    ]


def _read(
    case: ClinicCase,
    label: str,
    arguments: Arguments,
    outcome: Outcome,
    shapes: list[tuple[int, ...]],
) -> Measurement:
    if outcome.error:
        return Measurement(label, fault=RAISES, detail=f"raised {outcome.error}")
    is_several = len(shapes) > 1 and isinstance(outcome.value, list)
    results = [_as_array(item) for item in (outcome.value if is_several else [outcome.value])]
    if [None if each is None else each.shape for each in results] != shapes:
        wanted = ", then ".join(f"an array of shape {s}" if s else "a number" for s in shapes)
        return Measurement(label, fault=WRONG_SHAPE, detail=f"it should return {wanted}")
    arrays = [each for each in results if each is not None]
    return Measurement(label, arrays, overspent=case.overspent(*arrays, *arguments))


def _as_array(value: object) -> Array | None:
    try:
        array = np.asarray(value)
    except ValueError:  # rows of different lengths
        return None
    return array if array.dtype.kind in "iuf" else None
