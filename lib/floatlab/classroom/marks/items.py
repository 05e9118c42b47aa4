"""What a person can mark: one cell of one student's work, or how late that work was."""

from collections.abc import Iterator
from dataclasses import dataclass

from floatlab.classroom.attempts import Attempt, counted_by_student
from floatlab.classroom.course import Course
from floatlab.classroom.deadlines import MOST_DAYS
from floatlab.classroom.records import Records
from floatlab.classroom.results import NOT_CURRENT, StudentResult, require_results
from floatlab.classroom.students_version import prepare
from floatlab.errors import InputError
from floatlab.grading.assignment import Assignment
from floatlab.storage import digest

DAYS_LATE = "days_late"


@dataclass(frozen=True)
class Item:
    """`mark` is what a person has given and still stands. `comment` is stored on `comment_cell`."""

    result: StudentResult
    question: str
    out_of: float
    mark: float | None
    comment: str
    comment_cell: str
    work: str  # A digest of what is being marked: whose, which file, and out of how many.

    @property
    def has_outdated_mark(self) -> bool:
        score = self.result.marks.get(self.question)
        return bool(score and self.mark is None and (score.outdated or score.manual is not None))

    @property
    def version(self) -> str:
        """Goes out with a row, so that a mark that comes back can be told from an old one."""
        return f"v{self.work}_{fingerprint(self.mark)}_{fingerprint(self.comment)}"


def fingerprint(value: float | str | None) -> str:
    """The same for any spacing, which spreadsheets change."""
    text = f"{value:g}" if isinstance(value, float | int) else " ".join((value or "").split())
    return digest(text.encode(errors="replace"))[:6]


def _items_of(assignment: Assignment, result: StudentResult, attempt: Attempt) -> Iterator[Item]:
    def work(question: str, out_of: float) -> str:
        about = assignment.name, result.student, attempt.digest, question, out_of
        return digest(repr(about).encode())[:10]

    comment_cell = ""
    for cell in assignment.cells:
        # nbgrader keeps no comment on a test, so one goes with the answer above it.
        if cell.role == "answer" or cell.nbgrader.get("task"):
            comment_cell = cell.grade_id
        if cell.points is not None and (score := result.marks.get(cell.grade_id)):
            mark = None if score.outdated or score.is_out_of_range else score.manual
            comment = (comment_cell and result.marks[comment_cell].comment) or ""
            name, points = cell.grade_id, cell.points
            yield Item(result, name, points, mark, comment, comment_cell, work(name, points))
    yield Item(result, DAYS_LATE, MOST_DAYS, attempt.days_late, "", "", work(DAYS_LATE, 0))


@dataclass(frozen=True)
class Marking:
    """An assignment's items as they now stand. Whoever reads it holds the course's lock."""

    course: Course
    assignment: Assignment
    results: list[StudentResult]
    counted: dict[str, Attempt]
    items: list[Item]

    @classmethod
    def read(cls, course: Course, name: str) -> "Marking":
        assignment, results = prepare(course, name), require_results(course, name)
        if any(NOT_CURRENT in result.notes for result in results):
            raise InputError(f"the assignment has changed: run `floatlab grade {name}` first")
        with course.gradebook() as book:
            counting = counted_by_student(Records(book, name).attempts())
        items = [
            item
            for result in results
            if result.marks
            for item in _items_of(assignment, result, counting[result.student])
        ]
        return cls(course, assignment, results, counting, items)
