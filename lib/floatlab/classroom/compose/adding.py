"""Putting a composed assignment into the course, whole or not at all."""

import contextlib
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import tomlkit

from floatlab.classroom.compose.choosing import Chosen, choose_pieces
from floatlab.classroom.compose.notebook import composed_notebook
from floatlab.classroom.compose.pieces import Source, read_sources
from floatlab.classroom.course import SETTINGS, Course, read_settings
from floatlab.classroom.deadlines import EVERY_ASSIGNMENT
from floatlab.classroom.release import lessons_of
from floatlab.classroom.students_version import prepare, solution_check
from floatlab.errors import InputError
from floatlab.storage import folder_digest, write_whole

RESERVED = (EVERY_ASSIGNMENT, "totals")  # In floatlab.toml, and in grades/.
MOST_DATA_MB = 16  # The largest file that a worker's folder may hold.


def compose(
    course: Course, name: str, typed: Sequence[str], data: Sequence[Path], replace: bool
) -> list[Chosen]:
    """With `replace`, one of that name is made again, and the old one is kept in backups/."""
    with course.locked():
        sources = read_sources(course)
        _check_name(course, name, sources, replace)
        chosen = choose_pieces(sources, typed)
        notebook = composed_notebook(name, chosen, {path.stem for path in lessons_of(course)})
        beside, handed_out = _files(course, chosen, data)
        with _undone_on_failure(course, name) as folder:
            write_whole(folder / f"{name}.ipynb", notebook)
            for place, path in beside.items():
                write_whole(folder / place, path.read_bytes())
            _name_files(course, name, handed_out)
            with solution_check(course) as check:
                prepare(course, name, check)
    return chosen


def _check_name(course: Course, name: str, sources: Sequence[Source], replace: bool) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name) or name.lower() in RESERVED:
        raise InputError(f"{name!r:.70} cannot be a name; try one like hw1 or week_3")
    if any(name in (piece.label, *piece.answers) for each in sources for piece in each.pieces):
        raise InputError(f"{name} is an exercise; the new assignment's name comes first")
    lessons_own = [source.name for source in sources]
    if replace and name in course.assignments and name not in lessons_own:
        return
    if name in course.assignments and name not in lessons_own:
        raise InputError(f"there is already a {name}; choose another name, or add --replace")
    # Whatever the instructor types for an assignment now must go on meaning that one.
    for other in sorted({*course.assignments, *lessons_own}):
        whole_or_number = {name.lower().zfill(2), *re.findall(r"^(\d\d+)_", name)}
        if whole_or_number & {other.lower(), *other.lower().split("_", 1)}:
            raise InputError(f"{name} could be taken for {other}; choose another name")


def _files(
    course: Course, chosen: Sequence[Chosen], data: Sequence[Path]
) -> tuple[dict[str, Path], list[str]]:
    """The files to put beside the notebook, by their names there, and those that students get."""
    beside: dict[str, Path] = {}
    handed_out = []
    for source in dict.fromkeys(each.piece.source for each in chosen):
        beside |= _inside(source.folder, source.folder)
        handed_out += course.files.get(source.name, [])
    for path in data:
        if not path.exists():
            raise InputError(f"there is no file or folder called {path}")
        if course.root.is_relative_to(path.resolve()):
            raise InputError(f"{path} holds the whole course; name only the data")
        for notebook in [path] if path.suffix == ".ipynb" else path.glob("**/*.ipynb"):
            raise InputError(f"{notebook} is a notebook, and an assignment has only one")
        beside |= _inside(path.resolve(), path.resolve().parent)
        handed_out.append(path.resolve().name)
    for path in beside.values():
        if path.stat().st_size > MOST_DATA_MB * 1e6:
            raise InputError(f"{path} is larger than the limit of {MOST_DATA_MB} MB")
    return beside, handed_out


def _inside(path: Path, top: Path) -> dict[str, Path]:
    files = {each.relative_to(top): each for each in [path, *path.rglob("*")] if each.is_file()}
    return {
        place.as_posix(): file
        for place, file in files.items()
        if file.suffix != ".ipynb" and not any(part.startswith(".") for part in place.parts)
    }


def _name_files(course: Course, name: str, files: list[str]) -> None:
    if files:
        settings = read_settings(course.root)
        settings.setdefault("files", {})[name] = sorted({*course.files.get(name, []), *files})
        write_whole(course.root / SETTINGS, tomlkit.dumps(settings))


@contextlib.contextmanager
def _undone_on_failure(course: Course, name: str) -> Iterator[Path]:
    folder, settings = course.source / name, (course.root / SETTINGS).read_bytes()
    backup = course.root / "backups" / f"{name}-{folder_digest(folder)[:8]}"
    if is_replaced := folder.exists():
        shutil.copytree(folder, backup, dirs_exist_ok=True)
    try:
        yield folder
    except BaseException:
        write_whole(course.root / SETTINGS, settings)
        shutil.rmtree(folder, ignore_errors=True)
        if is_replaced:
            shutil.copytree(backup, folder)
        raise
