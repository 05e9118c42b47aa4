"""nbgrader's own commands and executor, in a course that has none of floatlab's configuration."""

import csv
import shutil
import subprocess
import sys

import nbformat
import pytest

from assignment_kit import notebook, other_answers
from kernel_kit import own_sockets
from shell_kit import code_cells

NAME = "01_bit_layout"
FULL = sum(cell.points or 0 for cell in code_cells(notebook("solutions", NAME)))


def nbgrader(course, *words):
    with own_sockets() as sockets:
        settings = [f"--KernelManager.{name}={value}" for name, value in sockets.items()]
        command = [sys.executable, "-m", "nbgrader", *words, *settings]
        run = subprocess.run(command, cwd=course, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = tmp_path_factory.mktemp("stock")
    shutil.copytree(notebook("solutions", NAME).parent, course / "source" / NAME)
    nbgrader(course, "generate_assignment", NAME)
    solved = {cell.grade_id: cell.source for cell in code_cells(notebook("solutions", NAME))}
    noisy = "bits_for_digits = lambda d: np.float64(1e308) * 10 and (10**d).bit_length() - 1"
    students = {
        "solved": solved,
        "blank": {},
        "different": solved | next(other_answers(NAME)) | {"bits_for_digits": noisy},
        "mistaken": solved | {"binary_number": "binary_number = 5.3"},
    }
    for student, answers in students.items():
        book = nbformat.read(course / "release" / NAME / f"{NAME}.ipynb", 4)
        for cell in book.cells:
            cell.source = answers.get(cell.id, cell.source)
        (course / "submitted" / student / NAME).mkdir(parents=True)
        nbformat.write(book, course / "submitted" / student / NAME / f"{NAME}.ipynb")
    nbgrader(course, "autograde", NAME)
    return course


def test_validate(course):
    assert "passes all the tests" in nbgrader(course, "validate", f"source/{NAME}/{NAME}.ipynb")
    failed = nbgrader(course, "validate", f"submitted/mistaken/{NAME}/{NAME}.ipynb")
    assert "VALIDATION FAILED ON 1 CELL" in failed


def test_exported_scores(course):
    nbgrader(course, "export")
    with (course / "grades.csv").open() as file:
        scores = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    assert scores == {"solved": FULL, "blank": 0, "different": FULL, "mistaken": FULL - 1}


def test_feedback_has_the_hint(course):
    nbgrader(course, "generate_feedback", NAME, "--student", "mistaken")
    page = (course / "feedback" / "mistaken" / NAME / f"{NAME}.html").read_text("utf-8")
    assert "the three bits count eighths" in " ".join(page.split())
