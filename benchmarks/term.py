"""The teacher's other work for a class of 1,000, with a budget from a class a tenth its size."""

import csv
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import COMMAND, Row, timed_python

from floatlab.classroom.course import Course
from floatlab.classroom.new_course import create_course
from grading import write_class

NAME = "01_bit_layout"
SECONDS, MEGABYTES = 20, 500

# `grade` does this as it goes. Here it is alone: read each notebook, compare, and show both sides.
COPY_CHECK = """
from floatlab.classroom.copying.notices import find_notices
from floatlab.classroom.copying.traces import Tracer
from floatlab.classroom.course import Course
from floatlab.classroom.pages.report import report_page
from floatlab.classroom.results import read_results
from floatlab.classroom.students_version import prepare
from floatlab.grading.notebook import read_cells
from floatlab.grading.rebuild import rebuild

course = Course.open(".")
assignment = prepare(course, course.assignments[0])
tracer, results = Tracer(assignment), read_results(course, assignment.name)
for result in results:
    [path] = (course.folder("submitted") / result.student).glob("*/*.ipynb")
    result.grading.traces = tracer.traces(rebuild(assignment, read_cells(path.read_bytes())))
assert sum(map(bool, find_notices(results).values())) > 0.9 * len(results)
report_page(course, assignment, results, [])
"""


def rows() -> Iterator[Row]:
    small, large = _term(100), _term(1000)
    for what, (seconds, memory) in large.items():
        if memory > MEGABYTES:
            raise AssertionError(f"{what} took {memory:.0f} MB")
        growth = f"{seconds / small[what][0]:.1f}x the time of 100"
        yield Row(f"{what}, 1,000 students in {memory:.0f} MB, {growth}", seconds, target=SECONDS)


def _term(students: int) -> dict[str, tuple[float, float]]:
    """Everyone has copied the worked solution, which is the worst case for the report."""
    with tempfile.TemporaryDirectory() as folder:
        course = _graded_class(Path(folder), students).root
        sheet = course / "marks" / f"{NAME}.csv"
        times = {"copy check": timed_python(course, COPY_CHECK)}
        times["marks, writing the sheet"] = timed_python(course, COMMAND, "marks", NAME)
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            table = [row | {"mark": "2", "comment": "Good."} for row in csv.DictReader(file)]
        with sheet.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, table[0])
            writer.writeheader()
            writer.writerows(table)
        times["marks, reading it back"] = timed_python(course, COMMAND, "marks", NAME, str(sheet))
        times["feedback zip"] = timed_python(
            course, COMMAND, "export", NAME, "--feedback", "out.zip"
        )
        times["totals"] = timed_python(course, COMMAND, "totals")
        return times


def _graded_class(folder: Path, students: int) -> Course:
    course, download = create_course(folder / "course", assignments=[NAME]), folder / "download"
    source = course.source / NAME / f"{NAME}.ipynb"
    notebook = json.loads(source.read_bytes())
    notebook["cells"][-1]["metadata"]["nbgrader"]["points"] = 3  # The written answer.
    source.write_text(json.dumps(notebook))
    write_class(course, NAME, students, download)
    for number, path in enumerate(sorted(download.iterdir())):
        path.rename(download / f"student_{10_000 + number}_{90_000 + number}_hw.ipynb")
    timed_python(course.root, COMMAND, "grade", NAME, str(download))
    return course
