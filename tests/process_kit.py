"""Processes that a test expects to end."""

import time

import psutil


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:  # It went between the two questions.
        return True


def assert_all_end(processes, seconds=20):
    """A zombie has ended too: in a container, nothing may be there to clear it away."""
    deadline = time.monotonic() + seconds
    while left := [process for process in processes if not has_ended(process)]:
        assert time.monotonic() < deadline, left
        time.sleep(0.02)
