"""nbgrader's gradebook, read and written with SQL.

nbgrader's API takes seconds to import and commits after every cell. Here a submission's grades
and the record of what was graded land in one transaction, so a killed run leaves both or neither.
"""

import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from floatlab.errors import InputError

# The revision of nbgrader's schema that the queries below are written for.
NBGRADER_SCHEMA = "e43177bfe90b"

# The assignment `a`, its notebook `n`, and the submitted `sa` and `sn` of each student.
SUBMITTED = """assignment a
    JOIN notebook n ON n.assignment_id = a.id
    JOIN submitted_assignment sa ON sa.assignment_id = a.id
    JOIN submitted_notebook sn ON sn.notebook_id = n.id AND sn.assignment_id = sa.id"""

# Formgrader writes a student's name into its page without escaping it.
INERT = str.maketrans("<>", "＜＞")


@dataclass
class CellScore:
    """The score and comment of one cell. `points` is None for an answer that is not scored."""

    points: float | None = None
    auto: float | None = None
    manual: float | None = None
    extra: float | None = None
    comment: str | None = None
    flagged: bool = False  # Formgrader shows it as needing a manual grade.
    outdated: bool = False  # It was marked for other work, or out of other points.

    @property
    def is_out_of_range(self) -> bool:
        return not 0 <= (self.manual or 0) <= (self.points or 0)

    @property
    def score(self) -> float | None:
        """None while a person has still to mark a cell that carries points."""
        given = self.auto if self.manual is None else self.manual
        if self.outdated or self.is_out_of_range or (given is None and self.points):
            return None
        return (given or 0.0) + (self.extra or 0.0)


@dataclass
class Entry:
    """One student's submission as nbgrader has it, with the due date that Formgrader shows."""

    due: datetime | None = None
    extension: timedelta | None = None
    marks: dict[str, CellScore] = field(default_factory=lambda: defaultdict(CellScore))


class Gradebook:
    """A connection. Leaving its `with` block commits, unless an error is on its way out."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"the gradebook {path} is missing")
        self.db = sqlite3.connect(path, timeout=60, isolation_level="IMMEDIATE")
        try:
            schema = self.value("SELECT version_num FROM alembic_version")
            if schema != NBGRADER_SCHEMA:
                raise InputError(f"{path} has a schema ({schema}) that this floatlab does not know")
        except sqlite3.DatabaseError as error:
            raise InputError(f"the gradebook {path} cannot be read: {error}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.db.commit()
        self.db.close()

    def locked_sources(self, assignment: str) -> dict[str, str]:
        """The text of each locked cell, with the hidden tests that the release leaves out."""
        query = """SELECT c.name, c.source FROM assignment a
            JOIN notebook n ON n.assignment_id = a.id JOIN source_cell c ON c.notebook_id = n.id
            WHERE a.name = ? AND c.locked"""
        return dict(self.run(query, assignment))

    def max_score(self, assignment: str) -> float:
        query = """SELECT total(coalesce(g.max_score, t.max_score)) FROM assignment a
            JOIN notebook n ON n.assignment_id = a.id JOIN base_cell c ON c.notebook_id = n.id
            LEFT JOIN grade_cells g ON g.id = c.id LEFT JOIN task_cells t ON t.id = c.id
            WHERE a.name = ?"""
        return float(self.value(query, assignment))

    def add_student(self, student: str, name: str) -> None:
        last, comma, first = (name or student).translate(INERT).partition(", ")
        if not comma:
            first, _, last = last.rpartition(" ")
        insert = "INSERT OR IGNORE INTO student (id, first_name, last_name) VALUES (?, ?, ?)"
        self.run(insert, student, first or None, last or None)

    def students_with_scores(self, assignment: str) -> set[str]:
        rows = self.run(f"SELECT sa.student_id FROM {SUBMITTED} WHERE a.name = ?", assignment)
        return {student for (student,) in rows}

    def entries(self, assignment: str) -> dict[str, Entry]:
        """Every submission's marks as they stand now, those given in Formgrader included."""
        entries = {}
        query = f"SELECT sa.student_id, a.duedate, sa.extension FROM {SUBMITTED} WHERE a.name = ?"
        for student, due, extension in self.run(query, assignment):
            # SQLAlchemy stores a length of time as that long after the start of 1970.
            extension = extension and datetime.fromisoformat(extension) - datetime(1970, 1, 1)
            entries[student] = Entry(due and datetime.fromisoformat(due), extension)
        # CROSS JOIN fixes the order, so that each row is found by its index and not by a scan.
        query = f"""SELECT sa.student_id, c.name, coalesce(gc.max_score, tc.max_score),
                g.auto_score, g.manual_score, g.extra_credit, g.needs_manual_grade, m.manual_comment
            FROM {SUBMITTED} CROSS JOIN base_cell c ON c.notebook_id = n.id
            LEFT JOIN grade_cells gc ON gc.id = c.id LEFT JOIN task_cells tc ON tc.id = c.id
            LEFT JOIN grade g ON g.cell_id = c.id AND g.notebook_id = sn.id
            LEFT JOIN comment m ON m.cell_id = c.id AND m.notebook_id = sn.id
            WHERE a.name = ?"""
        for student, cell, points, *scores, flagged, comment in self.run(query, assignment):
            mark = entries[student].marks[cell]
            mark.comment = comment or mark.comment
            if points is not None:
                mark.points, mark.flagged = points, bool(flagged)
                mark.auto, mark.manual, mark.extra = scores
        return entries

    def put_scores(
        self, assignment: str, student: str, scores: dict[str, float | None], unanswered: set[str]
    ) -> None:
        """Store the automatic scores, and leave what a person has entered as it is."""
        notebook, submitted = self._make_submission(assignment, student)
        cells = self.run("SELECT id, name, type FROM base_cell WHERE notebook_id = ?", notebook)
        grades, comments = [], []
        for cell, name, kind in cells:
            if kind != "SolutionCell":
                grades.append((_new_id(), submitted, cell, scores[name]))
            if kind != "GradeCell":
                comment = "No response." if name in unanswered else None
                comments.append((_new_id(), submitted, cell, comment))
        self.db.executemany(
            """INSERT INTO grade (id, notebook_id, cell_id, auto_score, needs_manual_grade)
               VALUES (?1, ?2, ?3, ?4, ?4 IS NULL)
               ON CONFLICT (cell_id, notebook_id) DO UPDATE SET auto_score = ?4,
               needs_manual_grade = iif(manual_score IS NULL AND NOT coalesce(extra_credit, 0),
                                        ?4 IS NULL, needs_manual_grade)""",
            grades,
        )
        self.db.executemany(
            """INSERT INTO comment (id, notebook_id, cell_id, auto_comment) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT (cell_id, notebook_id) DO UPDATE SET auto_comment = ?4""",
            comments,
        )

    def put_score(self, assignment: str, student: str, cell: str, score: float) -> None:
        query = """UPDATE grade SET auto_score = ?,
            needs_manual_grade =
                needs_manual_grade AND coalesce(manual_score, extra_credit) NOT NULL
            WHERE notebook_id = ? AND cell_id IN (SELECT id FROM base_cell WHERE name = ?)"""
        self.run(query, score, self._submitted_notebook(assignment, student), cell)

    def put_mark(self, assignment: str, student: str, cell: str, mark: float | None) -> None:
        """As Formgrader stores a person's mark. None goes back to the automatic score."""
        query = """UPDATE grade SET manual_score = ?1,
            needs_manual_grade = coalesce(?1, auto_score) IS NULL
            WHERE notebook_id = ?2 AND cell_id IN (SELECT id FROM base_cell WHERE name = ?3)"""
        self.run(query, mark, self._submitted_notebook(assignment, student), cell)

    def put_comment(self, assignment: str, student: str, cell: str, comment: str | None) -> None:
        query = """UPDATE comment SET manual_comment = ?
            WHERE notebook_id = ? AND cell_id IN (SELECT id FROM base_cell WHERE name = ?)"""
        self.run(query, comment, self._submitted_notebook(assignment, student), cell)

    def flag_marks(
        self, assignment: str, student: str, cells: Collection[str]
    ) -> dict[str, list[float | None]]:
        """Have Formgrader ask again for the marks on these cells. Gives each [score, extra]."""
        query = """SELECT g.id, c.name, g.manual_score, g.extra_credit FROM submitted_notebook sn
            CROSS JOIN base_cell c ON c.notebook_id = sn.notebook_id
            CROSS JOIN grade g ON g.cell_id = c.id AND g.notebook_id = sn.id
            WHERE sn.id = ? AND (g.manual_score IS NOT NULL OR g.extra_credit)"""
        rows = self.run(query, self._submitted_notebook(assignment, student))
        marks = {grade: (name, mark) for grade, name, *mark in rows if name in cells}
        for grade in marks:
            self.run("UPDATE grade SET needs_manual_grade = 1 WHERE id = ?", grade)
        return dict(marks.values())

    def comments(self, assignment: str, student: str) -> dict[str, str]:
        query = """SELECT c.name, m.manual_comment FROM submitted_notebook sn
            CROSS JOIN base_cell c ON c.notebook_id = sn.notebook_id
            CROSS JOIN comment m ON m.cell_id = c.id AND m.notebook_id = sn.id
            WHERE sn.id = ? AND m.manual_comment != ''"""
        return dict(self.run(query, self._submitted_notebook(assignment, student)))

    def put_times(self, assignment: str, times: Mapping[str, datetime | None]) -> None:
        query = """UPDATE submitted_assignment SET timestamp = ? WHERE student_id = ?
            AND assignment_id = (SELECT id FROM assignment WHERE name = ?)"""
        for student, time in times.items():
            self.run(query, time and time.isoformat(" ", "microseconds"), student, assignment)

    def penalties(self, assignment: str) -> dict[str, float]:
        query = f"""SELECT sa.student_id, coalesce(sn.late_submission_penalty, 0)
            FROM {SUBMITTED} WHERE a.name = ?"""
        return dict(self.run(query, assignment))

    def put_penalties(self, assignment: str, penalties: Mapping[str, float]) -> None:
        query = "UPDATE submitted_notebook SET late_submission_penalty = ? WHERE id = ?"
        for student, penalty in penalties.items():
            self.run(query, penalty or None, self._submitted_notebook(assignment, student))

    def has_marks(self, column: str, value: str) -> bool:
        """Has a person entered anything for this `cell_id`, or this `notebook_id`?"""
        query = f"""SELECT 1 FROM grade
            WHERE {column} = ?1 AND (manual_score IS NOT NULL OR extra_credit)
            UNION SELECT 1 FROM comment WHERE {column} = ?1 AND manual_comment != ''"""
        return bool(self.run(query, value))

    def move_submission(self, assignment: str, old: str, new: str) -> bool:
        """Give one student's submission to another, unless they have a marked one of their own."""
        if not self._submitted_notebook(assignment, old):
            return False
        self.drop_unmarked_submission(assignment, new)
        if self._submitted_notebook(assignment, new):
            self.drop_unmarked_submission(assignment, old)
            return False
        self.add_student(new, old)
        query = """UPDATE submitted_assignment SET student_id = ? WHERE student_id = ?
            AND assignment_id = (SELECT id FROM assignment WHERE name = ?)"""
        self.run(query, new, old, assignment)
        return True

    def drop_unmarked_submission(self, assignment: str, student: str) -> None:
        notebook = self._submitted_notebook(assignment, student)
        query = f"SELECT sa.id FROM {SUBMITTED} WHERE sn.id = ? AND sa.extension IS NULL"
        if (parent := self.value(query, notebook)) and not self.has_marks("notebook_id", notebook):
            for table in ("grade", "comment"):
                self.run(f"DELETE FROM {table} WHERE notebook_id = ?", notebook)
            self.run("DELETE FROM submitted_notebook WHERE id = ?", notebook)
            self.run("DELETE FROM submitted_assignment WHERE id = ?", parent)

    def _submitted_notebook(self, assignment: str, student: str) -> Any:
        query = f"SELECT sn.id FROM {SUBMITTED} WHERE a.name = ? AND sa.student_id = ?"
        return self.value(query, assignment, student)

    def _make_submission(self, name: str, student: str) -> tuple[str, str]:
        """The ids of the assignment's notebook and of this student's copy, made if need be."""
        query = """SELECT a.id, n.id FROM assignment a JOIN notebook n ON n.assignment_id = a.id
            WHERE a.name = ?"""
        [(assignment, notebook)] = self.run(query, name)
        query = """INSERT OR IGNORE INTO submitted_assignment (id, assignment_id, student_id)
            VALUES (?, ?, ?)"""
        self.run(query, _new_id(), assignment, student)
        query = "SELECT id FROM submitted_assignment WHERE assignment_id = ? AND student_id = ?"
        submission = self.value(query, assignment, student)
        query = """INSERT OR IGNORE INTO submitted_notebook
            (id, assignment_id, notebook_id, flagged) VALUES (?, ?, ?, 0)"""
        self.run(query, _new_id(), submission, notebook)
        return notebook, self._submitted_notebook(name, student)

    def put(self, table: str, *row: object) -> None:
        self.run(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", *row)

    def run(self, query: str, *values: object) -> list[Any]:
        return self.db.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        rows = self.run(query, *values)
        return rows[0][0] if rows else None


def _new_id() -> str:
    return uuid.uuid4().hex
