"""NumPy's integers have a fixed width, and wrap round without a word. Python's do not."""

import re
from typing import Any

import numpy as np

from floatlab.checks.case_set import CaseResult
from floatlab.checks.compare import as_array
from floatlab.checks.diagnosis.evidence import Diagnosis, Evidence
from floatlab.checks.names import names_used

DEFAULT_BITS = np.iinfo(np.int_).bits  # 32 in a browser

OVERFLOW = Diagnosis(
    "32-bit integers overflow",
    "This case needs whole numbers of 2**31 or more, which overflow NumPy's 32-bit integers. In a "
    "browser those are what NumPy uses unless it is told otherwise, even for `astype(int)`. Use "
    "Python's own ints, which have no limit, or ask for `np.int64`.",
)


def integer_overflow(evidence: Evidence) -> Diagnosis | None:
    if not all(map(_has_large_integer, evidence.failures)):
        return None
    used = set(names_used(evidence.answer.name, evidence.answer.cells))
    by_default = DEFAULT_BITS == 32 and any(name.startswith("numpy.") for name in used)
    if not (by_default or "numpy.int32" in used):
        return None
    small_ones_pass = not all(map(_has_large_integer, evidence.results))
    is_wrapped = any(_is_wrapped(evidence, result) for result in evidence.failures)
    # With no sign of wrapping, the large numbers must be all that sets the failures apart.
    large = sum(map(_has_large_integer, evidence.results))
    return OVERFLOW if is_wrapped or (small_ones_pass and len(evidence.failures) == large) else None


def _has_large_integer(result: CaseResult) -> bool:
    return any(map(_is_large, [*result.case, result.expected]))


def _is_large(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_large, value))
    return isinstance(value, int) and abs(value) >= 2**31


def _is_wrapped(evidence: Evidence, result: CaseResult) -> bool:
    """Whether the result is right but for multiples of 2**32, or NumPy refused the number."""
    if result.outcome.error:
        return re.search(r"for int32|to C long", result.outcome.message) is not None
    _, got, expected = evidence.wrong_part(result)
    got, expected = as_array(got), as_array(expected)
    if got is None or expected is None or got.shape != expected.shape:
        return False
    return bool(np.all((got.astype(float) - expected) % 2.0**32 == 0))
