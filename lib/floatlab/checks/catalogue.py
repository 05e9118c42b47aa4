"""Finding an exercise by name."""

import difflib
import importlib
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from floatlab.checks import assignments
from floatlab.checks.exercise import Task
from floatlab.errors import InputError


def all_tasks(mentioning: str = "") -> Iterator[tuple[str, Task]]:
    """Each exercise and question, with the name of its assignment.

    Files without the text `mentioning` are passed over, which is quicker than importing them.
    """
    for path in sorted(Path(assignments.__file__).parent.glob("[!_]*.py")):
        if mentioning in path.read_text(encoding="utf-8"):
            module = importlib.import_module(f"{assignments.__name__}.{path.stem}")
            yield from ((module.ASSIGNMENT, task) for task in module.TASKS)


@cache
def find(name: str) -> tuple[str, Task]:
    """The assignment and the task called `name`."""
    for assignment, task in chain(all_tasks(f'name="{name}"'), all_tasks()):
        if task.name == name:
            return assignment, task
    close = difflib.get_close_matches(name, [task.name for _, task in all_tasks()], 1)
    guess = f"; did you mean {close[0]!r}?" if close else ""
    raise InputError(f"there is no exercise called {name!r:.60}{guess}")
