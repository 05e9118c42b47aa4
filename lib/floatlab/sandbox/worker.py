"""A worker as a process of its own, which serves requests from a socket."""

import contextlib
import importlib
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from floatlab.extras import extras_among
from floatlab.sandbox import wire
from floatlab.sandbox.guard import guard_against_accidents
from floatlab.sandbox.service import Service
from floatlab.sandbox.shell import GradingShell


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def import_ahead(modules: list[str]) -> None:
    """So that no cell is charged for the time. A cell that needs a broken one will say so."""
    uses_torch = "torch" in extras_among(modules)
    for module in modules + ["floatlab.sandbox.torch_warm_up"] * uses_torch:
        with contextlib.suppress(Exception):
            importlib.import_module(module)


def serve_alone(channel: socket.socket, scratch: Path, modules: list[str]) -> None:
    """Be a worker on a system that has no fork server."""
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"  # Open no window.
    shell = GradingShell.create().as_the_only_shell()
    import_ahead(modules)
    guard_against_accidents(scratch)
    serve(channel, scratch, shell)


def serve(channel: socket.socket, scratch: Path, shell: GradingShell) -> None:
    """Say hello, then answer requests until the judge hangs up."""
    os.chdir(scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    sys.path.insert(0, str(scratch))  # As in a kernel, a module beside the notebook imports.
    service = Service(shell, _interruptible)
    channel.sendall(wire.encode(["ok", os.getpid()], service.hold))
    incoming = channel.makefile("rb")
    while header := incoming.read(wire.HEADER.size):
        channel.sendall(service.answer(incoming.read(*wire.HEADER.unpack(header))))
