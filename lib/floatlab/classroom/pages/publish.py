"""Write the CSV files, the class report, and each feedback page that is out of date."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from floatlab.classroom.attempts import Attempt
from floatlab.classroom.changes import Change
from floatlab.classroom.course import Course
from floatlab.classroom.nbgrader.folders import autograded_path, copy_receipts, feedback_path
from floatlab.classroom.pages.feedback import feedback_page
from floatlab.classroom.pages.render import template
from floatlab.classroom.pages.report import report_page
from floatlab.classroom.pages.tables import attempts_csv, grades_csv
from floatlab.classroom.parallel import in_parallel
from floatlab.classroom.results import StudentResult
from floatlab.grading.assignment import Assignment
from floatlab.storage import digest, write_whole

WORTH_FORKING = 12


def publish(
    course: Course,
    assignment: Assignment,
    results: Sequence[StudentResult],
    attempts: Sequence[Attempt],
    changes: Sequence[Change],
) -> None:
    name = assignment.name
    write_whole(course.root / "grades" / f"{name}.csv", grades_csv(results))
    report = report_page(course, assignment, results, changes)
    write_whole(course.root / "grades" / f"{name}.html", report)
    write_whole(course.root / "grades" / f"{name}-attempts.csv", attempts_csv(attempts))
    write_feedback(course, assignment, results)


def write_feedback(
    course: Course, assignment: Assignment, results: Sequence[StudentResult]
) -> None:
    name = assignment.name

    def page_of(result: StudentResult) -> Path:
        return feedback_path(course, assignment, result.student)

    def write_page(result: StudentResult) -> None:
        graded = autograded_path(course, assignment, result.student)
        cells = json.loads(graded.read_bytes())["cells"] if result.marks else []
        write_whole(page_of(result), feedback_page(assignment, result, cells, _stamp(result)))

    handed_in = [result for result in results if result.status != "missing"]
    for result in handed_in:
        copy_receipts(course.folder("submitted") / result.student / name, page_of(result).parent)
    stale = [result for result in handed_in if not _has(page_of(result), _stamp(result))]
    if stale:
        template("feedback")  # Compiled once, before the forks.
        for _ in (in_parallel if len(stale) >= WORTH_FORKING else map)(write_page, stale):
            pass


def _stamp(result: StudentResult) -> str:
    """A digest of all that a page shows, which the page carries near its start."""
    grading = replace(result.grading, reported={}, traces={})
    return digest(repr([result, result.marks, grading]).encode())


def _has(page: Path, stamp: str) -> bool:
    if not page.exists():
        return False
    with page.open("rb") as file:
        return stamp.encode() in file.read(300)
