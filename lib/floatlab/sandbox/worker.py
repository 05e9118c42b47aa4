"""The process that holds a student's code, and answers the judge's requests one at a time.

Nothing here is trusted. The student's code can replace any of it, and gains only the freedom
to give other answers.
"""

import contextlib
import importlib
import os
import pkgutil
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from floatlab.checks.calls import call_cases
from floatlab.sandbox import wire
from floatlab.sandbox.guard import guard_against_accidents
from floatlab.sandbox.shell import GradingShell, Transcript


class Service:
    """Each public method is a request. A value that is not plain stays here, behind a handle."""

    def __init__(self, shell: GradingShell) -> None:
        self.shell = shell
        self.held: list[object] = []

    def run(self, source: str) -> list[list[Any]]:
        with _interruptible():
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


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def import_ahead(modules: list[str]) -> None:
    """So that no cell is charged for the time. A cell that needs a broken one will say so."""
    for module in modules:
        with contextlib.suppress(Exception):
            importlib.import_module(module)


def serve_alone(channel: socket.socket, scratch: Path, modules: list[str]) -> None:
    """Be a worker on a system that has no fork server."""
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"  # Open no window.
    shell = GradingShell.create()
    import_ahead(modules)
    guard_against_accidents(scratch)
    serve(channel, scratch, shell)


def serve(channel: socket.socket, scratch: Path, shell: GradingShell) -> None:
    """Say hello, then answer requests until the judge hangs up."""
    os.chdir(scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    sys.path.insert(0, str(scratch))  # As in a kernel, a module beside the notebook imports.
    service = Service(shell)
    channel.sendall(wire.encode(["ok", os.getpid()], service.hold))
    incoming = channel.makefile("rb")
    while header := incoming.read(wire.HEADER.size):
        body = incoming.read(*wire.HEADER.unpack(header))
        try:
            name, *arguments = service.decode(body)
            reply = wire.encode(["ok", getattr(service, name)(*arguments)], service.hold)
        except BaseException as error:
            kinds = [kind.__name__ for kind in type(error).__mro__]
            text = traceback.format_exception_only(error)[-1].partition(": ")[2].strip()
            reply = wire.encode(["raised", [kinds, text[:1000]]], service.hold)
        channel.sendall(reply)
