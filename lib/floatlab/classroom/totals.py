"""`floatlab totals`: the term's scores, one row a student."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from floatlab.classroom.course import Course
from floatlab.classroom.names import name_keys, squash
from floatlab.classroom.pages.tables import points, to_csv
from floatlab.classroom.records import Grading
from floatlab.classroom.results import StudentResult, lateness_remarks, read_results
from floatlab.errors import InputError

NAMESAKE = "another row has this name, and may be the same student (grade with a --roster)"


@dataclass
class TermRow:
    student: str
    name: str
    logins: set[str] = field(default_factory=set)
    results: dict[str, StudentResult] = field(default_factory=dict)  # By assignment.

    @property
    def so_far(self) -> float:
        return round(math.fsum(result.so_far or 0 for result in self.results.values()), 6)

    @property
    def total(self) -> float | None:
        """Work that was not handed in adds nothing. Work that has no score yet is not a zero."""
        is_open = any(r.status in ("needs_marking", "unreadable") for r in self.results.values())
        return None if is_open else self.so_far


@dataclass(frozen=True)
class Term:
    full_marks: dict[str, float]  # By assignment.
    rows: list[TermRow]
    remarks: list[str]

    def as_csv(self) -> str:
        most, namesakes = sum(self.full_marks.values()), self.namesakes()
        header = ["student", "name", *self.full_marks, "so_far", "total", "max_total", "percent"]
        lines = []
        for row in self.rows:
            results = {name: row.results.get(name) for name in self.full_marks}
            scores = [result.score if result else None for result in results.values()]
            percent = None if row.total is None or not most else round(100 * row.total / most, 2)
            statuses = {name: r.status if r else "missing" for name, r in results.items()}
            notes = [f"{name}: {status}" for name, status in statuses.items() if status != "graded"]
            notes += [NAMESAKE] if _name_key(row.name) in namesakes else []
            numbers = map(points, [*scores, row.so_far, row.total, most, percent])
            lines.append([row.student, row.name, *numbers, "; ".join(notes)])
        return to_csv([*header, "notes"], lines)

    def namesakes(self) -> set[str]:
        """The names of rows that have nothing else to tell them apart."""
        counts = Counter(_name_key(row.name) for row in self.rows)
        names = (_name_key(row.name) for row in self.rows if not row.logins)
        return {name for name in names if counts[name] > 1}


def read_term(course: Course, assignments: Sequence[str]) -> Term:
    """Of these assignments, or of all that have been graded."""
    full_marks: dict[str, float] = {}
    rows: list[TermRow] = []
    remarks = []
    for name in assignments or course.assignments:
        if results := read_results(course, name):
            full_marks[name] = results[0].max_score
            _join(rows, name, results)
            remarks += lateness_remarks(course, name, results)
        elif assignments:
            raise InputError(f"{name} has no grades yet; run `floatlab grade` first")
    if not rows:
        raise InputError("nothing has been graded yet; run `floatlab grade` first")
    rows.sort(key=lambda row: (squash(row.name), row.student))
    return Term(full_marks, rows, remarks)


def _join(rows: list[TermRow], assignment: str, results: Sequence[StudentResult]) -> None:
    """Add each result to its student's row: by a lasting id, or else by a name that one has."""
    is_moodle = any(result.site == "moodle" for result in results)
    by_id = {login.casefold(): row for row in rows for login in row.logins}
    by_name = defaultdict(list)
    for row in rows:
        by_name[_name_key(row.name)].append(row)
    namesakes = Counter(_name_key(result.name) for result in results)
    for result in results:
        ids, name = _lasting_ids(result, is_moodle), _name_key(result.name)
        fits = [by_id[each.casefold()] for each in ids if each.casefold() in by_id]
        if not fits and len(by_name[name]) == namesakes[name] == 1:
            # Two students of one name are two, where each has an id.
            fits = [row for row in by_name[name] if not (ids and row.logins)]
        free = [row for row in fits if assignment not in row.results]
        if not free:
            rows.append(TermRow("", result.name))
        row = free[0] if free else rows[-1]
        row.student = row.student or next(iter(ids), "")
        row.name = result.name if result.name != result.student else row.name
        row.logins.update(ids)
        # A total needs no details, and a term's worth of them is large.
        row.results[assignment] = replace(result, marks={}, grading=Grading())


def _name_key(name: str) -> str:
    """The same for "Ada King" and "King, Ada"."""
    return min(name_keys(name), default="")


def _lasting_ids(result: StudentResult, is_moodle: bool) -> list[str]:
    """Moodle numbers its participants afresh for each assignment."""
    ids = dict.fromkeys([result.student, *result.logins])
    return [each for each in ids if not (is_moodle and each == result.student and each.isdigit())]
