"""What is noted as copying, what is not, and where the note may go."""

import ast
import itertools
import re
import tomllib
from types import SimpleNamespace

import pytest

from assignment_kit import ASSIGNMENTS, ROOT, notebook, other_answers
from class_kit import NAME, WRITTEN, Notebook, blank, feedback, grade, rows, source_path, zipped
from floatlab.classroom.copying.notices import find_notices
from floatlab.classroom.copying.traces import Tracer, reference_source
from floatlab.classroom.records import Grading
from floatlab.grading.assignment import Assignment
from floatlab.grading.notebook import Cell


def load(name):
    return Assignment.load(notebook("exercises", name), notebook("solutions", name))


def noticed(assignment, class_):
    """The notices on each of these students, given as {student: {answer: source}}."""
    tracer = Tracer(assignment)

    def result(student, answers):
        cells = [Cell(True, text, nbgrader={"grade_id": n}, role="answer") for n, text in answers]
        grading = Grading(traces=tracer.traces(cells))
        return SimpleNamespace(student=student, name=student, logins=(), grading=grading)

    found = find_notices([result(student, each.items()) for student, each in class_.items()])
    return {student: notices for student, notices in found.items() if notices}


def disguised(source):
    """With other names for all variables, no comments or docstrings, and some idle lines."""
    tree = ast.parse(source)
    own = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
    own |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    for node in ast.walk(tree):
        for field in ("id", "arg"):
            if getattr(node, field, None) in own and not isinstance(node, ast.keyword):
                setattr(node, field, f"my_{getattr(node, field)[::-1]}")
        if isinstance(node, ast.FunctionDef):
            node.body[: bool(ast.get_docstring(node))] = ast.parse("unused = 0; print(1)").body
    return ast.unparse(tree)


def worked(assignment):
    answers = (cell for cell in assignment.solution if cell.nbgrader.get("solution"))
    return {cell.grade_id: cell.source for cell in answers if cell.is_code}


def independent(name):
    """The other correct answers, and each set of first tries dealt out as students' notebooks."""
    class_ = {f"correct {n}": answers for n, answers in enumerate(other_answers(name))}
    for path in ROOT.glob(f"tests/first_tries/*/{name}.toml"):
        tries = tomllib.loads(path.read_text(encoding="utf-8"))["try"]
        for exercise, group in itertools.groupby(tries, lambda each: each["exercise"]):
            for number, each in enumerate(group):
                class_.setdefault(f"{path.parent.name} {number}", {})[exercise] = each["source"]
    return class_


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_independent_answers_are_not_noted_and_disguised_copies_are(name):
    assignment, honest = load(name), independent(name)
    assert len(honest) >= 2 and noticed(assignment, honest) == {}
    if name == "14_clinic":  # Two repairs of one program are mostly that program.
        assert noticed(assignment, {"ada": honest["correct 0"], "bo": honest["correct 0"]}) == {}
        assert noticed(assignment, {"ada": worked(assignment)})
        return
    copies = {"of the solution": worked(assignment), "of a friend": honest["correct 0"]}
    copies = {s: {n: disguised(text) for n, text in each.items()} for s, each in copies.items()}
    found = noticed(assignment, honest | copies)
    assert found.keys() == {*copies, "correct 0"}
    assert [notice.published for notice in found["of the solution"]][:1] == ["solution"]
    assert found["of a friend"][-1].other == "correct 0"


def test_the_librarys_own_answers_are_known():
    assignment = load("05_loss_scaling")
    copied = {name: disguised(reference_source(name)) for name in worked(assignment)}
    assert "reference" in [each.published for each in noticed(assignment, {"ada": copied})["ada"]]


def test_one_answer_that_many_share_is_the_obvious_one_but_a_whole_notebook_is_not():
    assignment, (answers, _) = load(NAME), other_answers(NAME)
    longest = max(answers, key=lambda name: len(answers[name]))
    assert noticed(assignment, {str(n): {longest: answers[longest]} for n in range(30)}) == {}
    assert len(noticed(assignment, {str(n): answers for n in range(30)})) == 30


def test_a_loop_that_the_task_all_but_dictates_is_not_enough():
    assignment, (one, other) = load("13_pytorch"), other_answers("13_pytorch")
    for source in (one["train_epoch"], disguised(worked(assignment)["train_epoch"])):
        same = {"train_epoch": source}
        assert noticed(assignment, {"ada": one | same, "bo": other | same}) == {}


def test_the_instructor_sees_both_sides_and_no_student_or_score_does(course, tmp_path):
    def own(student_id, answers):
        made = blank(course).set("student_id", f"student_id = {student_id!r}")
        for name, source in answers.items():
            made.set(name, source)
        return made

    first, second = other_answers(NAME)
    essay = "It is <b>exact</b>. " + " ".join(f"word{n}" for n in range(50))
    files = {
        "ada_101_9001_hw.ipynb": Notebook(source_path(course)).set(
            "student_id", "student_id = 'a'"
        ),
        "bo_102_9002_hw.ipynb": own("bo", first),
        "cy_103_9003_hw.ipynb": own("Eng7", {}),
        "di_104_9004_hw.ipynb": own("di", {WRITTEN: essay}),
        "fay_106_9006_hw.ipynb": own("fay", second | {WRITTEN: essay.upper()}),
    }
    roster = tmp_path / "roster.csv"
    roster.write_text("id,name,email\n105,Ed Eng,eng7@example.edu\n102,Bo,bo@example.edu\n")
    alone = grade(course, zipped(tmp_path / "1.zip", dict(list(files.items())[:4])))
    page = feedback(course, "104")
    results = grade(course, zipped(tmp_path / "2.zip", files), roster=roster)
    assert {s for s, result in results.items() if result.copying} == {"101", "103", "104", "106"}
    assert results["103"].copying[0].other == "105"
    assert not alone["104"].copying and feedback(course, "104") == page
    assert all((r.status, r.score) == ("graded", results[s].score) for s, r in alone.items())
    assert results["101"].score == 22 and "markers" not in feedback(course, "101")

    report = (course.root / "grades" / f"{NAME}.html").read_text("utf-8")
    pairs = re.findall(r'(?s)<div class="pair">(.*?)</details>', report)
    assert "position_of" in pairs[0] and "word49" in pairs[-1] and "WORD49" in pairs[-1]
    assert "<b>exact" not in report
    assert "markers" in rows(course.root / "grades" / f"{NAME}.csv")[0]["notes"]
