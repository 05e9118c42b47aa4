"""A result of the wrong type or shape, or a changed input."""

from typing import Any

import numpy as np

from floatlab.checks.calls import Other
from floatlab.checks.case_set import CaseResult
from floatlab.checks.compare import as_array, same_values
from floatlab.checks.diagnosis.evidence import Diagnosis, Evidence

CHANGED_INPUT = Diagnosis(
    "the input changed",
    "Your function writes into the array or list that it was given. `x[...] = `, `x /= ` and "
    "`x.sort()` all do, and so does writing to `y` after `y = x` or `y = x[a:b]`, which make no "
    "copy. Start with `x = x.copy()`, or build a new one, as `x = x / s` does.",
)
NOTHING_RETURNED = Diagnosis(
    "nothing returned",
    "For this input your function ends without reaching a `return` that has a value. Follow the "
    "input through each `if`, and see that its branch ends in one.",
)
TEXT = Diagnosis(
    "text for a number",
    "That is a string, and a number is wanted. Leave out the quotes, and do not call `bin`, `hex` "
    "or `str`: `0b101` and `0x5` are just ways to write the number 5.",
)


def wrong_kind(evidence: Evidence) -> Diagnosis | None:
    first = evidence.first
    if first.outcome.error:
        return None
    if first.outcome.changed_input:
        return CHANGED_INPUT
    what, got, expected = evidence.wrong_part(first)
    difference = same_values(got, expected)
    if difference is None or not difference.problem:
        return None
    if got is None:
        return NOTHING_RETURNED if what == "result" else None
    if evidence.exercise.results and what == "result":
        names = ", ".join(evidence.exercise.results)
        text = f"Return exactly these, in this order and with commas between them: {names}."
        return Diagnosis("the wrong number of results", text)
    return _wrong_type(what, got, expected) or _wrong_shape(evidence, what, got, expected)


def wrong_kind_of_value(result: CaseResult) -> Diagnosis | None:
    got, expected = result.outcome.value, result.expected
    if _is_text(got) and not _is_text(expected):
        return TEXT
    if isinstance(expected, list) and isinstance(got, int | float):
        text = f"The question asks for {len(expected)} things. Give them all, with commas between."
        return Diagnosis("one value for several", text)
    return None


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and any(map(_is_text, value)))


def _wrong_type(what: str, got: Any, expected: Any) -> Diagnosis | None:
    if _is_text(got) and not _is_text(expected):
        return TEXT
    if isinstance(expected, str):
        text = f'Your {what} has to be a string. `"".join(map(str, items))` makes one from a list.'
        return Diagnosis("no text where text is wanted", text)
    if isinstance(got, Other):
        text = (
            f"Your {what} is of type {got.type_name:.40}, which is not yet the numbers themselves. "
            "A function has to be called, with brackets. A generator or `map` needs `list(...)`."
        )
        return Diagnosis("a result that is not numbers", text)
    if isinstance(expected, int | float) and isinstance(got, list | np.ndarray):
        text = (
            f"Your {what} should be one number. If it comes from `max`, `sum` or `mean`, take that "
            "over the whole array, with no `axis` or `keepdims`. If a function gave you several "
            "results, pick out the one that you need."
        )
        return Diagnosis("several numbers for one", text)
    if isinstance(got, int | float):
        text = (
            f"Your {what} is one number, and should hold one for each place. Look for a `return` "
            "that gives a bare number, or a `max`, `sum` or `argmin` that needs an `axis`."
        )
        return Diagnosis("one number for several", text)
    return None


def _wrong_shape(evidence: Evidence, what: str, got: Any, expected: Any) -> Diagnosis | None:
    got, expected = as_array(got), as_array(expected)
    if got is None or expected is None:
        return None
    if got.ndim == 2 and same_values(got.T, expected) is None:
        text = f"Your {what} has the right numbers, with rows and columns swapped. `.T` swaps them."
        return Diagnosis("the result transposed", text)
    if got.ndim != expected.ndim:
        text = (
            f"Your {what} is {got.ndim}-D, and should be {expected.ndim}-D. `reshape` regroups the "
            "numbers, and `[0]` takes an array out of a tuple such as `np.where(test)` gives."
        )
        return Diagnosis("the wrong number of dimensions", text)
    # Where the length is itself the thing to work out, a wrong one is only a wrong result.
    if evidence.exercise.length_varies:
        return None
    fault = "too many items" if got.size > expected.size else "too few items"
    fault = "the wrong shape" if got.size == expected.size else fault
    text = (
        f"Your {what} has {fault}. Print the shape after each step. Check where each loop or slice "
        "starts and stops, and which `axis` you name."
    )
    return Diagnosis(fault, text)
