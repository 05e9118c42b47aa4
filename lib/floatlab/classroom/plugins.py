"""What a course's nbgrader_config.py names. Courses store these names, so they must not move."""

from pathlib import Path
from typing import Any

import nbformat
from nbgrader.plugins import ExportPlugin
from nbgrader.preprocessors import NbGraderPreprocessor

from floatlab.classroom.course import Course
from floatlab.classroom.nbgrader.formgrader import run_command
from floatlab.classroom.pages.tables import to_csv
from floatlab.classroom.results import StudentResult, read_results


class Grade(NbGraderPreprocessor):  # type: ignore[misc]
    """`floatlab grade`, for an `nbgrader autograde` whose settings do not call `configure`."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        course = Course.open(Path.cwd())  # nbgrader works from the course's root.
        student, name, notebook = map(
            resources["nbgrader"].get, ("student", "assignment", "notebook")
        )
        run_command(self, "grade", name, str(course.root))
        graded = course.folder("autograded") / student / name / f"{notebook}.ipynb"
        return nbformat.read(graded, 4), resources


class Export(ExportPlugin):  # type: ignore[misc]
    """nbgrader's own columns and then `status` and `notes`. Only graded work has a score."""

    COLUMNS = """assignment duedate timestamp student_id last_name first_name email raw_score
        late_submission_penalty score max_score status notes"""

    def export(self, gradebook: Any) -> None:
        course = Course.open(self.parent.coursedir.root)
        people = {student.id: student for student in gradebook.students}
        rows = []
        for assignment in gradebook.assignments:
            if self.assignment and assignment.name not in map(str, self.assignment):
                continue
            results = {result.student: result for result in read_results(course, assignment.name)}
            times = {each.student_id: each.timestamp for each in assignment.submissions}
            for student in sorted(people.keys() | results.keys()):
                if self.student and student not in map(str, self.student):
                    continue
                absent = StudentResult(student, student, "missing", None, assignment.max_score)
                result, person = results.get(student, absent), people.get(student)
                scores = [None] * 3
                if result.score is not None:
                    raw = sum(mark.score or 0.0 for mark in result.marks.values())
                    scores = [round(raw, 6), result.penalty, result.score]  # type: ignore[list-item]
                who = [getattr(person, key, None) for key in ("last_name", "first_name", "email")]
                when = [assignment.duedate, times.get(student)]
                end = [result.max_score, result.status, result.all_notes]
                rows.append([assignment.name, *when, student, *who, *scores, *end])
        path = Path(self.to or "grades.csv")
        self.log.info("Exporting grades to %s", path)
        path.write_text(to_csv(self.COLUMNS.split(), rows), encoding="utf-8", newline="")
