"""Calling a learner's function, and reducing what comes back to plain data.

The judge sees nothing else of an answer, so the function may live in another process.
"""

import contextlib
import inspect
import io
import pkgutil
import traceback
import warnings
from abc import ABC, abstractmethod
from array import array
from collections import UserList, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from floatlab.casting.arrays import as_numpy, is_tensor
from floatlab.casting.inputs import nearest_finite_float
from floatlab.formats import FloatFormat

Arguments = tuple[Any, ...]
OTHER_SEQUENCES = (array, deque, UserList)  # The rarer sequences of Python's own library.

MAX_DEPTH = 8
MAX_TEXT = 400
IN_THE_LINE = "in the line: "


@dataclass(frozen=True)
class Other:
    """Stands for a value that no exercise asks for, such as a generator or `...`."""

    type_name: str


@dataclass(frozen=True)
class Outcome:
    """What one call did. `value` is plain, as `plain` defines it.

    If the call raised, `error_type` is the exception's name, and `error` is what to show of it.
    """

    value: Any = None
    error: str = ""
    changed_input: bool = False
    printed: str = ""
    error_type: str = ""

    @property
    def message(self) -> str:
        """The exception without the learner's line."""
        return self.error.partition(f"\n{IN_THE_LINE}")[0]


@dataclass(frozen=True)
class Harness:
    """At the head of a case, it asks for `harness(answer, *rest)` in place of `answer(*rest)`.

    It goes by name, so that only the answer's process imports it, and torch with it.
    """

    name: str


class SharedCases(tuple[Arguments, ...]):
    """Cases that every answer will be given, so that it pays to prepare them only once."""


class TimeIsUp(KeyboardInterrupt):
    """Raised inside an answer that has run too long. `except Exception` does not catch it."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Unfinished(KeyboardInterrupt):
    """A call was cut short: by the time limit after `seconds`, or by an interrupt if that is 0."""

    def __init__(self, case: Arguments, place: str, seconds: float) -> None:
        self.case, self.place, self.seconds = case, place, seconds


class Answer(ABC):
    """A function to be judged, with the source that the rules on shortcuts are read from."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The function's name in the notebook."""

    @property
    @abstractmethod
    def cells(self) -> Sequence[str]:
        """The notebook's code as plain Python, cell by cell, in the order that it ran."""

    @abstractmethod
    def call_cases(self, cases: Sequence[Arguments]) -> list[Outcome]:
        """One outcome for each case."""

    def within(self, harness: str) -> "Answer":
        """This answer, called through the function that `harness` names as "module:function"."""
        return _Harnessed(self, Harness(harness))


@dataclass(frozen=True)
class _Harnessed(Answer):
    answer: Answer
    harness: Harness

    @property
    def name(self) -> str:
        return self.answer.name

    @property
    def cells(self) -> Sequence[str]:
        return self.answer.cells

    def call_cases(self, cases: Sequence[Arguments]) -> list[Outcome]:
        return self.answer.call_cases([(self.harness, *case) for case in cases])


def plain(value: object, depth: int = 0) -> Any:
    """`value` as None, bool, int, float, str, bytes, list, dict, array, format or `Other`.

    Every honest spelling of a result ends up the same: NumPy scalars and fractions become
    Python numbers, an enum's members become their text or number, and sequences become lists.
    A PyTorch tensor counts as the array of its values.
    """
    if is_tensor(value):
        value = as_numpy(value)
    if isinstance(value, np.ndarray | np.generic) and (not value.ndim or value.dtype.kind in "OUS"):
        value = float(value) if value.dtype.kind == "f" else value.tolist()
    if value is None or type(value) in (bool, int, float, str, bytes, FloatFormat, Other):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return np.array(value)
    if isinstance(value, Fraction | Decimal | float):
        return float(value) if not isinstance(value, Fraction) else nearest_finite_float(value)
    if isinstance(value, str):  # `str(value)` would give the name of an enum's member
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, (list, tuple, range, *OTHER_SEQUENCES)) and depth < MAX_DEPTH:
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, dict) and depth < MAX_DEPTH:
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if type(value).__name__ in ("Tensor", "Parameter") and depth < MAX_DEPTH:
        # In grading, a variable that holds a tensor is a proxy for the one in the sandbox.
        return plain(getattr(value, "tolist", lambda: Other("Tensor"))(), depth + 1)
    return Other(type(value).__name__)


class _Printout(io.StringIO):
    """It keeps only the start, so that an endless loop that prints cannot fill the memory."""

    def write(self, text: str) -> int:
        return super().write(text) if self.tell() < MAX_TEXT else len(text)


def call_cases(function: Callable[..., object], cases: Sequence[Arguments]) -> list[Outcome]:
    """Call `function` on a copy of each case. Nothing that it prints or warns gets out."""
    output = _Printout()
    with (
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
    ):
        return [_call(function, case, output) for case in cases]


def _call(function: Callable[..., object], case: Arguments, output: io.StringIO) -> Outcome:
    called = function
    if case and isinstance(case[0], Harness):
        called, case = partial(pkgutil.resolve_name(case[0].name), function), case[1:]
    arguments = [_copy(argument) for argument in case]
    value, error, error_type = None, "", ""
    try:
        value = plain(called(*arguments))
    except (Exception, SystemExit) as raised:
        error, error_type = _describe(raised, function), type(raised).__name__
    except KeyboardInterrupt as stop:
        seconds = stop.seconds if isinstance(stop, TimeIsUp) else 0
        raise Unfinished(case, _own_line(stop, function), seconds) from None
    printed = ""
    if output.tell():
        output.seek(0)
        printed = output.read(MAX_TEXT)
        output.seek(0)
        output.truncate()
    changed_input = not all(map(_unchanged, case, arguments))
    return Outcome(value, error, changed_input, printed, error_type)


def _copy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.copy()
    if type(value) in (list, tuple):
        return type(value)(map(_copy, value))
    if type(value) is dict:
        return {key: _copy(item) for key, item in value.items()}
    return value


def _unchanged(before: Any, after: Any) -> bool:
    if before is after or type(before) is not type(after):
        return before is after
    if isinstance(before, np.ndarray):
        return bool(before.shape == after.shape and before.tobytes() == after.tobytes())
    if isinstance(before, dict):
        return list(before) == list(after) and all(map(_unchanged, before.values(), after.values()))
    if isinstance(before, list | tuple):
        return len(before) == len(after) and all(map(_unchanged, before, after))
    return False


def _describe(error: BaseException, function: Callable[..., object]) -> str:
    text = f"{type(error).__name__}: {error}".removesuffix(": ")[:MAX_TEXT]
    return f"{text}\n{line}" if (line := _own_line(error, function)) else text


def globals_of(function: Callable[..., object]) -> object:
    """The names of the notebook that defined `function`, even under a decorator."""
    return getattr(inspect.unwrap(function), "__globals__", None)


def _own_line(error: BaseException, function: Callable[..., object]) -> str:
    """The last line of the learner's own code that `error` passed through."""
    own_globals = globals_of(function)
    steps = traceback.walk_tb(error.__traceback__)
    own = [(frame, number) for frame, number in steps if frame.f_globals is own_globals and number]
    line = traceback.StackSummary.extract(iter(own[-1:]))[0].line if own else ""
    return f"{IN_THE_LINE}{line[:MAX_TEXT]}" if line else ""
