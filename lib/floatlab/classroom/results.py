"""Where each student stands, read from the gradebook as it is now, so that manual marks count."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Literal

from floatlab.classroom.attempts import Attempt, by_student, counted, newest
from floatlab.classroom.copying.notices import Notice, find_notices
from floatlab.classroom.course import SETTINGS, Course
from floatlab.classroom.lateness import Lateness, LateRules, late_rules
from floatlab.classroom.nbgrader.gradebook import CellScore, Entry
from floatlab.classroom.records import Grading, Records
from floatlab.classroom.roster import Roster, class_list
from floatlab.errors import InputError
from floatlab.storage import folder_digest

Status = Literal["graded", "needs_marking", "missing", "unreadable"]

NOT_CURRENT = "the work or the tests have changed: run floatlab grade"
HOW_LATE = "the penalty depends on how late, which is not known: give the days in `floatlab marks`"


@dataclass(frozen=True)
class StudentResult:
    """Only a `graded` result has a score. A failure is never a zero.

    The student's page is written again when its `repr`, `marks` or `grading` changes.
    """

    student: str
    name: str
    status: Status
    score: float | None
    max_score: float
    notes: tuple[str, ...] = field(default=(), repr=False)  # For the instructor alone.
    site: str = ""  # Whose id `student` is.
    source: str = ""  # Where the counted attempt came from.
    so_far: float | None = None  # The score, with nothing for what is still to be marked.
    penalty: float = 0.0
    unreadable: str = ""  # The cause, if the newest attempt could not be read.
    needs_days_late: bool = field(default=False, repr=False)
    is_undated: bool = field(default=False, repr=False)  # It may be late, but nothing says so.
    logins: tuple[str, ...] = field(default=(), repr=False)
    copying: tuple[Notice, ...] = field(default=(), repr=False)  # For the instructor alone.
    marks: dict[str, CellScore] = field(default_factory=dict, repr=False)
    grading: Grading = field(default_factory=Grading, repr=False)

    @property
    def all_notes(self) -> str:
        return "; ".join([*self.notes, *(notice.note for notice in self.copying)])


def read_results(course: Course, assignment: str) -> list[StudentResult]:
    with course.gradebook() as book:
        book.run("BEGIN")  # One view of the gradebook, even while a run writes to it.
        records = Records(book, assignment)
        students, gradings = by_student(records.attempts()), records.gradings()
        state, entries = records.state(), book.entries(assignment)
        max_score = book.max_score(assignment)
    source = course.source / assignment
    source_digest = folder_digest(source) if source.is_dir() else None
    roster, results = state.roster, []
    everyone = sorted({s for s, theirs in students.items() if newest(theirs)} | {*(roster or ())})
    names = {s: (roster or {}).get(s) or _name(s, students.get(s, [])) for s in everyone}
    is_on_moodle = any(each.site == "moodle" for theirs in students.values() for each in theirs)
    find_class = partial(class_list, names, state.logins)
    rules = late_rules(course, assignment, max_score, find_class, is_on_moodle)
    for student, name in names.items():
        theirs, logins = students.get(student, []), tuple(state.logins.get(student, ()))
        site = next((attempt.site for attempt in theirs if attempt.site), "")
        result = StudentResult(student, name, "missing", None, max_score, site=site, logins=logins)
        if latest := newest(theirs):
            grading, entry = gradings.get(student, Grading()), entries.get(student)
            if source_digest not in (None, grading.source_digest):
                entry = None  # A score from before a test or its points were changed is no score.
            result = _handed_in(result, latest, theirs, grading, entry, rules)
        if roster is not None and student not in roster:
            result = replace(result, notes=(*result.notes, "not on the roster"))
        results.append(result)
    notices = find_notices(results)
    return [replace(each, copying=tuple(notices[each.student])) for each in results]


def require_results(course: Course, assignment: str) -> list[StudentResult]:
    if not (results := read_results(course, assignment)):
        raise InputError(f"{assignment} has no grades yet; run `floatlab grade` first")
    return results


def class_of(results: Sequence[StudentResult]) -> Roster:
    names = {result.student: result.name for result in results}
    return class_list(names, {result.student: result.logins for result in results})


def lateness_remarks(course: Course, name: str, results: Sequence[StudentResult]) -> list[str]:
    """Where floatlab.toml asks for something that could not be done."""
    remarks = []
    if granted := course.deadlines.extensions_for(name):
        class_ = class_of(results)
        remarks += [
            f"{SETTINGS} has an extension for {who!r}, who is not in the class of {name}."
            for who, _ in granted
            if not class_.meant_by(who)
        ]
    if undated := sum(result.is_undated for result in results):
        remarks.append(
            f"Nothing says when {undated} of those for {name} came, so they count as on time. "
            "Give Moodle's latest worksheet as --roster, or days_late in `floatlab marks`."
        )
    return remarks


def _name(student: str, attempts: Sequence[Attempt]) -> str:
    return next((attempt.name for attempt in reversed(attempts) if attempt.name), student)


def _handed_in(
    result: StudentResult,
    latest: Attempt,
    attempts: Sequence[Attempt],
    grading: Grading,
    entry: Entry | None,
    rules: LateRules,
) -> StudentResult:
    attempt = counted(attempts)
    lateness = rules.lateness(attempt or latest, attempts, entry or Entry())
    notes = _late_notes(lateness)
    result = replace(result, unreadable=latest.problem or "", is_undated=lateness.is_undated)
    if attempt is None:
        return replace(result, status="unreadable", notes=(result.unreadable, *notes))
    if latest.problem:
        notes.append(
            f"a later file could not be read, so the earlier one counts ({latest.problem})"
        )
    notes += filter(None, [attempt.note])
    if attempt.site and (emailed := _emailed_first(attempt, attempts)):
        notes.append(f"{emailed.source} came before their first download, which now counts instead")
    if entry is None or grading.digest != attempt.digest or grading.failure:
        return replace(
            result, status="needs_marking", notes=(grading.failure or NOT_CURRENT, *notes)
        )

    marks = {name: _checked(name, mark, grading) for name, mark in entry.marks.items()}
    to_do = _left_to_do(marks, grading)
    total = math.fsum(mark.score or 0.0 for mark in marks.values())
    known_penalty = lateness.penalty(rules.policy, result.student, total)
    result = replace(result, needs_days_late=known_penalty is None)
    penalty = known_penalty or 0.0
    to_do += [HOW_LATE] if result.needs_days_late else []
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


def _emailed_first(attempt: Attempt, attempts: Sequence[Attempt]) -> Attempt | None:
    """A file that came by hand, where nothing shows whether it is older than the site's."""
    earlier = attempts[: attempts.index(attempt)]
    is_unclear = not any(each.site or each.digest == attempt.digest for each in earlier)
    return counted(earlier) if is_unclear else None


def _late_notes(lateness: Lateness) -> list[str]:
    if lateness.is_excused:
        return ["late, with an extension that is taken to cover it"]
    if lateness.least != lateness.most:
        return ["late"]
    return [f"late by {_roughly(lateness.most)}"] if lateness.most else []


def _roughly(late_by: timedelta) -> str:
    minutes = math.ceil(late_by.total_seconds() / 60)
    days, hours = minutes // 1440, minutes // 60 % 24
    parts = [(days, "d"), (hours, "h"), (0 if days and hours else minutes % 60, "min")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count)
