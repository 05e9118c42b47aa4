"""nbgrader's submitted/ and autograded/ folders, which Formgrader and the exchange work on.

Both can be made again from the attempts. submitted/ is also a way in, for `nbgrader collect`.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from floatlab.classroom.attempts import Attempt, arrival, by_student, counted
from floatlab.classroom.course import Course
from floatlab.classroom.download import read_attempt
from floatlab.classroom.pages.markdown import student_html
from floatlab.classroom.sites.site import Upload
from floatlab.errors import InputError
from floatlab.grading.assignment import Assignment
from floatlab.grading.choice import Candidate
from floatlab.grading.files import File, folder_files
from floatlab.storage import digest, write_whole

if TYPE_CHECKING:
    from floatlab.classroom.outcome import Outcome

TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"
# The exchange finds the submission that a feedback page belongs to by these two files.
RECEIPTS = (TIMESTAMP, SECRET)
# Jupyter saves a notebook with its keys sorted and indented, so it never starts like ours.
AS_GRADED = b'{"nbformat": 4'


def read_submitted(
    course: Course, assignment: Assignment, known: Sequence[Attempt]
) -> Iterator[tuple[Attempt, Candidate]]:
    """What `nbgrader collect`, or the instructor, has put in submitted/ since the last run."""
    students = by_student(known)
    for label, student, folder in _submitted(course, assignment, known):
        theirs, files, time = students.get(student, []), _work_in(folder), read_timestamp(folder)
        if not (folder / SECRET).exists() and theirs:
            time = None  # It is not the exchange's, so it goes with the file that was replaced.
        has_new_time = time and all(time > each.submitted for each in theirs if each.submitted)
        kept = {a.digest for a in theirs if course.attempt_path(assignment.name, a).exists()}
        if files and (has_new_time or _only_digest(files) not in kept):
            uploads = [Upload(f, student, "", f.path, "nbgrader", submitted=time) for f in files]
            attempt, chosen = read_attempt(uploads, assignment.inspect, "submitted/")
            if has_new_time or attempt.digest not in kept:
                yield replace(attempt, label=label), chosen


def with_corrected_times(
    course: Course, assignment: Assignment, known: Sequence[Attempt]
) -> list[Attempt]:
    """A timestamp.txt that the instructor has written says when the counted attempt came."""
    corrected = {}
    for student, theirs in by_student(known).items():
        folder = course.folder("submitted") / student / assignment.name
        attempt, time = counted(theirs), read_timestamp(folder)
        is_edited = attempt and time and time != arrival(attempt, theirs)[0]
        if attempt and is_edited and not (folder / SECRET).exists() and _holds(folder, attempt):
            corrected[student, attempt.digest] = time
    return [
        replace(
            each, corrected_time=corrected.get((each.student, each.digest), each.corrected_time)
        )
        for each in known
    ]


def _holds(folder: Path, attempt: Attempt) -> bool:
    return any(_only_digest([file]) == attempt.digest for file in _work_in(folder))


def show_counted(course: Course, assignment: Assignment, attempts: Sequence[Attempt]) -> None:
    """Make submitted/ hold each student's counted attempt, and clear away anyone who has gone."""
    students = by_student(attempts)
    for label, student, folder in _submitted(course, assignment, attempts):
        theirs = students.get(student, [])
        if label != student or (not counted(theirs) and any(each.withdrawn for each in theirs)):
            _set_aside(course, assignment, student, folder)
            for step in ("feedback", "autograded", "submitted"):
                shutil.rmtree(course.folder(step) / label / assignment.name, ignore_errors=True)
    for student, theirs in students.items():
        if attempt := counted(theirs):
            folder = course.folder("submitted") / student / assignment.name
            if not _holds(folder, attempt):
                _write_timestamp(folder, None)  # First, so that it is never beside the wrong file.
                _set_aside(course, assignment, student, folder)
                content = course.attempt_path(assignment.name, attempt).read_bytes()
                write_whole(folder / f"{assignment.notebook}.ipynb", content)
            _write_timestamp(folder, arrival(attempt, theirs)[0])


def _submitted(
    course: Course, assignment: Assignment, attempts: Sequence[Attempt]
) -> Iterator[tuple[str, str, Path]]:
    """Each folder's name, the student that it now stands for, and the folder."""
    owners = {a.label: a.student for a in attempts} | {a.student: a.student for a in attempts}
    for home in sorted(course.folder("submitted").glob("[!.]*")):
        if (home / assignment.name).is_dir():
            yield home.name, owners.get(home.name, home.name), home / assignment.name


def _work_in(folder: Path) -> list[File]:
    files = folder_files(folder) if folder.is_dir() else ()
    return [file for file in files if not file.is_folder and file.path not in RECEIPTS]


def _only_digest(files: list[File]) -> str:
    try:
        return digest(files[0].read()) if len(files) == 1 else ""
    except InputError:
        return ""


def _set_aside(course: Course, assignment: Assignment, student: str, folder: Path) -> None:
    """Move the notebooks out of a folder. One that was never chosen is not an attempt yet."""
    for file in _work_in(folder):
        if file.path.lower().endswith(".ipynb") and (known_as := _only_digest([file])):
            kept = course.attempt_path(assignment.name, Attempt(student, known_as, ""))
            if not kept.exists() and not kept.with_suffix(".unreadable").exists():
                write_whole(kept, file.read())
            (folder / file.path).unlink(missing_ok=True)


def read_timestamp(folder: Path) -> datetime | None:
    """In UTC, with no zone, as nbgrader keeps it."""
    path = folder / TIMESTAMP
    if not path.exists() or not (text := path.read_text("utf-8-sig", "replace").strip()):
        return None
    try:
        return datetime.fromisoformat(text.removesuffix(" UTC") + "+00:00").replace(tzinfo=None)
    except ValueError:
        from nbgrader.utils import parse_utc  # For one in another zone, or another spelling.

        try:
            return parse_utc(text)  # type: ignore[no-any-return]
        except (ValueError, OverflowError):
            raise InputError(f"{path} should hold a time like 2030-01-31 17:00:00 UTC") from None


def _write_timestamp(folder: Path, time: datetime | None) -> None:
    if time is None:
        (folder / TIMESTAMP).unlink(missing_ok=True)
    elif time != read_timestamp(folder):
        write_whole(folder / TIMESTAMP, f"{time} UTC")


def copy_receipts(source: Path, target: Path) -> None:
    for name in RECEIPTS:
        if (source / name).is_file():
            write_whole(target / name, (source / name).read_bytes())


def autograded_path(course: Course, assignment: Assignment, student: str) -> Path:
    return course.folder("autograded") / student / assignment.name / f"{assignment.notebook}.ipynb"


def feedback_path(course: Course, assignment: Assignment, student: str) -> Path:
    return course.folder("feedback") / student / assignment.name / f"{assignment.notebook}.html"


def is_as_graded(path: Path) -> bool:
    """Is it there, and not saved again from Formgrader's live notebook?"""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(AS_GRADED)) == AS_GRADED


def write_autograded(path: Path, assignment: Assignment, run: "Outcome") -> None:
    """The notebook that Formgrader shows. Nothing of a student's in it can act in a browser."""
    cells = []
    for number, (cell, outputs) in enumerate(zip(run.cells, run.outputs, strict=True)):
        metadata = {"floatlab": {"role": cell.role, "blank": cell.blank}}
        if cell.nbgrader:
            metadata["nbgrader"] = cell.nbgrader
        entry: dict[str, Any] = {"id": f"cell-{number}", "metadata": metadata}
        if cell.is_code:
            entry |= {"cell_type": "code", "execution_count": None, "outputs": outputs}
            entry["source"] = cell.whole_source
        else:
            # Formgrader passes any HTML in a text cell to the browser, so it gets only ours.
            safe = cell.whole_source if cell.role == "prose" else student_html(cell)
            entry |= {"cell_type": "markdown", "source": safe}
        cells.append(entry)
    about = {"language_info": {"name": "python"}}
    if kernelspec := assignment.metadata.get("kernelspec"):
        about["kernelspec"] = kernelspec
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": about, "cells": cells}
    write_whole(path, json.dumps(notebook))
