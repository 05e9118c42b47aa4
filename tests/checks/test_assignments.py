"""What must hold for every assignment."""

import inspect
from functools import cache
from itertools import product

import nbformat
import pytest

import floatlab as fl
from assignment_kit import ASSIGNMENTS, notebook, other_answers, verdicts
from floatlab.checks import CheckFailed
from floatlab.checks.calls import Answer, call_cases
from floatlab.checks.case_set import case_set
from floatlab.checks.catalogue import all_tasks
from floatlab.checks.exercise import Exercise, Project, Question
from floatlab.checks.judge import judge_function
from floatlab.checks.personal import Draw
from shell_kit import code_cells

each_assignment = pytest.mark.parametrize("assignment", ASSIGNMENTS)
solution_verdicts = cache(verdicts)
TASKS = list(all_tasks())
MISTAKES = [
    pytest.param(assignment, task, mistake, id=f"{assignment}-{task.name}-{mistake.name}")
    for assignment, task in TASKS
    for mistake in task.mistakes
]


def tasks_of(assignment):
    return [task for name, task in TASKS if name == assignment]


class Unpoliced(Answer):
    """A function from the library, judged without the rules on shortcuts."""

    name, cells = "answer", ()

    def __init__(self, function):
        self.function = function

    def call_cases(self, cases):
        return call_cases(self.function, cases)

    def within(self, harness):
        return self  # A mistake already gives what the harness would see.


def failure(*arguments, **options):
    try:
        fl.check(*arguments, **options)
    except CheckFailed as failed:
        return failed.verdict


def test_names_are_unique():
    assert len({task.name for _, task in TASKS}) == len(TASKS)


@each_assignment
def test_the_solution_passes_for_any_seed_id_and_term(assignment, seeds):
    for seed in seeds:
        answers = {"student_id": f"student_id = 'student {seed}'"}
        found = verdicts(assignment, seed=seed, answers=answers, term=f"term {seed}")
        assert [verdict.report for verdict in found if not verdict.passed] == []


@each_assignment
@pytest.mark.parametrize("answers", [{}, {"student_id": "student_id = 'a1'"}])
def test_a_blank_is_reported_as_unanswered(assignment, answers):
    found = verdicts(assignment, "exercises", answers=answers)
    assert [verdict.report for verdict in found if verdict.attempted] == []


@each_assignment
def test_differently_written_answers_pass(assignment, seeds):
    functions = {task.name for task in tasks_of(assignment) if isinstance(task, Exercise)}
    styles = list(other_answers(assignment))
    assert len(styles) >= 2
    for seed, answers in product(seeds, styles):
        assert functions <= set(answers)
        found = verdicts(assignment, seed=seed, answers=answers)
        assert [verdict.report for verdict in found if not verdict.passed] == []


@pytest.mark.parametrize(("assignment", "task", "mistake"), MISTAKES)
def test_each_mistake_fails_with_its_own_hint(assignment, task, mistake):
    if isinstance(task, Exercise):
        parts = {v.part for v in solution_verdicts(assignment) if v.exercise == task.name}
        found = [failure(task.name, Unpoliced(mistake.function), part) for part in parts]
    else:
        found = []
        for student in map(str, range(12)):
            given = task.draw(Draw(student, "", task.name)) if task.draw else {}
            outcome = call_cases(mistake.function, [tuple(given.values())])[0]
            found.append(failure(task.name, outcome.value, student_id=student))
    named = [verdict for verdict in found if verdict and verdict.mistake == mistake.name]
    assert named, [verdict and verdict.report for verdict in found]
    assert "".join(mistake.hint.split()) in "".join(named[0].report.split())


@pytest.mark.slow
@each_assignment
def test_no_seed_changes_the_verdict_on_a_mistake(assignment, seeds):
    for task in (task for task in tasks_of(assignment) if isinstance(task, Exercise)):
        parts = {v.part for v in solution_verdicts(assignment) if v.exercise == task.name}
        for mistake, part in product(task.mistakes, parts):
            answer = Unpoliced(mistake.function)
            passed = {judge_function(task, answer, part, seed).passed for seed in seeds}
            assert len(passed) == 1, (task.name, mistake.name, part)


@each_assignment
def test_the_test_cells_cover_every_task_and_every_case(assignment):
    found = solution_verdicts(assignment)
    assert {verdict.exercise for verdict in found} == {task.name for task in tasks_of(assignment)}
    for task in tasks_of(assignment):
        if isinstance(task, Exercise):
            parts = [verdict.part for verdict in found if verdict.exercise == task.name]
            checked = sum(len(case_set(task, part, 0).cases) for part in parts)
            assert checked == len(case_set(task, None, 0).cases), task.name


@each_assignment
def test_has_the_expected_parts(assignment):
    tasks = tasks_of(assignment)
    cells = nbformat.read(notebook("solutions", assignment), 4).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    written = [c.metadata.nbgrader for c in cells if c.cell_type == "markdown" and c.metadata]
    answers = {
        cell.grade_id
        for cell in code_cells(notebook("solutions", assignment))
        if cell.role == "answer"
    }
    assert len(tasks) >= 6
    assert any(isinstance(task, Question) and task.draw for task in tasks)
    assert [marks.points for marks in written if marks.solution] == [0]
    for task in tasks:
        assert task.name in answers
        assert len(task.hints) >= 2, task.name
        # A project makes its own diagnoses, which test_clinic.py and test_capstone.py try.
        assert len(task.mistakes) >= 2 or isinstance(task, Project), task.name
        if isinstance(task, Exercise):
            kinds = [each.kind for each in inspect.signature(task.reference).parameters.values()]
            assert inspect.Parameter.VAR_POSITIONAL not in kinds, "a report names each argument"
            assert f"**Rules for `{task.name}`:** {task.rules}" in text


@each_assignment
def test_a_report_calls_each_argument_what_the_task_does(assignment):
    stubs = {cell.grade_id: cell.source for cell in code_cells(notebook("exercises", assignment))}
    for task in (task for task in tasks_of(assignment) if isinstance(task, Exercise)):
        names = list(task.named(case_set(task, None, 0).cases[0]))
        assert f"def {task.name}({', '.join(names)})" in stubs[task.name]
        assert {*task.shrink.axes, *task.shrink.digits} <= set(names)
