"""One student's notebook as it runs. When a worker is lost, a new one replays the good cells."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from floatlab.sandbox import wire
from floatlab.sandbox.launcher import Launcher, NoIsolation
from floatlab.sandbox.limits import Isolation, Limits
from floatlab.sandbox.process import Ended, Process, Stopped, TimedOut


class OutOfTime(Exception):
    """The notebook as a whole has used up its time."""


class Session:
    def __init__(self, launcher: Launcher, files: Path | None, modules: Sequence[str]) -> None:
        self._start = partial(Process, launcher, files, modules)
        self.limits = launcher.limits
        self.process = self._start()
        self.good_cells: list[tuple[str, float]] = []
        self.cut_short: dict[str, Stopped] = {}  # By the source of each cell that did not finish.
        self._earlier_seconds = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.close()

    def run_cell(self, source: str, seconds: float) -> Any:
        """What the cell showed, as the worker tells it. Raises Stopped if it had to be dropped."""
        try:
            shown = self.attempt(lambda: self._run(source, seconds))
        except Stopped as stopped:
            self.cut_short[source] = stopped
            raise
        if self.process.interrupted:
            self.cut_short[source] = TimedOut(seconds)
            shown = [
                *_listed(shown)[:-1],
                ["error", f"Interrupted: {TimedOut(seconds)}", "TimedOut"],
            ]
        self.good_cells.append((source, seconds))
        return shown

    def _run(self, source: str, seconds: float) -> Any:
        self.process.allow(seconds, interrupt_first=True)
        _, shown = self.process.exchange(wire.encode(["run", source], str), {})
        self.process.check_leftovers()
        return shown

    def attempt(self, step: Callable[[], Any]) -> Any:
        """Do `step`. If it loses the worker, have a new one ready before passing that on."""
        self._check_deadline()
        try:
            return step()
        except Stopped as stopped:
            self.restart()
            if not isinstance(stopped, Ended):
                raise
        # The system may have ended the worker for reasons of its own, so a crash must repeat.
        try:
            return step()
        except Stopped:
            self.restart()
            raise

    def restart(self) -> None:
        while True:
            self._earlier_seconds += self.process.seconds + 0.1  # So that crashes run out too.
            self.process.close()
            self.process = self._start()
            replayed = 0
            try:
                for source, seconds in self.good_cells:
                    self._check_deadline()
                    self._run(source, seconds)
                    replayed += 1
                return
            except Stopped as stopped:
                self.cut_short[self.good_cells.pop(replayed)[0]] = stopped

    def _check_deadline(self) -> None:
        if self._earlier_seconds + self.process.seconds > self.limits.notebook_seconds:
            raise OutOfTime


def working_launcher(
    isolations: Sequence[Isolation], limits: Limits, hidden: Sequence[Path] = ()
) -> Launcher:
    """A launcher with the first of these isolations that this machine can give."""
    for isolation in isolations[:-1]:
        with contextlib.suppress(NoIsolation), contextlib.ExitStack() as on_failure:
            launcher = on_failure.enter_context(Launcher(isolation, limits, hidden))
            Process(launcher, None, []).close()
            on_failure.pop_all()
            return launcher
    return Launcher(isolations[-1], limits, hidden)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
