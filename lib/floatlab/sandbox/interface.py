"""What grading needs of a worker, whether that is a process or, in a browser, is not."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from floatlab.sandbox.limits import Limits
from floatlab.sandbox.wire import Builders


class Worker(Protocol):
    seconds: float  # Charged to it so far.
    interrupted: bool  # The last request ran out of time, but what it had defined is kept.

    def allow(self, seconds: float, interrupt_first: bool = False) -> None: ...
    def exchange(self, request: bytes, builders: Builders) -> tuple[str, Any]: ...
    def check_leftovers(self) -> None: ...
    def close(self) -> None: ...


class Workers(Protocol):
    """Starts workers, each in a new folder inside `folder` that holds a copy of `files`.

    Where workers are confined, one that is `without_sample` cannot read floatlab's own data.
    """

    limits: Limits
    folder: Path

    def start(
        self, files: Path | None, modules: Sequence[str], without_sample: bool = False
    ) -> Worker: ...


def new_scratch(parent: Path, files: Path | None) -> Path:
    scratch = Path(tempfile.mkdtemp(dir=parent))
    if files:
        unwanted = shutil.ignore_patterns("*.ipynb", ".*")
        shutil.copytree(files, scratch, ignore=unwanted, dirs_exist_ok=True)
    return scratch
