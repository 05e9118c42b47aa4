"""One student's notebook as it runs. When a worker is lost, a new one replays the good cells."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from floatlab.sandbox import wire
from floatlab.sandbox.interface import Worker, Workers
from floatlab.sandbox.stops import Ended, Stopped, TimedOut


class OutOfTime(Exception):
    """The notebook as a whole has used up its time."""


class Session:
    def __init__(self, workers: Workers, files: Path | None, modules: Sequence[str]) -> None:
        self._start = partial(workers.start, files, modules)
        self._workers, self.limits = workers, workers.limits
        self.worker = self._start()
        self.good_cells: list[tuple[str, float]] = []
        self.cut_short: dict[str, Stopped] = {}  # By the source of each cell that did not finish.
        self.remembered: dict[Any, Any] = {}  # What one test leaves for the next, to save time.
        self._earlier_seconds = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.worker.close()

    def run_cell(self, source: str, seconds: float) -> Any:
        """What the cell showed, as the worker tells it. Raises Stopped if it had to be dropped."""
        try:
            shown = self.attempt(lambda: self._run(source, seconds))
        except Stopped as stopped:
            self.cut_short[source] = stopped
            raise
        if self.worker.interrupted:
            self.cut_short[source] = TimedOut(seconds)
            shown = [
                *_listed(shown)[:-1],
                ["error", f"Interrupted: {TimedOut(seconds)}", "TimedOut"],
            ]
        self.good_cells.append((source, seconds))
        return shown

    def _run(self, source: str, seconds: float) -> Any:
        self.worker.allow(seconds, interrupt_first=True)
        _, shown = self.worker.exchange(wire.encode(["run", source], str), {})
        self.worker.check_leftovers()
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

    @contextlib.contextmanager
    def empty_worker(self) -> Iterator[Worker]:
        """A second worker, with none of the notebook's names or files, and a cell's time."""
        with contextlib.closing(self._workers.start(None, [], without_sample=True)) as worker:
            worker.allow(self.limits.cell_seconds)
            try:
                yield worker
            finally:
                self._earlier_seconds += worker.seconds

    def restart(self) -> None:
        while True:
            self._earlier_seconds += self.worker.seconds + 0.1  # So that crashes run out too.
            self.worker.close()
            self.worker = self._start()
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
        if self._earlier_seconds + self.worker.seconds > self.limits.notebook_seconds:
            raise OutOfTime


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
