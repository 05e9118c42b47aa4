"""Where a learner's answers are saved, though they may have renamed or moved a notebook."""

import re
from collections.abc import Callable
from pathlib import Path

from floatlab.errors import InputError
from floatlab.grading.notebook import read_cells


def saved_notebooks(course: Path, is_installed: Callable[[str], object]) -> dict[str, list[Path]]:
    """For each assignment, the notebooks that may hold its answers."""
    exercises = course / "exercises"
    folders = sorted(path for path in exercises.glob("[!.]*") if path.is_dir())
    saved = {folder.name: _notebooks_in(folder) for folder in folders if is_installed(folder.name)}
    for folder in [exercises, *(folder for folder in folders if folder.name not in saved)]:
        for path in _notebooks_in(folder):
            name = re.split(r"[ .(]|-Copy", path.name)[0]  # as in "01_bit_layout (2).ipynb"
            if name and is_installed(name):
                saved.setdefault(name, []).append(path)
            elif folder != exercises and (path.stem == folder.name or _has_tests(path)):
                saved.setdefault(folder.name, []).append(path)  # a class's own assignment
    if not saved:
        fault = "no assignments in its" if exercises.is_dir() else "no"
        raise InputError(f"{course} has {fault} exercises folder; `floatlab start` makes one")
    return dict(sorted(saved.items()))


def _notebooks_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_file() and _is_notebook(path))


def _is_notebook(path: Path) -> bool:
    """A browser may add .json or .txt to a download, and a new name may have no suffix."""
    if path.suffix.lower() == ".ipynb":
        return True
    with path.open("rb") as file:
        return bool(re.match(rb'\s*\{\s*"cells"', file.read(64)))


def _has_tests(path: Path) -> bool:
    try:
        return any(cell.nbgrader.get("grade") for cell in read_cells(path.read_bytes()))
    except InputError:
        return False
