"""Doing one job for each student on every core."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from typing import Any, TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

_job: Callable[[Any], Any]


def in_parallel(job: Callable[[Item], Done], items: Sequence[Item]) -> Generator[Done, None, None]:
    """Results as they come. The processes are forks, so they share what `job` has computed."""
    if sys.platform != "linux" or len(items) < 2:
        yield from map(job, items)
        return
    # More than the cores, so that the class moves on while a few endless loops run out their time.
    count = min(len(items), len(os.sched_getaffinity(0)) + 3, 24)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _begin, (job,))
    try:
        for future in as_completed([pool.submit(_do, item) for item in items]):
            yield future.result()
    except BrokenExecutor:
        raise OSError("a grading process was killed; run the command again to finish") from None
    except BaseException:
        for process in pool._processes.values():
            process.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(job: Callable[[Any], Any]) -> None:
    global _job
    _job = job
    gc.freeze()  # Collecting would write to every object of the parent's, and so copy its memory.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(item: Any) -> Any:
    return _job(item)
