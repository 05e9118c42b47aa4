"""What every benchmark shares: how a thing is timed, and the row that reports it."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

COMMAND = "from floatlab.cli import main\nassert main() == 0"
# The process reports its own peak memory, which polling from outside could miss.
PEAK = '\nprint(open("/proc/self/status").read())'


@dataclass(frozen=True)
class Row:
    """One measurement, in seconds. With a peer, `target` is a ratio; without, it is a budget."""

    what: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None


def best_times(*jobs: Callable[[], object], rounds: int = 7, calls: int = 1) -> list[float]:
    """The best time for one call of each job. They take turns, so noise falls on all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            for _ in range(calls):
                job()
            best[index] = min(best[index], (time.perf_counter() - start) / calls)
    return best


def timed_python(folder: Path, program: str, *arguments: str) -> tuple[float, float]:
    """Seconds on the clock, and the main process's peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-c", program + PEAK, *arguments]
    printed = subprocess.check_output(command, cwd=folder, text=True)
    seconds = time.perf_counter() - start
    return seconds, int(re.findall(r"VmHWM:\s*(\d+)", printed)[0]) * 1024 / 1e6
