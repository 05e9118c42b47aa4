"""Keeping a worker's changes inside its own folder, on any system.

A learner's scratch cell may delete a file or run a program, and asking for progress must not do
it again. Python announces such steps to an audit hook, which refuses them. That stops accidents.
Only the confinement in confine.py stops someone who sets out to get round it.
"""

import errno
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

STARTS_A_PROGRAM = {
    *("os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.startfile"),
    *("os.system", "subprocess.Popen", "_winapi.CreateProcess"),
}
# For each event, which of its arguments are paths that it changes.
CHANGES = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.truncate"), (0,)),
    **dict.fromkeys(("os.chmod", "os.chown", "os.utime", "shutil.rmtree", "sqlite3.connect"), (0,)),
    **dict.fromkeys(("os.rename", "os.link"), (0, 1)),
    **dict.fromkeys(("os.symlink", "shutil.copyfile", "_winapi.CopyFile2"), (1,)),
}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC | os.O_CREAT


_allowed: Path | None = None


def guard_against_accidents(scratch: Path | None) -> None:
    """From now on, allow changes only inside `scratch`. None lifts the guard."""
    global _allowed
    _add_hook()
    _allowed = scratch and scratch.resolve()


@cache  # A hook can never be taken away, so there is only one.
def _add_hook() -> None:
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if _allowed is None:
        return
    if event in STARTS_A_PROGRAM:
        raise PermissionError(errno.EPERM, "Operation not permitted")
    is_writing = event == "open" and arguments[2] & WRITING
    for path in (arguments[index] for index in ((0,) if is_writing else CHANGES.get(event, ()))):
        is_harmless = isinstance(path, int) or path == os.devnull  # An int is a file that is open.
        if not is_harmless and not Path(os.fsdecode(path)).resolve().is_relative_to(_allowed):
            raise PermissionError(errno.EACCES, "Permission denied", path)
