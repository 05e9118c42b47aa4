"""Recording what has been handed in. Everything is read and checked before anything is changed."""

import contextlib
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from floatlab.classroom.attempts import Attempt, by_student, counted, newest
from floatlab.classroom.course import Course
from floatlab.classroom.download import Download, Known, read_download
from floatlab.classroom.identity import add_attempts
from floatlab.classroom.lateness import with_worksheet_times
from floatlab.classroom.nbgrader import folders
from floatlab.classroom.records import Records
from floatlab.classroom.roster import Named, Roster, read_roster
from floatlab.classroom.sites import SITES
from floatlab.errors import InputError
from floatlab.grading.assignment import Assignment
from floatlab.grading.choice import Candidate
from floatlab.storage import digest, write_whole


@dataclass
class Intake:
    """What will be recorded. `attempts` starts with the `known` ones, and new files are staged."""

    course: Course
    assignment: Assignment
    known: list[Attempt]
    attempts: list[Attempt]
    roster: Roster | None
    roster_files: list[Path]
    staging: Path
    remarks: list[str] = field(default_factory=list)  # For the instructor.

    def record(self) -> None:
        course, name = self.course, self.assignment.name
        for attempt in self.attempts:
            path, staged = course.attempt_path(name, attempt), self.staging / attempt.digest
            if not path.exists() and staged.exists():
                write_whole(path, staged.read_bytes())
        pairs = zip(self.known, self.attempts, strict=False)
        moves = [(old, new) for old, new in pairs if old.student != new.student]
        for old, new in moves:
            if (path := course.attempt_path(name, old)).exists():
                write_whole(course.attempt_path(name, new), path.read_bytes())
        _keep_rosters(course.root / "rosters" / name, self.roster_files)
        students = by_student(self.attempts)
        with course.gradebook() as book:
            records = Records(book, name)
            records.put_attempts(self.attempts)
            names, logins = _on_the_roster(self.roster, students) if self.roster else (None, {})
            records.put_state(replace(records.state(), roster=names, logins=logins))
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
    roster, roster_files = _read_rosters(course.root / "rosters" / name, roster_file)
    with course.gradebook() as book:
        known = folders.with_corrected_times(course, assignment, Records(book, name).attempts())
    staging = course.root / ".incoming"  # On the course's own disk, and as private as it is.
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        arrived = _staged(folders.read_submitted(course, assignment, known), staging)
        if download and download.path.resolve() != course.folder("submitted").resolve():
            if course.root.is_relative_to(download.path.resolve()):
                raise InputError(f"{download.path} holds the course itself; name the download")
            site = next((attempt.site for attempt in known if attempt.site in SITES), "")
            ids = {a.student for a in known} | {s.id for s in (roster.students if roster else ())}
            found = read_download(download, assignment.inspect, Known(site, ids))
            arrived += _staged(found if force else _of_this_assignment(found, download), staging)
        attempts, owners = add_attempts(
            known, arrived, roster or Roster([]), download, assignment.notebook
        )
        if not attempts:
            raise InputError(f"nothing has been handed in for {name}; name a download to grade")
        if roster and name in course.deadlines.due:
            attempts = with_worksheet_times(attempts, roster, course.deadlines)
        intake = Intake(course, assignment, known, attempts, roster, roster_files, staging)
        arrived = [replace(a, student=owner) for a, owner in zip(arrived, owners, strict=True)]
        if download and download.student:
            _settle_named_file(intake, arrived[-1], withdraw, force)
            intake.remarks += _passed_over(intake, [] if withdraw else arrived[-1:])
        else:  # A site that gives no order cannot say that a student went back to an earlier file.
            intake.remarks += _passed_over(intake, [a for a in arrived if a.site == "moodle"])
        _require_counted_files(intake)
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


def _settle_named_file(intake: Intake, named: Attempt, withdraw: bool, force: bool) -> None:
    """`--student` puts a withdrawn file back, and with `--withdraw` it takes one out."""
    student, roster = named.student, intake.roster
    is_new = all(attempt.student != student for attempt in intake.known)
    if is_new and roster and not roster.find(Named(student, student)) and not force:
        raise InputError(f"{student} is not on the roster; check the id, or add --force")

    def is_named(attempt: Attempt) -> bool:
        return (attempt.student, attempt.digest) == (student, named.digest)

    if withdraw and not any(map(is_named, intake.attempts[: len(intake.known)])):
        raise InputError(f"{named.source} is not one of {student}'s attempts")
    intake.attempts = [
        replace(a, withdrawn=withdraw) if is_named(a) else a for a in intake.attempts
    ]


def _passed_over(intake: Intake, arrived: list[Attempt]) -> Iterator[str]:
    """A remark on each of these files that does not count, since it was known already."""
    students = by_student(intake.attempts)
    for attempt in arrived:
        counts = counted(students[attempt.student])
        if not counts or attempt.problem or counts.digest == attempt.digest:
            continue
        if attempt.site in ("", counts.site):
            path = intake.course.attempt_path(intake.assignment.name, counts)
            yield (
                f"{attempt.source} is an earlier attempt, so {counts.source} still counts. To "
                f"set that aside, grade {path} with --student {attempt.student} --withdraw."
            )


def _require_counted_files(intake: Intake) -> None:
    at_hand = {path.name for path in intake.staging.iterdir()}
    paths = {a.digest: intake.course.attempt_path(intake.assignment.name, a) for a in intake.known}
    for attempt in filter(None, map(counted, by_student(intake.attempts).values())):
        path = intake.course.attempt_path(intake.assignment.name, attempt)
        if (
            attempt.digest not in at_hand
            and not path.exists()
            and not paths[attempt.digest].exists()
        ):
            raise InputError(f"{path} has gone. Grade {attempt.source} again to put it back.")


def _read_rosters(folder: Path, given: Path | None) -> tuple[Roster | None, list[Path]]:
    """A new roster replaces those that share a student with it. The rest are other sections'."""
    kept = sorted(folder.glob("roster*"), key=lambda path: -path.stat().st_mtime)
    rosters: dict[Path, Roster] = {}
    for path in filter(None, [given, *kept]):
        roster = read_roster(path)
        if all(map(roster.is_other_section, rosters.values())):
            rosters[path] = roster
    people = [person for each in rosters.values() for person in each.people]
    has_site_ids = all(each.has_site_ids for each in rosters.values())
    return Roster(people, has_site_ids) if rosters else None, list(rosters)


def _keep_rosters(folder: Path, files: list[Path]) -> None:
    contents = {file: file.read_bytes() for file in files}
    copies = {folder / f"roster-{digest(c)[:8]}{file.suffix}": c for file, c in contents.items()}
    for copy in copies.keys() - set(folder.glob("roster*")):
        write_whole(copy, copies[copy])
    for other in set(folder.glob("roster*")) - copies.keys():
        other.unlink()


def _on_the_roster(
    roster: Roster, students: dict[str, list[Attempt]]
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Everyone's name and logins, under the id of their attempts where they have any."""
    present = {student: theirs for student, theirs in students.items() if newest(theirs)}
    matched = roster.match(
        Named(student, next((a.name for a in reversed(theirs) if a.name), student))
        for student, theirs in present.items()
    )
    absent = set(roster.students) - set(matched.values())
    listed = {each.id: each for each in absent if each.id not in present} | matched
    names = {s: "" if s in matched and e.name == e.id else e.name for s, e in listed.items()}
    logins = roster.logins()
    return names, {student: logins[each.id] for student, each in listed.items()}
