"""A worker inside this very process, for a learner's own work in a browser, which has no others.

It keeps the notebook's names, output and files apart from the kernel's, and stops an endless
loop. It isolates nothing, so it never grades anyone else's work.
"""

import builtins
import contextlib
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn, Self

from IPython.core.interactiveshell import InteractiveShell

from floatlab.checks import standalone
from floatlab.sandbox import wire
from floatlab.sandbox.guard import guard_against_accidents
from floatlab.sandbox.interface import new_scratch
from floatlab.sandbox.limits import Limits
from floatlab.sandbox.service import Service
from floatlab.sandbox.shell import GradingShell
from floatlab.sandbox.stops import TimedOut


class InlineWorkers:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.folder = Path(tempfile.mkdtemp(prefix="floatlab-"))

    def start(
        self, files: Path | None, modules: Sequence[str], without_sample: bool = False
    ) -> "InlineWorker":
        return InlineWorker(new_scratch(self.folder, files))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class InlineWorker:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.seconds, self.interrupted = scratch, 0.0, False
        # A new shell makes itself `__main__`, and puts its own `get_ipython` among the builtins.
        with _restored(sys.modules, "__main__"), _restored(vars(builtins), "get_ipython"):
            self.service = Service(GradingShell.create())

    def allow(self, seconds: float, interrupt_first: bool = False) -> None:
        self._allowed, self._gently, self.interrupted = seconds, interrupt_first, False
        self._deadline = time.monotonic() + seconds

    def exchange(self, request: bytes, builders: wire.Builders) -> tuple[str, Any]:
        start = time.monotonic()
        with self._in_charge():
            reply = self.service.answer(request[wire.HEADER.size :])
        self.seconds += time.monotonic() - start
        if self.interrupted and not self._gently:
            raise TimedOut(self._allowed)
        status, value = wire.decode(reply[wire.HEADER.size :], builders)
        return status, value

    @contextlib.contextmanager
    def _in_charge(self) -> Iterator[None]:
        """Stand in for the kernel's shell, so that nothing is shown or asked in the notebook."""
        kernels_shell, tracer = InteractiveShell._instance, sys.gettrace()
        with (
            contextlib.chdir(self.scratch),
            _restored(sys.modules, "__main__"),
            _restored(vars(builtins), "input"),
        ):
            sys.modules["__main__"], builtins.input = self.service.shell.user_module, _no_input
            self.service.shell.as_the_only_shell()
            guard_against_accidents(self.scratch)
            sys.settrace(self._watch_clock)
            try:
                yield
            finally:
                sys.settrace(tracer)
                guard_against_accidents(None)
                InteractiveShell._instance = kernels_shell

    def _watch_clock(self, frame: FrameType, event: str, argument: object) -> Any:
        """Python calls this for each line of the learner's code. There is no signal to send."""
        is_standalone = frame.f_code.co_filename == standalone.FILENAME
        if frame.f_globals is not self.service.shell.user_ns and not is_standalone:
            return None
        frame.f_trace_opcodes = sys.version_info < (3, 12)  # Else `while True: pass` has no line.
        if time.monotonic() > self._deadline:
            self.interrupted = True
            raise KeyboardInterrupt
        return self._watch_clock

    def check_leftovers(self) -> None:
        """The browser has its own limits on memory."""

    def close(self) -> None:
        self.service.shell.user_ns.clear()


@contextlib.contextmanager
def _restored(names: dict[str, Any], name: str) -> Iterator[None]:
    before = {name: names[name]} if name in names else {}
    try:
        yield
    finally:
        names.pop(name, None)
        names.update(before)


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("there is nobody to ask")
