"""floatlab's own three tables in the gradebook, for what nbgrader has no column for."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from floatlab.classroom.attempts import Attempt
from floatlab.classroom.copying.traces import Traces
from floatlab.classroom.nbgrader.gradebook import Gradebook

TABLES = (
    "floatlab_v2_assignment (assignment, data, PRIMARY KEY (assignment))",
    "floatlab_v2_attempt (assignment, seen, data, PRIMARY KEY (assignment, seen))",
    "floatlab_v2_grading (assignment, student, data, PRIMARY KEY (assignment, student))",
)


@dataclass
class AssignmentState:
    generated_from: str = ""  # A digest of the source, and of the students' version made from it.
    term: str | None = None  # The term from floatlab.toml that was last put into the source.
    roster: dict[str, str] | None = None  # The name of each student on it, by their id here.
    logins: dict[str, list[str]] = field(default_factory=dict)  # The roster's other ids for each.
    first_cells: list[str] | None = None  # Those of its first version; any other was added.
    added: dict[str, str] = field(default_factory=dict)  # By cell: "zero" or "full" if absent.


@dataclass
class Grading:
    """How one student's scores in the gradebook came about."""

    digest: str = ""  # Of the attempt.
    source_digest: str = ""
    basis: str = ""  # A digest of everything else that they depended on.
    failure: str = ""  # A fault of the grader's own on the counted attempt.
    typed_id: str = ""
    notes: list[str] = field(default_factory=list)
    mistakes: list[list[str]] = field(default_factory=list)  # [exercise, named mistake]
    measures: dict[str, float] = field(default_factory=dict)  # By task. The lowest is the best.
    traces: Traces = field(default_factory=dict)  # For the check on copying.
    absent: list[str] = field(default_factory=list)  # Cells of exercises that they never had.
    worth: dict[str, float] = field(default_factory=dict)  # What each cell was worth.
    # By cell, what a person had entered when the work, or the cell's points, last changed.
    outdated_marks: dict[str, list[float | None]] = field(default_factory=dict)  # [score, extra]
    outdated_comments: dict[str, str] = field(default_factory=dict)
    reported: dict[str, Any] = field(default_factory=dict)  # What the last run told the instructor.


def create_tables(book: Gradebook) -> None:
    for table in TABLES:
        book.run(f"CREATE TABLE IF NOT EXISTS {table}")


class Records:
    """One assignment's rows."""

    def __init__(self, book: Gradebook, assignment: str) -> None:
        self.book, self.assignment = book, assignment

    def state(self) -> AssignmentState:
        query = "SELECT data FROM floatlab_v2_assignment WHERE assignment = ?"
        return AssignmentState(**json.loads(self.book.value(query, self.assignment) or "{}"))

    def put_state(self, state: AssignmentState) -> None:
        query = "REPLACE INTO floatlab_v2_assignment VALUES (?, ?)"
        self.book.run(query, self.assignment, json.dumps(vars(state)))

    def attempts(self) -> list[Attempt]:
        """In the order in which they were first seen."""
        query = "SELECT data FROM floatlab_v2_attempt WHERE assignment = ? ORDER BY seen"
        return [_attempt(json.loads(data)) for (data,) in self.book.run(query, self.assignment)]

    def put_attempts(self, attempts: Sequence[Attempt]) -> None:
        """`attempts` starts with all that are recorded already."""
        rows = (
            (self.assignment, seen, json.dumps(vars(attempt), default=datetime.isoformat))
            for seen, attempt in enumerate(attempts)
        )
        self.book.db.executemany("REPLACE INTO floatlab_v2_attempt VALUES (?, ?, ?)", rows)

    def gradings(self) -> dict[str, Grading]:
        query = "SELECT student, data FROM floatlab_v2_grading WHERE assignment = ?"
        rows = self.book.run(query, self.assignment)
        return {student: Grading(**json.loads(data)) for student, data in rows}

    def put_grading(self, student: str, grading: Grading) -> None:
        query = "REPLACE INTO floatlab_v2_grading VALUES (?, ?, ?)"
        self.book.run(query, self.assignment, student, json.dumps(vars(grading)))

    def move_student(self, old: str, new: str) -> None:
        """Two ids turn out to be one student. The old one's marks move, unless both have some."""
        if self.book.move_submission(self.assignment, old, new):
            query = """UPDATE OR REPLACE floatlab_v2_grading SET student = ?
                WHERE assignment = ? AND student = ?"""
            self.book.run(query, new, self.assignment, old)


def _attempt(data: dict[str, Any]) -> Attempt:
    for key in ("submitted", "first_seen", "corrected_time"):
        data[key] = data[key] and datetime.fromisoformat(data[key])
    return Attempt(**data)
