"""Stopping an endless loop in the learner's own process. In grading, the sandbox does that."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any, NoReturn

from floatlab.checks.calls import TimeIsUp


def time_limit(seconds: float, own_globals: object) -> contextlib.AbstractContextManager[None]:
    """Raise `TimeIsUp` in the block once it has computed for `seconds`.

    Waiting for a busy machine does not count. `own_globals` are those of the learner's code.
    """
    in_a_browser = sys.platform == "emscripten"
    in_main_thread = threading.current_thread() is threading.main_thread()
    if hasattr(signal, "setitimer") and in_main_thread and not in_a_browser:
        return _by_signal(seconds)
    return _by_tracing(seconds, own_globals)


@contextlib.contextmanager
def _by_signal(seconds: float) -> Iterator[None]:
    """The system keeps the time, so the answer runs at full speed."""

    def stop(*_: object) -> NoReturn:
        raise TimeIsUp(seconds)

    handler = signal.signal(signal.SIGPROF, stop)
    timer = signal.setitimer(signal.ITIMER_PROF, seconds, 0.1)  # again, if `except:` swallows it
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, *timer)
        signal.signal(signal.SIGPROF, handler or signal.SIG_DFL)


@contextlib.contextmanager
def _by_tracing(seconds: float, own_globals: object) -> Iterator[None]:
    """A browser and Windows have no such timer, so Python calls us at the learner's every line."""
    clock = time.monotonic if sys.platform == "emscripten" else time.process_time
    deadline, steps = clock() + seconds, 0

    def watch(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal steps
        if frame.f_globals is not own_globals:
            return None
        frame.f_trace_opcodes = sys.version_info < (3, 12)  # Else `while True: pass` has no line.
        steps += 1
        if steps % 256 == 0 and clock() > deadline:  # The clock costs more than a step does.
            raise TimeIsUp(seconds)
        return watch

    tracer = sys.gettrace()
    sys.settrace(tracer or watch)  # A debugger that is already tracing stays in charge.
    try:
        yield
    finally:
        sys.settrace(tracer)
