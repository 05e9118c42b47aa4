"""Where test cells run: in the trusted process, among the instructor's names."""

import ast
import builtins
import contextlib
import io
import traceback
import warnings
from collections.abc import Iterator
from functools import cache
from types import CodeType
from typing import Any

from floatlab.grading.assignment import Assignment
from floatlab.grading.code import read_code
from floatlab.grading.proxies import Link

TEST_FILE = "<test cell>"


class Namespace(dict[str, Any]):
    """Stands in for Python's builtins, so that a name found nowhere else is asked of the worker.

    A name that the instructor's cells set or import is never asked for, unless an answer is
    meant to set it. So nothing that a student redefines changes what a test means.
    """

    link: Link

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        answers = frozenset[str]().union(*assignment.answer_names.values())
        super().__init__({k: v for k, v in vars(builtins).items() if k not in answers})
        trusted = [read_code(cell.whole_source).sets for cell in assignment.code("locked", "test")]
        self.reserved = frozenset[str]().union(*trusted) - answers
        self.globals: dict[str, Any] = {"__builtins__": self, "__name__": "__main__"}
        self.fetched: dict[str, Any] = {}

    def __missing__(self, name: str) -> Any:
        if name in self.assignment.imports:
            exec(ast.unparse(self.assignment.imports[name]), self.globals)
            return self.globals[name]
        if name in self.reserved:
            raise KeyError(name)
        if name not in self.fetched:
            self.fetched[name] = self.link.fetch(name)
        return self.fetched[name]

    def hand_over(self, grade_id: str) -> None:
        """An answer cell has run, so its names are now the student's."""
        for name in self.assignment.answer_names.get(grade_id, ()):
            self.globals.pop(name, None)

    def run(self, source: str, link: Link, is_test: bool) -> tuple[str, Any]:
        """What the cell printed, and the value of its last line or the exception that it raised."""
        self.link, self.fetched = link, {}
        value = None
        with _quietly() as printed:
            try:
                for statement in _compiled(source):
                    # A locked cell is here for its names. Its display, or magic, may well fail.
                    with contextlib.suppress(*() if is_test else (Exception,)):
                        value = eval(statement, self.globals)
            except (Exception, SystemExit) as error:
                value = Failure(error, source)
        if link.stopped:  # Even if the test caught it.
            raise link.stopped
        return printed.getvalue(), value


class Failure:
    """An exception out of a test, with the test's own line."""

    def __init__(self, error: BaseException, source: str) -> None:
        self.error = error
        steps = traceback.walk_tb(error.__traceback__)
        numbers = [number for frame, number in steps if frame.f_code.co_filename == TEST_FILE]
        lines = read_code(source).python.splitlines()
        self.line = "".join(lines[numbers[0] - 1 : numbers[0]]).strip() if numbers else ""


@contextlib.contextmanager
def _quietly() -> Iterator[io.StringIO]:
    with (
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(printed),
    ):
        yield printed


@cache
def _compiled(source: str) -> list[CodeType]:
    """One code object for each statement. `optimize=0` keeps asserts under `python -O`."""
    return [
        compile(ast.Expression(node.value), TEST_FILE, "eval", optimize=0)
        if isinstance(node, ast.Expr)
        else compile(ast.Module([node], []), TEST_FILE, "exec", optimize=0)
        for node in ast.parse(read_code(source).python or source).body
    ]
