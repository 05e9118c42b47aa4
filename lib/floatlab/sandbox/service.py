"""What a worker does for the grader: it holds a student's code, and answers one request at a time.

Nothing here is trusted. The student's code can replace any of it, and gains only the freedom
to give other answers.
"""

import contextlib
import pkgutil
import traceback
from collections.abc import Callable
from typing import Any

from floatlab.checks.calls import call_cases
from floatlab.sandbox import wire
from floatlab.sandbox.shell import GradingShell, Transcript

Context = Callable[[], contextlib.AbstractContextManager[None]]


class Service:
    """The requests are `run`, `fetch`, `cases` and `call`.

    A value that is not plain stays here, behind a handle.
    """

    def __init__(
        self, shell: GradingShell, while_running: Context = contextlib.nullcontext
    ) -> None:
        self.shell, self.while_running = shell, while_running
        self.held: list[object] = []

    def answer(self, body: bytes) -> bytes:
        try:
            name, *arguments = self.decode(body)
            return wire.encode(["ok", getattr(self, name)(*arguments)], self.hold)
        except BaseException as error:
            kinds = [kind.__name__ for kind in type(error).__mro__]
            text = traceback.format_exception_only(error)[-1].partition(": ")[2].strip()
            return wire.encode(["raised", [kinds, text[:1000]]], self.hold)

    def run(self, source: str) -> list[list[Any]]:
        with self.while_running():
            return self.shell.run(source)

    def fetch(self, name: str) -> list[object]:
        return [self.shell.user_ns[name]] if name in self.shell.user_ns else []

    def cases(self, function: Callable[..., object], packed: bytes) -> list[list[Any]]:
        outcomes = call_cases(function, self.decode(packed))
        details = [
            [index, outcome.error, outcome.changed_input, outcome.printed, outcome.error_type]
            for index, outcome in enumerate(outcomes)
            if outcome.error or outcome.changed_input or outcome.printed
        ]
        return [[outcome.value for outcome in outcomes], details]

    def call(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> list[Any]:
        """The result, and the arguments as the function left them."""
        with contextlib.redirect_stdout(Transcript()), contextlib.redirect_stderr(Transcript()):
            return [function(*arguments, **keywords), arguments]

    def decode(self, body: bytes) -> Any:
        builders = {"handle": self.held.__getitem__, "named": pkgutil.resolve_name, "made": _made}
        return wire.decode(body, builders)  # type: ignore[arg-type]

    def hold(self, value: object) -> object:
        self.held.append(value)
        return wire.tagged("handle", len(self.held) - 1, type(value).__name__, callable(value))


def _made(kind: type, fields: dict[str, object]) -> object:
    """One of the library's frozen dataclasses, such as a scheme, from its fields."""
    value: object = object.__new__(kind)
    for name, item in fields.items():
        object.__setattr__(value, name, item)
    return value
