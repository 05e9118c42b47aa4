"""Watching a NumPy function from outside: what each line stores, and what it would in FP64."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import round_to
from floatlab.errors import InputError
from floatlab.formats import FloatFormat

Program = Callable[..., Any]


@dataclass(frozen=True)
class Stored:
    """A variable, as one line left it. A function's `def` is line 1, and stores its arguments."""

    line: int
    name: str
    values: NDArray[Any]


def trace(program: Program, *arguments: Any) -> list[Stored]:
    """Each number or array that `program` stores, in order. Of a loop, it keeps the last pass.

    The program gets copies of the arrays, and NumPy's warnings are off.
    """
    code, line = _plain_function(program).__code__, 1
    found: dict[tuple[int, str], Stored] = {}
    latest: dict[str, tuple[object, bytes]] = {}

    def watch(frame: FrameType, event: str, result: object) -> Any:
        nonlocal line
        if frame.f_code is not code:
            return None
        variables = dict(frame.f_locals)
        if event == "return" and not any(result is value for value in variables.values()):
            variables["(result)"] = result
        for name, value in variables.items():
            if not _is_numeric(value):
                continue
            values = np.array(value)
            # `x = y` gives another object, and `x += y` other contents.
            before, contents = latest.get(name, (None, b""))
            if before is not value or contents != values.tobytes():
                latest[name] = value, values.tobytes()
                found[line, name] = Stored(line, name, values)
        line = frame.f_lineno - code.co_firstlineno + 1
        return watch

    copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    tracer = sys.gettrace()
    with np.errstate(all="ignore"):
        sys.settrace(watch)
        try:
            program(*copies)
        finally:
            sys.settrace(tracer)
    return list(found.values())


def trace_in_fp64(program: Program, *arguments: Any) -> list[Stored]:
    return trace(_wide_copy(program), *map(_widened, arguments))


def in_fp64(program: Program) -> Program:
    """`program` with FP64 for every float: its arguments, `np.float16`, `np.float32`, `round_to`.

    That goes for the notebook's other functions too, if it calls them. Codes stay as they are.
    """
    wide = _wide_copy(program)
    return lambda *arguments: wide(*map(_widened, arguments))


def _wide_copy(program: Program) -> FunctionType:
    """The same code, among global names that have been swapped."""
    function = _plain_function(program)
    names: dict[str, Any] = {}
    for name, value in function.__globals__.items():
        is_beside = isinstance(value, FunctionType) and value.__globals__ is function.__globals__
        names[name] = _among(names, value) if is_beside else _wide(value)
    return _among(names, function)


def _among(names: dict[str, Any], function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


class _WideModule:
    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> object:
        return _wide(getattr(self._module, name))


def _wide(value: object) -> object:
    if isinstance(value, ModuleType) and value.__name__ in ("numpy", "floatlab"):
        return _WideModule(value)
    if value is np.float16 or value is np.float32:
        return np.float64
    return _not_rounded if value is round_to else value


def _not_rounded(x: Any, fmt: FloatFormat, *options: Any, **named_options: Any) -> Any:
    return np.asarray(x, np.float64)[()]


def _widened(value: object) -> object:
    is_float = isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"
    return np.array(value, np.float64)[()] if is_float else value


def _is_numeric(value: object) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "iuf" and value.size > 0
    return type(value) is float or (type(value) is int and abs(value) < 2**63)


def _plain_function(program: object) -> FunctionType:
    if not isinstance(program, FunctionType):
        raise InputError("give a function made with `def`, without calling it, then its arguments")
    return program
