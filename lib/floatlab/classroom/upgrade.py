"""Bringing a course of format version 1 up to version 2.

Each step can be repeated, and the version number changes last, so a killed upgrade is simply
run again. No score, mark or comment changes.
"""

import contextlib
import json
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from floatlab.classroom.attempts import Attempt
from floatlab.classroom.changes import report_of
from floatlab.classroom.course import NBGRADER_SETTINGS, SETTINGS, Course
from floatlab.classroom.nbgrader.folders import read_timestamp
from floatlab.classroom.nbgrader.gradebook import Entry, Gradebook
from floatlab.classroom.new_course import CONFIGURE, TERM_COMMENT, with_term_settings
from floatlab.classroom.records import AssignmentState, Grading, Records, create_tables
from floatlab.classroom.results import StudentResult
from floatlab.classroom.sharing import make_private
from floatlab.grading.notebook import fingerprint, read_cells
from floatlab.sandbox.limits import Limits
from floatlab.storage import as_jupyter_saves, digest, write_whole
from floatlab.study.files import course_source
from floatlab.study.update import first_release

UNLISTED = "not on the roster"
CAME_BACK = "this file was replaced and then came back, perhaps with a download: see attempts/"
# These trusted `log2` just beside a power of two.
OUTDATED_ANSWERS = {"07_fp8_scaling": "safe_exponents", "11_block_formats": "shared_exponent"}
OldRecord = dict[str, Any]


def upgrade(course: Course) -> None:
    """The caller holds the course's lock."""
    with contextlib.suppress(PermissionError):  # Only its owner can.
        make_private(course.root)
    backup = course.root / "backups" / "version-1"
    with course.gradebook() as book:
        if not backup.exists():
            _back_up(course, book, backup)
        book.run("BEGIN IMMEDIATE")
        create_tables(book)
        if book.run("SELECT 1 FROM sqlite_master WHERE name = 'floatlab_v1_record'"):
            for (name,) in book.run("SELECT name FROM assignment"):
                _convert(course, book, name)
            book.run("DROP TABLE floatlab_v1_record")
            book.run("DROP TABLE floatlab_v1_assignment")
    upgrade_files(course, backup)
    print(f"Upgraded this course's format. The earlier files are in {backup}.", file=sys.stderr)


def upgrade_files(course: Course, backup: Path) -> None:
    """All but the gradebook."""
    _mend_worked_answers(course, backup)
    config = (course.root / NBGRADER_SETTINGS).read_bytes()
    if CONFIGURE.encode() not in config:
        write_whole(course.root / NBGRADER_SETTINGS, config + b"\n" + CONFIGURE.encode())
    text = (course.root / SETTINGS).read_text(encoding="utf-8-sig")
    text = re.sub(r"(?m)^# The label behind personal questions.*", TERM_COMMENT, text)
    text = re.sub(r"(?m)^cell_seconds = 10$", f"cell_seconds = {Limits().cell_seconds}", text)
    text = with_term_settings(text)
    write_whole(course.root / SETTINGS, re.sub(r"(?m)^(\s*version\s*=\s*)1", r"\g<1>2", text))


def _back_up(course: Course, book: Gradebook, backup: Path) -> None:
    partial = backup.with_name(f".{backup.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    book.run("VACUUM INTO ?", str(partial / "gradebook.db"))
    for name in (SETTINGS, NBGRADER_SETTINGS):
        shutil.copyfile(course.root / name, partial / name)
    partial.rename(backup)


def _mend_worked_answers(course: Course, backup: Path) -> None:
    """Unless the instructor has edited it, an answer that today's checks fail becomes today's."""
    for name, answer in OUTDATED_ANSWERS.items():
        place = f"solutions/{name}/{name}.ipynb"
        path, installed = course.source / name / f"{name}.ipynb", course_source() / place
        if not (path.exists() and installed.exists()):
            continue
        [today] = (cell for cell in read_cells(installed.read_bytes()) if cell.grade_id == answer)
        content, as_released = path.read_bytes(), first_release()[place]["cells"][answer]
        for index, cell in enumerate(read_cells(content)):
            if cell.grade_id == answer and fingerprint(cell) in as_released:
                notebook = json.loads(content)
                notebook["cells"][index]["source"] = today.source.splitlines(keepends=True)
                write_whole(backup / place, content)
                write_whole(path, as_jupyter_saves(notebook))


def _convert(course: Course, book: Gradebook, name: str) -> None:
    rows = book.run("SELECT student, data FROM floatlab_v1_record WHERE assignment = ?", name)
    old: dict[str, OldRecord] = {student: json.loads(data) for student, data in sorted(rows)}
    records, entries = Records(book, name), book.entries(name)
    listed = {s: each["name"] for s, each in old.items() if UNLISTED not in each["arrival_notes"]}
    has_roster = any((course.root / "rosters" / name).glob("roster*"))
    records.put_state(AssignmentState(term=course.term, roster=listed if has_roster else None))
    handed_in = {student: record for student, record in old.items() if record["handed_in"]}
    records.put_attempts([a for s, r in handed_in.items() for a in _attempts(course, name, s, r)])
    penalties = book.penalties(name)
    for student in handed_in.keys() & entries.keys():
        records.put_grading(student, _grading(old[student], entries[student], penalties[student]))


def _attempts(course: Course, name: str, student: str, record: OldRecord) -> Iterator[Attempt]:
    """Version 1 kept the latest notebook in submitted/, and all other files in attempts/."""
    folder = course.folder("submitted") / student / name
    kept = sorted((course.root / "attempts" / name / student).glob("[!.]*"), key=_modified)
    # Copies that this upgrade made before it was killed are not version 1's.
    began = _modified(course.root / "backups" / "version-1" / SETTINGS)
    kept = [path for path in kept if _modified(path) < began]
    latest = sorted(folder.glob("*.ipynb"), key=lambda path: path.stem != name)[:1]
    if not latest and not record["problem"]:  # submitted/ was cleared out.
        latest = sorted((course.folder("autograded") / student / name).glob("*.ipynb"))[:1]
    unreadable = [path for path in kept if path.suffix == ".unreadable"]
    latest = latest or unreadable[-1:]
    digests = {path: digest(path.read_bytes()) for path in [*kept, *latest]}
    last = digests[latest[0]] if latest else ""
    notes = [note for note in record["arrival_notes"] if note != UNLISTED]
    if any(digests[path] == last and path.suffix == ".ipynb" for path in kept):
        notes.append(CAME_BACK)
    for path in [*(path for path in kept if digests[path] != last), *latest]:
        attempt = Attempt(
            student,
            digests[path],
            source=f"{path.name}, from before the upgrade",
            label=student,
            name=record["name"] if record["name"] != student else "",
            problem="it could not be read" if path in unreadable else None,
            first_seen=_modified(path).replace(tzinfo=None, microsecond=0),
        )
        if path in latest:
            time, note = read_timestamp(folder), "; ".join(notes)
            attempt = replace(attempt, submitted=time, late=record["late"], note=note)
            attempt = replace(attempt, problem=record["problem"], typed_id=record["typed_id"])
        if not course.attempt_path(name, attempt).exists():
            write_whole(course.attempt_path(name, attempt), path.read_bytes())
        yield attempt


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def _grading(record: OldRecord, entry: Entry, penalty: float) -> Grading:
    marks = entry.marks.items()
    grading = Grading(
        digest=record["content_digest"],
        source_digest="" if record["waiting"] else record["basis"][:64],
        failure=record["failure"],
        typed_id=record["typed_id"],
        notes=record["grading_notes"],
        mistakes=record["mistakes"],
        worth={cell: mark.points for cell, mark in marks if mark.points is not None},
    )
    # The next run lists each score that differs from what version 1 gave.
    scores = [mark.auto if mark.manual is None else mark.manual for _, mark in marks if mark.points]
    total = sum(filter(None, scores)) + sum(mark.extra or 0 for _, mark in marks)
    so_far = max(0.0, total - penalty)
    shown = {} if record["problem"] else entry.marks
    score = so_far if shown and None not in scores else None
    as_it_was = StudentResult(
        "", "", "graded", score, 0, so_far=so_far, marks=shown, grading=grading
    )
    # Version 1 flagged a mark when the student handed in again.
    flagged = {cell: [m.manual, m.extra] for cell, m in marks if m.flagged and m.manual is not None}
    return replace(grading, reported=report_of(as_it_was), outdated_marks=flagged)
