"""Running a learner's functions as a program of their own, away from their notebook.

A decompressor must work on someone else's computer, from the bytes alone. So the statements that
it depends on are copied out of the notebook and run again, in an empty namespace, with no files.
Whatever a call left in a global, a closure or a file is then gone.

At home that happens in the learner's own process, which stops accidents. In grading it happens in
a new worker each time, which stops the rest.
"""

import ast
import functools
import linecache
import sys
import traceback
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from floatlab.checks.calls import Answer, Arguments, Outcome, call_cases
from floatlab.checks.names import source_behind

FILENAME = "<your program>"
_IMPORTERS = ("<frozen importlib._bootstrap>", "<frozen zipimport>")

_files_refused = ContextVar("files_refused", default=False)


class FileRefused(Exception):
    """Not an OSError, which the grader would report as its own doing."""


class PortableAnswer(Answer):
    """An answer whose source can also be run somewhere new."""

    @abstractmethod
    def call_afresh(self, program: str, name: str, cases: Sequence[Arguments]) -> list[Outcome]:
        """Call `load(program, name)` on each case, in a place that no earlier call has touched."""

    @property
    @abstractmethod
    def remembered(self) -> dict[Any, Any]:
        """Where a judge may keep results from one check of this learner's work to the next."""


def program_of(functions: Mapping[str, tuple[str, Sequence[str]]]) -> str:
    """A program that gives each key the function of that (name, cells), and has nothing else."""
    cells: list[str] = []
    previous: Sequence[str] = ()
    for key, (name, own_cells) in functions.items():
        cells += [*(own_cells if own_cells != previous else ()), f"{key} = {name}"]
        previous = own_cells
    *statements, _ = source_behind("_all", [*cells, f"_all = [{', '.join(functions)}]"])
    return _without_comments("\n".join(statements))


@functools.lru_cache(maxsize=4)
def _without_comments(source: str) -> str:
    return ast.unparse(ast.parse(source))


def load(program: str, name: str) -> Callable[..., Any]:
    """The function `name`, from a new run of `program`. It cannot open a file."""
    _add_hook()
    # Forked workers would otherwise draw the same "random" numbers.
    np.random.seed()  # noqa: NPY002
    linecache.cache[FILENAME] = (len(program), None, program.splitlines(True), FILENAME)
    namespace: dict[str, Any] = {"__name__": "__main__"}

    def run(statement: ast.stmt) -> None:
        exec(compile(ast.Module([statement], []), FILENAME, "exec"), namespace)

    # As in a notebook, a statement that fails matters only if something needs what it would set.
    statements, call = ast.parse(program).body, f"{name}(*given)"
    outcomes = call_cases(_without_files(run), [(each,) for each in statements])
    for statement, outcome in zip(statements, outcomes, strict=True):
        if outcome.error_type == FileRefused.__name__:  # Fail there again, to show the line.
            namespace["_refused"], call = functools.partial(run, statement), "_refused()"
            break
    # A report quotes only lines that share their globals with the function that was called.
    return _without_files(eval(compile(f"lambda *given: {call}", "<call>", "eval"), namespace))


def _without_files(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def guarded(*arguments: object) -> Any:
        token = _files_refused.set(True)
        try:
            return function(*arguments)
        finally:
            _files_refused.reset(token)

    return guarded


@functools.cache  # A hook can never be taken away, so there is only one.
def _add_hook() -> None:
    sys.addaudithook(_refuse_files)


def _refuse_files(event: str, arguments: tuple[Any, ...]) -> None:
    """Python announces each file that it opens. Only an import may have one."""
    if event == "open" and _files_refused.get():
        callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        if not any(caller in _IMPORTERS for caller in callers):
            raise FileRefused(f"it opened the file {arguments[0]!r:.80}")
