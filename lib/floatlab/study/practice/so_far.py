"""How far a learner has come, for a review that names no lessons."""

import contextlib
import re
from pathlib import Path

from floatlab.checks.practice.catalogue import LESSONS
from floatlab.study.files import own_course

# Lessons are handed out with no cell run, so a cell's number shows that the learner ran it.
_RUN_CELL = re.compile(rb'"execution_count":\s*\d')


def furthest_lesson() -> int:
    """The last lesson in the learner's folder that was run and saved, or else the first."""
    folder = own_course() / "notebooks"
    for number, (slug, _) in reversed(LESSONS.items()):
        if _was_run(folder / f"{number:02}_{slug}.ipynb"):
            return number
    return 1


def _was_run(notebook: Path) -> bool:
    with contextlib.suppress(OSError):
        return bool(_RUN_CELL.search(notebook.read_bytes()))
    return False
