"""What a case in the clinic is made of."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import floatlab
from floatlab.checks.calls import Arguments

Array = NDArray[Any]
Inputs = Mapping[str, Arguments]


@dataclass(frozen=True)
class WrongRepair:
    """A tempting change that does not mend the program: `old` in its source becomes `new`.

    Where `new` has the word SIZE, each of `sizes` is tried in its place.
    """

    name: str
    old: str
    new: str
    hint: str
    sizes: Sequence[float] = (0,)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClinicCase:
    """A broken program, which is a function called `program`.

    The learner sees `title`, `report` (the symptom), `promise` (what any repair must do) and
    `source`. None of those may name the cause.

    `inputs(rng)` gives labelled argument tuples. `error(*results, *arguments)` says how far the
    program's results are from the truth, as a share, and may be at most `limit`.
    `overspent(*results, *arguments)` says how they break the budget, if they do.

    A program that `keeps_state` is an optimizer. Its last input is a stack, and it is called with
    each item in turn, after whatever it returned last time.

    `causes` has each fair cause, with the variables where it may be said to strike. The best come
    first. `look_alike` is a wrong cause that suggests itself, and `blameless` such a variable.
    """

    title: str
    report: str
    promise: str
    source: str
    inputs: Callable[[np.random.Generator], Inputs]
    error: Callable[..., float]
    error_is: str
    limit: float
    overspent: Callable[..., str | None] = lambda *_: None
    keeps_state: bool = False
    causes: Mapping[str, Sequence[str]]
    look_alike: str
    blameless: str
    hints: Sequence[str]
    wrong_repairs: Sequence[WrongRepair]

    @property
    def best_answer(self) -> tuple[str, str]:
        cause, variables = next(iter(self.causes.items()))
        return cause, variables[0]

    def source_as(self, name: str) -> str:
        return textwrap.dedent(self.source).strip().replace("def program(", f"def {name}(")

    @cached_property
    def program(self) -> Callable[..., Any]:
        return compiled(self.source_as("program"))

    def changed_by(self, repair: WrongRepair) -> list[Callable[..., Any]]:
        source = self.source_as("program").replace(repair.old, repair.new)
        return [compiled(source.replace("SIZE", repr(size))) for size in repair.sizes]


def compiled(source: str) -> Callable[..., Any]:
    """A program is kept as text, since the learner edits the very text that is run here."""
    names: dict[str, Any] = {"np": np, "fl": floatlab}
    exec(source, names)
    return names["program"]  # type: ignore[no-any-return]


def wide(*arrays: Array) -> list[Array]:
    return [np.asarray(array, np.float64) for array in arrays]


def row_error(result: Array, truth: Array) -> float:
    """The length of the error over that of the truth, in the row where that is worst."""
    lengths = np.linalg.norm(truth, axis=-1)
    return float(np.max(np.linalg.norm(result - truth, axis=-1) / lengths))


def too_large(what: str, array: Array, numbers: int, bytes_each: int) -> str | None:
    if array.nbytes <= numbers * bytes_each:
        return None
    room = numbers * bytes_each
    return f"{what} takes {array.nbytes:,} bytes as {array.dtype}, and there is room for {room:,}"
