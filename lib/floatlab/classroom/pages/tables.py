"""CSV files, in which a student's text stays text when a spreadsheet opens them."""

import csv
import io
from collections.abc import Iterable, Sequence

from floatlab.classroom.attempts import Attempt, by_student, counted
from floatlab.classroom.results import StudentResult


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(map(_not_a_formula, row) for row in rows)
    return text.getvalue()


def _not_a_formula(value: object) -> object:
    is_risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_risky else value


def points(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


def attempts_csv(attempts: Iterable[Attempt]) -> str:
    rows = []
    for student, theirs in sorted(by_student(attempts).items()):
        counts = counted(theirs)
        for each in theirs:
            state = "counts" if each is counts else "withdrawn" if each.withdrawn else ""
            times = each.first_seen, each.submitted, each.order or None
            rows.append([student, each.filename, state, each.source, *times, each.problem])
    header = ["student", "file", "state", "source", "first_seen", "submitted", "order", "problem"]
    return to_csv(header, rows)


def grades_csv(results: Iterable[StudentResult]) -> str:
    rows = (
        [
            each.student,
            each.status,
            points(each.score),
            points(each.max_score),
            each.all_notes,
        ]
        for each in results
    )
    return to_csv(["student", "status", "score", "max_score", "notes"], rows)
