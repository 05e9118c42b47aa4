"""After grading or marking: read where everyone stands, and write all that is made from it."""

from dataclasses import dataclass

from floatlab.classroom.changes import Change, find_changes, remember_reported
from floatlab.classroom.course import Course
from floatlab.classroom.pages.publish import publish
from floatlab.classroom.records import Records
from floatlab.classroom.results import StudentResult, lateness_remarks, read_results
from floatlab.grading.assignment import Assignment


@dataclass(frozen=True)
class ClassRun:
    assignment: str
    results: list[StudentResult]
    changes: list[Change]
    remarks: list[str]
    graded_now: int = 0


def write_up(course: Course, assignment: Assignment, remarks: list[str]) -> ClassRun:
    """The caller holds the course's lock."""
    name = assignment.name
    results = read_results(course, name)
    changes = list(find_changes(results))
    with course.gradebook() as book:
        attempts = Records(book, name).attempts()
    publish(course, assignment, results, attempts, changes)
    with course.gradebook() as book:
        book.put_penalties(name, {result.student: result.penalty for result in results})
        remember_reported(Records(book, name), results)
    return ClassRun(name, results, changes, [*remarks, *lateness_remarks(course, name, results)])
