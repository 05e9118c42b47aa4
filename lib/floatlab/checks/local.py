"""An answer that lives in this process: a function in the learner's own notebook or script."""

import ast
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from floatlab.checks.calls import Arguments, Outcome, call_cases, globals_of
from floatlab.checks.standalone import PortableAnswer, load
from floatlab.checks.time_limit import time_limit

UNNAMED = "_unnamed_answer"
SECONDS = 15.0  # The grader's usual limit for a cell, so that slow work fares the same in both.

_remembered: dict[Any, Any] = {}


class LocalAnswer(PortableAnswer):
    """`namespace` holds the globals of the code that asked for the check."""

    def __init__(self, function: Callable[..., object], namespace: dict[str, object]) -> None:
        self.function = function
        # IPython keeps each cell that it ran in `_ih`, with magics turned into Python.
        history = namespace.get("_ih")
        self.history = history if isinstance(history, list) else []
        self.namespace = namespace if history else {}

    @property
    def name(self) -> str:
        own = getattr(self.function, "__name__", UNNAMED)
        if self.namespace.get(own) is self.function:
            return own
        names = (name for name, value in self.namespace.items() if value is self.function)
        return next((name for name in names if not name.startswith("_")), UNNAMED)

    @property
    def cells(self) -> Sequence[str]:
        if self.name != UNNAMED:
            return self.history
        module, name = (getattr(self.function, key, "") for key in ("__module__", "__name__"))
        if str(module).startswith("floatlab"):
            return [f"from {module} import {name} as {UNNAMED}"]
        try:
            lines, start = inspect.findsource(inspect.unwrap(self.function))
        except (OSError, TypeError):  # built in, or typed at a prompt: there is nothing to read
            return []
        return [*self.history, *_with_definition("".join(lines), start + 1)]

    def call_cases(self, cases: Sequence[Arguments]) -> list[Outcome]:
        with time_limit(SECONDS, globals_of(self.function)):
            return call_cases(self.function, cases)

    def call_afresh(self, program: str, name: str, cases: Sequence[Arguments]) -> list[Outcome]:
        return LocalAnswer(load(program, name), {}).call_cases(cases)

    @property
    def remembered(self) -> dict[Any, Any]:
        return _remembered


def _with_definition(source: str, line: int) -> list[str]:
    """`source`, then the function that starts on `line` once more, as a definition of its own."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Lambda) and node.lineno == line:
            return [source, f"{UNNAMED} = {ast.unparse(node)}"]
        if isinstance(node, ast.FunctionDef) and line in (
            node.lineno,
            *(decorator.lineno for decorator in node.decorator_list),
        ):
            return [source, ast.unparse(node), f"{UNNAMED} = {node.name}"]
    return []
