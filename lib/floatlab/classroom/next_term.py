"""`floatlab init --from`: what a new course takes from last term's, which is left as it is."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import tomlkit

from floatlab.classroom.course import (
    FORMAT_VERSION,
    NBGRADER_SETTINGS,
    SETTINGS,
    Course,
    read_settings,
)
from floatlab.classroom.new_course import DATES_AND_FILES, copy_notebooks, with_term_settings
from floatlab.classroom.release import LESSON
from floatlab.classroom.upgrade import upgrade_files
from floatlab.errors import InputError
from floatlab.storage import digest, write_whole
from floatlab.study.files import course_source
from floatlab.study.update import first_release

STEPS = ("source", "release", "submitted", "autograded", "feedback")


def carry_over(last: Course, root: Path, term: str, sources: Mapping[str, Path]) -> None:
    """Only what is listed here is copied, so nothing of a student's can be."""
    if term == last.term:
        raise InputError(f"last term's label was {term!r} too, which would repeat its questions")
    _carry_lessons(last, root / "notebooks")
    for path in _settings_files(last):
        write_whole(root / path.relative_to(last.root), path.read_bytes())
    write_whole(root / SETTINGS, _settings(last, term, {}))
    new = Course.read(root)
    for place in [new.gradebook_path, *map(new.folder, STEPS)]:
        if not place.resolve().is_relative_to(root):
            raise InputError(f"{NBGRADER_SETTINGS} names {place}, which both terms would then use")
    for name, source in sources.items():
        copy_notebooks(source, new.source / name)
    files = {name: named for name, named in last.files.items() if name in sources}
    write_whole(root / SETTINGS, _settings(last, term, files))
    if last.version != FORMAT_VERSION:
        with tempfile.TemporaryDirectory() as backup:  # Last term's course is the backup.
            upgrade_files(new, Path(backup))


def _carry_lessons(last: Course, folder: Path) -> None:
    """Edited lessons stay as they are. Those of an earlier release become today's, with any new."""
    installed, as_released = course_source() / "notebooks", first_release()
    began_as_version_1 = last.version == 1 or (last.root / "backups" / "version-1").exists()
    own = last.root / "notebooks"
    copy_notebooks(own if own.is_dir() else installed, folder)
    for today in (path for path in installed.iterdir() if LESSON.fullmatch(path.name)):
        path, released = folder / today.name, as_released.get(f"notebooks/{today.name}")
        if path.exists():
            is_wanted = released and released["file"] == digest(path.read_bytes())[:16]
        else:  # The instructor may have removed it, unless it is newer than their course.
            is_wanted = not released and began_as_version_1
        if is_wanted:
            shutil.copyfile(today, path)


def _settings_files(last: Course) -> list[Path]:
    """nbgrader's settings, and the files that they may need."""
    around = last.config.IncludeHeaderFooter
    named = [last.root / around[key] for key in ("header", "footer") if key in around]
    paths = [*last.root.glob("*.py"), *last.root.glob("autotests.yml"), *named]
    return [path for path in paths if path.is_file() and path.resolve().is_relative_to(last.root)]


def _settings(last: Course, term: str, files: Mapping[str, list[str]]) -> str:
    """Last term's, without its dates and students. Comments beside those may name them too."""
    settings = read_settings(last.root)
    settings["term"] = term
    for name in ("due", "extensions", "files"):
        settings.pop(name, None)
    text = tomlkit.dumps(settings).rstrip()
    # What is left of the comment above [due] would stand twice.
    text = text.removesuffix(DATES_AND_FILES.partition("\n")[0]).rstrip()
    settings = tomlkit.parse(with_term_settings(text))
    settings["files"].update(files)
    return tomlkit.dumps(settings)
