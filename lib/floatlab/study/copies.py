"""The course's notebooks as a learner gets them."""

import json
import re
from pathlib import Path

from floatlab.storage import as_jupyter_saves

FOLDERS = ("notebooks", "exercises", "solutions")
SOLUTION_OPENING = """\
# Worked solution {title}

These are the answers to [the exercises](../../exercises/{name}/{name}.ipynb). Read the one that you
need, close this tab, and write it again from memory. Nothing here counts towards your progress."""


def learners_files(source: Path) -> dict[str, bytes]:
    """Each notebook under `source`, and the exercises' data files, by their paths from there."""
    files = {}
    for path in sorted(path for name in FOLDERS for path in (source / name).rglob("*")):
        place = path.relative_to(source)
        is_wanted = path.suffix == ".ipynb" or place.parts[0] == "exercises"
        is_hidden = any(part.startswith((".", "__pycache__")) for part in place.parts)
        if is_wanted and not is_hidden and path.is_file():
            content, is_solution = path.read_bytes(), place.parts[0] == "solutions"
            files[place.as_posix()] = _retitled(content, path.stem) if is_solution else content
    return files


def _retitled(solution: bytes, name: str) -> bytes:
    """The source opens as the exercises do, because nbgrader makes those from it."""
    notebook = json.loads(solution)
    opening = notebook["cells"][0]
    if title := re.match(r"# Exercises (.*)", "".join(opening["source"])):
        text = SOLUTION_OPENING.format(title=title[1], name=name)
        opening["source"] = text.splitlines(keepends=True)
    return as_jupyter_saves(notebook).encode()
