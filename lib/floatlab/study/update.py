"""Bringing a learner's folder up to date with the installed course, and losing nothing.

The folder remembers what was handed out, and so can tell the learner's changes from ours. Each
file is replaced in one step, after its old version is kept, so a killed update is simply run again.
"""

import json
from dataclasses import dataclass, field
from datetime import date
from importlib import resources
from pathlib import Path
from typing import Any

import filelock

from floatlab.errors import InputError
from floatlab.grading.notebook import fingerprint, read_cells, term_of
from floatlab.storage import digest, write_whole
from floatlab.study.copies import learners_files
from floatlab.study.merge import has_outdated_cell, merge

MEMORY = ".floatlab/handed_out.json"
EARLIER = "earlier-versions"
PUBLIC_TERM = "self-study"


@dataclass
class Update:
    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)  # The learner had changed nothing in these.
    remarks: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        lines = [f"Files added: {len(self.added)}."] if self.added else []
        if self.replaced:
            listed = ": " + ", ".join(self.replaced) if len(self.replaced) <= 3 else ""
            lines.append(f"Files updated that you had not changed: {len(self.replaced)}{listed}.")
        return lines + self.remarks or ["It is up to date, and just as you left it."]


def update_course(source: Path, target: Path) -> Update:
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file; name a folder for the course")
    update = Update()
    if target.resolve() == source.resolve():  # These are the originals.
        return update
    (target / MEMORY).parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock((target / MEMORY).with_suffix(".lock")):
        files, memory = learners_files(source), _read_memory(target)
        class_term = _class_term(target) if _term_of_course(files) == PUBLIC_TERM else None
        if class_term:
            update.remarks.append(
                f"This is your class's copy ({class_term}), and the public course is installed, so "
                "it was left as it is. For corrections, install your class's latest zip."
            )
            return update
        for name, content in files.items():
            if _update_file(target, name, content, memory.get(name, {}), update):
                memory[name] = _remembered(name, content, memory.get(name, {}))
        write_whole(target / MEMORY, json.dumps(memory))
    return update


def first_release() -> dict[str, Any]:
    """What release 0.1.0 handed out, as a folder would have remembered it."""
    file = resources.files(__package__).joinpath("handed_out_by_0.1.0.json")
    return dict(json.loads(file.read_bytes()))


def _read_memory(target: Path) -> dict[str, Any]:
    """Without it, whatever differs is taken for the learner's own, so nothing can be lost."""
    try:
        kept = dict(json.loads((target / MEMORY).read_bytes()))
        return {name: {**entry, "cells": dict(entry["cells"])} for name, entry in kept.items()}
    except (FileNotFoundError, ValueError, TypeError, KeyError, RecursionError):
        return first_release()


def _remembered(name: str, content: bytes, before: dict[str, Any]) -> dict[str, Any]:
    history = dict(before.get("cells", {}))
    for cell in read_cells(content) if name.endswith(".ipynb") else ():
        earlier = [each for each in history.get(cell.id, []) if each != fingerprint(cell)]
        history[cell.id] = [*earlier, fingerprint(cell)]
    return {"file": digest(content)[:16], "cells": history}


def _term(content: bytes) -> str | None:
    try:
        return term_of(read_cells(content))
    except InputError:
        return None


def _term_of_course(files: dict[str, bytes]) -> str | None:
    terms = (_term(files[name]) for name in files if name.startswith("exercises/"))
    return next(filter(None, terms), None)


def _class_term(target: Path) -> str | None:
    notebooks = sorted(filter(Path.is_file, target.glob("exercises/*/*.ipynb")))
    terms = (_term(path.read_bytes()) for path in notebooks)
    return next((term for term in terms if term not in (None, PUBLIC_TERM)), None)


def _update_file(
    target: Path, name: str, new: bytes, memory: dict[str, Any], update: Update
) -> bool:
    """Whether the learner now has this version."""
    path = target / name
    if not path.exists() and not path.is_symlink():
        write_whole(path, new)
        update.added.append(name)
        return True
    mine, history = path.read_bytes() if path.is_file() else b"", memory.get("cells", {})
    is_corrected = digest(new)[:16] != memory.get("file")
    if mine == new:
        return True
    if digest(mine)[:16] == memory.get("file"):
        write_whole(path.resolve(), new)
        update.replaced.append(name)
        return True
    if not name.endswith(".ipynb"):  # A data file, which cannot be merged.
        if is_corrected:
            kept = _replace_keeping(target, name, mine, new)
            update.remarks.append(f"Updated {name}. The one that you had changed is {kept}.")
        return True
    try:
        is_outdated = has_outdated_cell(mine, history) or _term(mine) == PUBLIC_TERM != _term(new)
        if not is_corrected and not is_outdated:
            return True
        merged, carried = merge(mine, new, history)
        if json.loads(merged)["cells"] == json.loads(mine)["cells"]:
            return True
    except (InputError, RecursionError) as error:
        cause = error if isinstance(error, InputError) else "its JSON is nested too deeply"
        update.remarks.append(f"{name} was left alone: {cause}. Move it away to get a new one.")
        return False
    kept = _replace_keeping(target, name, mine, merged)
    update.remarks.append(
        f"Updated {name}, keeping your work ({carried} of its cells). The old file is {kept}."
    )
    if _term(mine) not in (None, _term(new)):
        update.remarks.append(
            f"  Its personal questions are now those of {_term(new)}: work them again."
        )
    return True


def _replace_keeping(target: Path, name: str, old: bytes, new: bytes) -> Path:
    """Gives the place where the old version is kept."""
    kept = Path(EARLIER, str(date.today()), name)
    kept = kept.with_stem(f"{kept.stem}.{digest(old)[:6]}")
    write_whole(target / kept, old)
    write_whole((target / name).resolve(), new)
    return kept
