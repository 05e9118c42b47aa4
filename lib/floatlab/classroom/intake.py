"""Recording what has been handed in. Everything is read and checked before anything is changed."""

import contextlib
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from floatlab.classroom.attempts import Attempt, by_student, counted, newest
from floatlab.classroom.course import Course
from floatlab.classroom.download import Download, read_download
from floatlab.classroom.identity import add_attempts
from floatlab.classroom.nbgrader import folders
from floatlab.classroom.records import Records
from floatlab.classroom.roster import Named, Roster, read_roster
from floatlab.classroom.sites import SITES
from floatlab.errors import InputError
from floatlab.grading.assignment import Assignment
from floatlab.grading.choice import Candidate
from floatlab.storage import write_whole


@dataclass
class Intake:
    """What will be recorded. `attempts` starts with the `known` ones, and new files are staged."""

    course: Course
    assignment: Assignment
    known: list[Attempt]
    attempts: list[Attempt]
    roster: Roster | None
    roster_file: Path | None
    staging: Path
    remark: str = ""  # For the instructor, about the one student whom they named.

    def record(self) -> None:
        course, name = self.course, self.assignment.name
        for attempt in self.attempts[len(self.known) :]:
            if not (path := course.attempt_path(name, attempt)).exists():
                write_whole(path, (self.staging / attempt.digest).read_bytes())
        pairs = zip(self.known, self.attempts, strict=False)
        moves = [(old, new) for old, new in pairs if old.student != new.student]
        for old, new in moves:
            write_whole(course.attempt_path(name, new), course.attempt_path(name, old).read_bytes())
        if self.roster_file:
            _keep_roster(course, name, self.roster_file)
        students = by_student(self.attempts)
        with course.gradebook() as book:
            records = Records(book, name)
            records.put_attempts(self.attempts)
            names = _roster_names(self.roster, students) if self.roster else None
            records.put_state(replace(records.state(), roster=names))
            for old_id, new_id in {(old.student, new.student) for old, new in moves}:
                records.move_student(old_id, new_id)
            for student in book.students_with_scores(name):
                if student in students and not counted(students[student]):
                    book.drop_unmarked_submission(name, student)
        folders.show_counted(course, self.assignment, self.attempts)


@contextlib.contextmanager
def read_intake(
    course: Course,
    assignment: Assignment,
    download: Download | None,
    roster_file: Path | None,
    *,
    force: bool,
    withdraw: bool,
) -> Iterator[Intake]:
    """Read the roster, submitted/ and the download, and refuse what cannot be recorded safely."""
    name = assignment.name
    kept_roster = roster_file or next(iter(_kept_rosters(course, name)), None)
    roster = read_roster(kept_roster) if kept_roster else None
    with course.gradebook() as book:
        known = Records(book, name).attempts()
    staging = course.root / ".incoming"  # On the course's own disk, and as private as it is.
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        arrived = _staged(folders.read_submitted(course, assignment, known), staging)
        if download and download.path.resolve() != course.folder("submitted").resolve():
            if course.root.is_relative_to(download.path.resolve()):
                raise InputError(f"{download.path} holds the course itself; name the download")
            usual = next((attempt.site for attempt in known if attempt.site in SITES), "")
            found = read_download(download, assignment.inspect, usual)
            arrived += _staged(found if force else _of_this_assignment(found, download), staging)
        attempts, owners = add_attempts(
            known, arrived, roster or Roster([]), download, assignment.notebook
        )
        if not attempts:
            raise InputError(f"nothing has been handed in for {name}; name a download to grade")
        intake = Intake(course, assignment, known, attempts, roster, roster_file, staging)
        if download and download.student:
            _settle_named_file(intake, replace(arrived[-1], student=owners[-1]), withdraw)
        yield intake
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _staged(found: Iterator[tuple[Attempt, Candidate]], staging: Path) -> list[Attempt]:
    now, attempts = datetime.now(UTC).replace(tzinfo=None, microsecond=0), []
    for attempt, file in found:
        (staging / attempt.digest).write_bytes(file.content)
        attempts.append(replace(attempt, first_seen=now))
    return attempts


def _of_this_assignment(
    found: Iterator[tuple[Attempt, Candidate]], download: Download
) -> Iterator[tuple[Attempt, Candidate]]:
    """Pass the attempts on, and then refuse if they look like another assignment's download."""
    count, example = Counter[str](), ""
    for attempt, file in found:
        count["other" if file.found.is_other_assignment else "bad" if file.problem else "good"] += 1
        example = example or file.problem or ""
        yield attempt, file
    if 2 * count["other"] > count.total() or (count.total() > 2 and not count["good"]):
        raise InputError(
            f"{download.path}: only {count['good']} of its {count.total()} submissions are of this "
            f"assignment ({example}). Nothing was changed. Check the assignment and the download, "
            "or add --force if both are right."
        )


def _settle_named_file(intake: Intake, named: Attempt, withdraw: bool) -> None:
    """`--student` puts a withdrawn file back, and with `--withdraw` it takes one out."""
    student = named.student

    def is_named(attempt: Attempt) -> bool:
        return (attempt.student, attempt.digest) == (student, named.digest)

    if withdraw and not any(map(is_named, intake.attempts[: len(intake.known)])):
        raise InputError(f"{named.source} is not one of {student}'s attempts")
    intake.attempts = [
        replace(a, withdrawn=withdraw) if is_named(a) else a for a in intake.attempts
    ]
    counts = counted(by_student(intake.attempts)[student])
    if counts and counts.digest != named.digest and not named.problem and not withdraw:
        path = intake.course.attempt_path(intake.assignment.name, counts)
        intake.remark = (
            f"{named.source} was handed in before, and the newer {counts.source} still counts. "
            f"To set that one aside, grade {path} with --student {student} --withdraw."
        )


def _kept_rosters(course: Course, assignment: str) -> list[Path]:
    """The newest first, in case a run was killed while it replaced one."""
    kept = (course.root / "rosters" / assignment).glob("roster*")
    return sorted(kept, key=lambda path: -path.stat().st_mtime)


def _keep_roster(course: Course, assignment: str, given: Path) -> None:
    copy = course.root / "rosters" / assignment / f"roster{given.suffix}"
    write_whole(copy, given.read_bytes())
    for other in set(_kept_rosters(course, assignment)) - {copy}:
        other.unlink()


def _roster_names(roster: Roster, students: dict[str, list[Attempt]]) -> dict[str, str]:
    """Everyone on the roster, under the id of their attempts where they have any."""
    present = {student: theirs for student, theirs in students.items() if newest(theirs)}
    matched = roster.match(
        Named(student, next((a.name for a in reversed(theirs) if a.name), student))
        for student, theirs in present.items()
    )
    absent = set(roster.students) - set(matched.values())
    names = {each.id: each.name for each in absent if each.id not in present}
    return names | {s: each.name if each.name != each.id else "" for s, each in matched.items()}
