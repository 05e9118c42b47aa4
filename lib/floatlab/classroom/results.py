"""Where each student stands, read from the gradebook as it is now, so that manual marks count."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Literal

from floatlab.classroom.attempts import Attempt, arrival, by_student, counted, newest
from floatlab.classroom.course import Course
from floatlab.classroom.nbgrader.gradebook import CellScore, Entry
from floatlab.classroom.nbgrader.late import Policy, late_policy
from floatlab.classroom.records import Grading, Records
from floatlab.storage import folder_digest

Status = Literal["graded", "needs_marking", "missing", "unreadable"]

NOT_CURRENT = "the work or the tests have changed: run floatlab grade"
HOW_LATE = (
    "the late policy depends on how late, which is not known: set the due date in Formgrader, "
    "and put the time in submitted/STUDENT/ASSIGNMENT/timestamp.txt"
)


@dataclass(frozen=True)
class StudentResult:
    """Only a `graded` result has a score. A failure is never a zero."""

    student: str
    name: str
    status: Status
    score: float | None
    max_score: float
    notes: tuple[str, ...] = ()
    site: str = ""  # Whose id `student` is.
    source: str = ""  # Where the counted attempt came from.
    so_far: float | None = None  # The score, with nothing for what is still to be marked.
    penalty: float = 0.0
    unreadable: str = ""  # The cause, if the newest attempt could not be read.
    marks: dict[str, CellScore] = field(default_factory=dict, repr=False)
    grading: Grading = field(default_factory=Grading, repr=False)


def read_results(course: Course, assignment: str) -> list[StudentResult]:
    with course.gradebook() as book:
        book.run("BEGIN")  # One view of the gradebook, even while a run writes to it.
        records = Records(book, assignment)
        students, gradings = by_student(records.attempts()), records.gradings()
        roster, entries = records.state().roster, book.entries(assignment)
        max_score = book.max_score(assignment)
    source = course.source / assignment
    source_digest = folder_digest(source) if source.is_dir() else None
    policy, results = late_policy(course.config), []
    for student in sorted(
        {s for s, theirs in students.items() if newest(theirs)} | {*(roster or ())}
    ):
        theirs = students.get(student, [])
        name = next((attempt.name for attempt in reversed(theirs) if attempt.name), student)
        site = next((attempt.site for attempt in theirs if attempt.site), "")
        name = (roster or {}).get(student) or name
        result = StudentResult(student, name, "missing", None, max_score, site=site)
        if latest := newest(theirs):
            grading, entry = gradings.get(student, Grading()), entries.get(student)
            if source_digest not in (None, grading.source_digest):
                entry = None  # A score from before a test or its points were changed is no score.
            result = _handed_in(result, latest, theirs, grading, entry, policy)
        if roster is not None and student not in roster:
            result = replace(result, notes=(*result.notes, "not on the roster"))
        results.append(result)
    return _with_shared_ids(results)


def _handed_in(
    result: StudentResult,
    latest: Attempt,
    attempts: Sequence[Attempt],
    grading: Grading,
    entry: Entry | None,
    policy: Policy | None,
) -> StudentResult:
    attempt, notes = counted(attempts), []
    result = replace(result, unreadable=latest.problem or "")
    late_by = entry.late_by if entry else None
    if late_by:
        notes.append(f"late by {_roughly(late_by)}")
    elif late_by is None and arrival(attempt or latest, attempts)[1]:
        notes.append("late")
    is_late = bool(notes)
    if attempt is None:
        return replace(result, status="unreadable", notes=(result.unreadable, *notes))
    if latest.problem:
        notes.append(
            f"a later file could not be read, so the earlier one counts ({latest.problem})"
        )
    notes += filter(None, [attempt.note])
    if entry is None or grading.digest != attempt.digest or grading.failure:
        return replace(
            result, status="needs_marking", notes=(grading.failure or NOT_CURRENT, *notes)
        )

    marks = {name: _checked(name, mark, grading) for name, mark in entry.marks.items()}
    to_do = _left_to_do(marks, grading)
    total = math.fsum(mark.score or 0.0 for mark in marks.values())
    # Canvas says only that work is late. That is enough for a policy that does not ask how late.
    spans = [late_by] if late_by else [timedelta(seconds=1), timedelta(days=365)]
    penalties = (
        {policy(result.student, total, span) for span in spans} if policy and is_late else {0}
    )
    penalty = float(penalties.pop()) if len(penalties) == 1 else 0.0
    to_do += [HOW_LATE] if penalties else []
    if settled := [name for name in grading.absent if marks[name].auto is not None]:
        notes.append(f"their notebook has no {', '.join(settled)}")
    notes = [*to_do, *notes, *grading.notes, *([f"late penalty {penalty:g}"] if penalty else [])]
    so_far = round(max(0.0, total - penalty), 6)
    result = replace(
        result, notes=tuple(notes), so_far=so_far, penalty=penalty, source=attempt.source
    )
    status: Status = "needs_marking" if to_do else "graded"
    return replace(
        result, status=status, score=None if to_do else so_far, marks=marks, grading=grading
    )


def _checked(name: str, mark: CellScore, grading: Grading) -> CellScore:
    """A mark for other work or points stands once it is changed, or resolved in Formgrader."""
    is_unchanged = mark.flagged and grading.outdated_marks.get(name) == [mark.manual, mark.extra]
    return replace(mark, outdated=is_unchanged)


def _left_to_do(marks: dict[str, CellScore], grading: Grading) -> list[str]:
    kinds = defaultdict(list)
    for name, mark in sorted(marks.items()):
        if mark.outdated:
            kinds["to mark again, since the work or the points have changed: {}"].append(name)
        elif mark.is_out_of_range:
            kinds["the mark on {} is not between 0 and its points (use extra credit)"].append(name)
        elif mark.score is None and name in grading.absent:
            advice = "Settle it for all with --added zero or --added full"
            kinds[f"their copy has no {{}} (added since they took it?). {advice}"].append(name)
        elif mark.score is None:
            kinds["to mark: {}"].append(name)
    return [kind.format(", ".join(names)) for kind, names in kinds.items()]


def _with_shared_ids(results: list[StudentResult]) -> list[StudentResult]:
    users = defaultdict(list)
    for result in results:
        users[result.grading.typed_id].append(result.student)
    noted = []
    for result in results:
        typed, sharing = result.grading.typed_id, users[result.grading.typed_id]
        if typed and len(sharing) > 1:
            others = [other for other in sharing[:6] if other != result.student]
            more = f" and {unnamed} more" if (unnamed := len(sharing) - 1 - len(others)) else ""
            note = f"student_id {typed!r} is also used by {', '.join(others)}{more}"
            result = replace(result, notes=(*result.notes, note))
        noted.append(result)
    return noted


def _roughly(late_by: timedelta) -> str:
    minutes = math.ceil(late_by.total_seconds() / 60)
    days, hours = minutes // 1440, minutes // 60 % 24
    parts = [(days, "d"), (hours, "h"), (0 if days else minutes % 60, "min")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count)
