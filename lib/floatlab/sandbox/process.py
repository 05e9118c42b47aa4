"""The judge's end of one worker: it sends requests, and watches time, memory and disk."""

import contextlib
import math
import os
import shutil
import signal
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from floatlab.sandbox import wire
from floatlab.sandbox.limits import MB, MESSAGE_BYTES, SCRATCH_FILES, THREADS, Limits
from floatlab.sandbox.stops import Ended, NoIsolation, Stopped, TimedOut

TICK = 0.05
GRACE = 0.3  # For a cell to wind up after it is interrupted.


class Process:
    def __init__(self, limits: Limits, scratch: Path, start: Callable[[], socket.socket]) -> None:
        self.limits, self.scratch = limits, scratch
        self._given_files, self._given_bytes = _measure(self.scratch, math.inf)
        self.channel = start()
        self.seconds = 0.0
        self.interrupted = False
        self._allowed = self._interrupt_at = self._stop_at = math.inf
        self._next_check = math.inf
        try:
            status, hello = wire.decode(self._receive(), {})
        except Stopped:
            raise OSError("a process for students' code could not be started") from None
        if status != "ok":
            raise NoIsolation(hello[1].replace("\n", " "))
        self._process = psutil.Process(hello)
        self._cpu = sum(self._process.cpu_times()[:2])
        self._start_memory = self._process.memory_info().vms
        self.channel.settimeout(TICK)
        self._next_check = time.monotonic() + TICK

    def allow(self, seconds: float, interrupt_first: bool = False) -> None:
        """Set the time for the requests that follow. An interrupt keeps what a cell defined."""
        self._allowed, self.interrupted = seconds, False
        gently = interrupt_first and os.name == "posix"
        self._interrupt_at = self.seconds + seconds if gently else math.inf
        self._stop_at = self.seconds + seconds + GRACE * gently

    def exchange(self, request: bytes, builders: wire.Builders) -> tuple[str, Any]:
        unsent = memoryview(request)
        while unsent:
            unsent = unsent[self._transfer(self.channel.send, unsent) :]
        body = self._receive()
        try:
            status, reply = wire.decode(body, builders)
        except Exception as error:  # Whatever the bytes are, the fault is the sender's.
            raise Stopped(f"the result could not be read: {str(error)[:200]}") from None
        return status, reply

    def _receive(self) -> bytearray:
        (size,) = wire.HEADER.unpack(self._read(wire.HEADER.size))
        if size > MESSAGE_BYTES:
            raise Stopped(f"the result is larger than the limit of {MESSAGE_BYTES // MB} MB")
        return self._read(size)

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        unread = memoryview(data)
        while unread:
            unread = unread[self._transfer(self.channel.recv_into, unread) :]
        return data

    def _transfer(self, transfer: Any, view: memoryview) -> int:
        """Send or receive some bytes, and check the worker's limits while we wait."""
        waited = False
        while True:
            if time.monotonic() >= self._next_check:
                self._check_limits(waited)
            try:
                count: int = transfer(view)
            except TimeoutError:
                waited = True
                continue
            except ConnectionError:
                count = 0
            if not count:
                raise Ended
            return count

    def _check_limits(self, waited: bool) -> None:
        """Charge the time spent computing or asleep, but not that spent queueing for a core."""
        self._next_check = time.monotonic() + TICK
        try:
            with self._process.oneshot():
                cpu, threads = sum(self._process.cpu_times()[:2]), self._process.num_threads()
                asleep = waited and self._is_asleep(threads)
            self.seconds += max(cpu - self._cpu, TICK * asleep)
            self._cpu = cpu
            if self.seconds > self._interrupt_at and not self.interrupted:
                self.interrupted = True
                self._stop_at = self.seconds + GRACE
                self._process.send_signal(signal.SIGINT)
        except psutil.NoSuchProcess:
            raise Ended from None
        if self.seconds > self._stop_at:
            raise TimedOut(self._allowed)
        if threads > THREADS:
            raise Stopped(f"it started more than {THREADS} threads")
        self._check_disk()

    def _is_asleep(self, threads: int) -> bool:
        """Waiting for a thread of its own is not sleep: that thread may be queueing for a core."""
        statuses = [self._process.status()]
        if psutil.LINUX and threads > 1:  # On Linux a thread's id works as a process's does.
            with contextlib.suppress(psutil.NoSuchProcess):
                statuses += [psutil.Process(each.id).status() for each in self._process.threads()]
        return not {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP} & set(statuses)

    def check_leftovers(self) -> None:
        """Stop a worker that would leave too little memory or disk for the cells to come."""
        self._check_disk()
        try:
            grown = self._process.memory_info().vms - self._start_memory
        except psutil.NoSuchProcess:
            raise Ended from None
        if psutil.LINUX and grown > self.limits.memory_mb * MB / 2:
            raise Stopped(f"it held on to more than {self.limits.memory_mb / 2:g} MB of memory")

    def _check_disk(self) -> None:
        files, size = _measure(self.scratch, self._given_files + SCRATCH_FILES)
        if files > self._given_files + SCRATCH_FILES:
            raise Stopped(f"it made more than {SCRATCH_FILES} files, or a folder that is closed")
        if size > self._given_bytes + self.limits.disk_mb * MB:
            raise Stopped(f"it wrote more than {self.limits.disk_mb:g} MB to disk")

    def close(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self._process.kill()
        self.channel.close()
        with contextlib.suppress(RecursionError):  # What is left goes when the launcher closes.
            shutil.rmtree(self.scratch, ignore_errors=True)


def _measure(folder: Path, most: float) -> tuple[float, int]:
    """The number of entries, counted only as far as `most`, and their bytes."""
    files = size = 0
    waiting = [str(folder)]
    while waiting and files <= most:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    files += 1
                    size += entry.stat(follow_symlinks=False).st_size
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):  # Removed as we looked.
            continue
        except OSError:  # It could hide anything.
            return math.inf, size
    return files, size
