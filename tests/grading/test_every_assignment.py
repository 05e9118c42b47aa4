"""Each shipped assignment gives the same verdicts in the sandbox as at home."""

import sys

import pytest

from assignment_kit import ASSIGNMENTS, notebook, other_answers
from class_kit import Notebook
from floatlab.grading.assignment import Assignment
from floatlab.grading.grader import Grader
from floatlab.grading.notebook import read_cells
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="isolation takes Linux")


@pytest.fixture(scope="module")
def launcher():
    with Launcher("landlock", Limits()) as launcher:
        yield launcher


def load(name):
    return Assignment.load(notebook("exercises", name), notebook("solutions", name))


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_right_answers_score_in_full_and_a_blank_scores_nothing(launcher, name):
    grader = Grader(load(name), launcher, seed=12345)
    points = {c.grade_id: c.points for c in grader.assignment.cells if c.points is not None}

    def scores(submission):
        return grader.grade(read_cells(submission.bytes())).scores.points

    assert not grader.failed_by_solution
    assert scores(Notebook(notebook("solutions", name)).strip()) == points
    assert set(scores(Notebook(notebook("exercises", name))).values()) == {0}
    for answers in other_answers(name):
        submission = Notebook(notebook("solutions", name))
        for cell, source in answers.items():
            submission.set(cell, source)
        assert scores(submission) == points


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_an_assignment_is_told_from_the_others_and_from_its_lesson(name):
    assignment = load(name)
    for other in ASSIGNMENTS:
        for folder in ("solutions", "exercises"):
            work = Notebook(notebook(folder, other))
            for content in (work.bytes(), work.strip().bytes()):
                assert (assignment.inspect(content).problem is None) == (other == name)
    lesson = notebook("solutions", name).parents[2] / "notebooks" / f"{name}.ipynb"
    assert assignment.inspect(lesson.read_bytes()).problem
