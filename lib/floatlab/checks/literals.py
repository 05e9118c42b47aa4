"""Values written as Python, so that a learner can paste a failing call into a cell and run it."""

import math
from typing import Any

import numpy as np

from floatlab.checks.calls import Arguments, Other
from floatlab.checks.exercise import Task
from floatlab.formats import FloatFormat
from floatlab.views.text import code_literal

MAX_ITEMS = 24
SHORT = 12  # The characters of a number that can be read at a glance.


def format_among(arguments: Arguments) -> FloatFormat | None:
    return next((argument for argument in arguments if isinstance(argument, FloatFormat)), None)


def call_source(task: Task, case: Arguments) -> str:
    """The call in full. It needs only what the assignment imports."""
    fmt = format_among(case)
    arguments = [
        code_literal(value, fmt) if _is_code(task, name, value) else source_of(value)
        for name, value in task.named(case).items()
    ]
    return f"{task.name}({', '.join(arguments)})"


def _is_code(task: Task, name: str, value: Any) -> bool:
    return name in task.codes and type(value) is int and 0 <= value < 2**64


def source_of(value: Any) -> str:
    match value:
        case FloatFormat():
            return f"fl.{value!r}"
        case np.ndarray():
            return f"np.array({_elements_source(value)}{_dtype(value)})"
        case list():
            return f"[{', '.join(map(source_of, value))}]"
        case float():
            return _float_source(float(value))
    return repr(value)


def _dtype(array: Any) -> str:
    """What `np.array` has to be told, if it would not guess the type from the numbers."""
    return "" if array.dtype in (np.float64, np.int_, np.bool_) else f", np.{array.dtype}"


def _elements_source(array: Any) -> str:
    if array.ndim:
        return f"[{', '.join(map(_elements_source, array))}]"
    if array.dtype.kind == "u":  # unsigned arrays hold codes
        return f"0x{array:0{2 * array.itemsize}X}"
    # A float32 prints its own shortest digits, which `item` would lengthen.
    return source_of(float(str(array)) if array.dtype.kind == "f" else array.item())


def _float_source(x: float) -> str:
    """The plain digits, unless they hide what is special about `x`, as with 2.0**-24."""
    if not math.isfinite(x):
        return repr(x).replace("inf", "math.inf").replace("nan", "math.nan")
    if short := _short_source(x):
        return short
    for start, toward in ((math.copysign(math.inf, x), 0), (0, math.copysign(math.inf, x))):
        if short := _short_source(math.nextafter(x, start), longest=7):
            return f"math.nextafter({short}, {source_of(toward)})"
    return repr(x)


def _short_source(x: float, longest: int = SHORT) -> str | None:
    if len(repr(x)) <= longest:
        return repr(x)
    numerator, denominator = x.as_integer_ratio()
    twos = numerator & -numerator  # the largest power of two that divides it
    odd, power = numerator // twos, twos.bit_length() - denominator.bit_length()
    if abs(odd) >= 2**12:
        return None
    return {1: "", -1: "-"}.get(odd, f"{odd} * ") + f"2.0**{power}"


def show_result(task: Task, value: Any, fmt: FloatFormat | None) -> str:
    return code_literal(value, fmt) if _is_code(task, "return", value) else show(value)


def show(value: Any) -> str:
    """A result, cut short if it is long. It comes from the learner, so it may be anything."""
    if isinstance(value, np.ndarray):
        if value.size > MAX_ITEMS and value.ndim > 1:
            return f"<{value.dtype} array of shape {value.shape}>"
        digits = np.array2string(
            value, 10**6, separator=", ", threshold=MAX_ITEMS, formatter={"all": str}
        )
        return f"np.array({' '.join(digits.split())}{_dtype(value)})"
    if isinstance(value, list | tuple):
        more = [f"... {len(value)} in all"] * (len(value) > MAX_ITEMS)
        return f"[{', '.join([*map(show, value[:MAX_ITEMS]), *more])}]"[:2000]
    if isinstance(value, Other):
        return "..." if value.type_name == "ellipsis" else f"<{value.type_name:.40}>"
    if isinstance(value, int) and value.bit_length() > 200:
        return f"<an integer of {value.bit_length()} bits>"
    return repr(value.item() if isinstance(value, np.generic) else value)[:400]
