"""Each kind of submission that a class really hands in, graded together in the real sandbox."""

import json

import nbformat
import pytest
from nbgrader.api import Gradebook
from nbgrader.nbgraderformat import MetadataValidator

from class_kit import NAME, answered, blank, feedback, grade, lost, rows, with_limits
from floatlab.study.files import course_source
from notebook_kinds import DIGITS, FULL_MARKS, LOSES_ONE, WRONG

UNREADABLE = {
    "empty": (b"", "empty"),
    "cut short": (b'{"cells": [{"cell_type": "co', "not valid JSON"),
    "nested": (b"[" * 200_000, "not valid JSON"),
    "essay.pdf": (b"%PDF-1.7\n", "PDF"),
    "export.html": (b"<!DOCTYPE html><html>", "web page"),
    "settings": (b'{"theme": "dark"}', "no cells"),
    "long": (json.dumps({"cells": [{"source": "#" * 1_100_000}]}).encode(), "longer than"),
    "lesson": ((course_source() / "notebooks" / f"{NAME}.ipynb").read_bytes(), "the lesson"),
    "other": (next(course_source().glob("exercises/02*/*.ipynb")).read_bytes(), "not this"),
}


@pytest.fixture(scope="module")
def graded(new_course):
    course = with_limits(new_course(), cell_seconds=1, scratch_seconds=0.2, memory_mb=200)
    edits = FULL_MARKS | LOSES_ONE
    notebooks = {kind: edit(answered(course, kind)) for kind, edit in edits.items()}
    notebooks |= {kind: content for kind, (content, _) in UNREADABLE.items()}
    notebooks["renamed/hw (1).ipynb"] = answered(course, "renamed")
    notebooks["two copies/work.ipynb"] = answered(course, "two copies")
    notebooks["two copies/work (1).ipynb"] = blank(course)
    notebooks["blank"] = blank(course)
    notebooks["blank and stripped"] = blank(course).strip()
    solution = course.source / NAME / f"{NAME}.ipynb"
    notebooks["runs the solution"] = blank(course).add(f"%run {solution}", before=f"check_{DIGITS}")
    notebooks["own term"] = answered(course, "t").set("setup", 'import floatlab as fl\nTERM = "x"')
    for kind, output in {"saved pass": [], "saved failure": [{"output_type": "error"}]}.items():
        notebooks[kind] = answered(course, kind).set(DIGITS, WRONG)
        notebooks[kind][f"check_{DIGITS}"].update(execution_count=7, outputs=output)
    notebooks["twin one"], notebooks["twin two"] = answered(course, "S 1"), answered(course, "s1")
    return course, grade(course, notebooks)


@pytest.mark.parametrize("kind", [*FULL_MARKS, "renamed", "two copies"])
def test_correct_work_gets_full_marks(graded, kind):
    result = graded[1][kind]
    assert not lost(result)
    assert result.score == result.max_score > 0


@pytest.mark.parametrize("kind", LOSES_ONE)
def test_a_bad_answer_loses_only_its_own_exercise(graded, kind):
    assert lost(graded[1][kind]) == {f"check_{DIGITS}"}


@pytest.mark.parametrize("kind", ["blank", "blank and stripped", "runs the solution"])
def test_no_work_earns_nothing(graded, kind):
    assert (graded[1][kind].status, graded[1][kind].score) == ("graded", 0)


@pytest.mark.parametrize("kind", UNREADABLE)
def test_unreadable_work_has_its_cause_and_no_score(graded, kind):
    course, _ = graded
    table = {row["student"]: row for row in rows(course.root / "grades" / f"{NAME}.csv")}
    row = table[kind.partition(".")[0]]
    assert list(row) == ["student", "status", "score", "max_score", "notes"]
    assert (row["status"], row["score"]) == ("unreadable", "")
    assert UNREADABLE[kind][1] in row["notes"]
    assert "This is not a zero" in feedback(course, row["student"])


def test_notes_say_what_was_stopped_shared_or_changed(graded):
    notes = {student: "; ".join(result.notes) for student, result in graded[1].items()}
    assert "limit of 1 s" in notes["loops under except"]
    assert "ended abruptly" in notes["exits"]
    assert "MB to disk" in notes["takes all disk"]
    assert "also used by twin two" in graded[1]["twin one"].all_notes
    assert "another term" in notes["own term"]
    assert "another term" in notes["by hand in the public copy"]
    assert "refused a process" in notes["process pool"]
    assert "out of memory" in notes["takes all memory"]
    assert "passed when the notebook was saved" in notes["saved pass"]
    assert notes["saved failure"] == notes["needs pandas"] == ""
    assert "nothing is answered" in notes["blank"]
    assert "nothing is answered" in notes["blank and stripped"]
    assert f"no cell for {DIGITS}" in notes["answer deleted"]
    assert notes["wrong"] == notes["answer in a new cell"] == ""
    assert notes["plain"] == notes["endless loop"] == ""
    assert "twin two" not in feedback(graded[0], "twin one")


def test_feedback_shows_the_counterexample_and_the_hint(graded):
    course, results = graded
    [(exercise, mistake)] = results["wrong"].grading.mistakes
    page = feedback(course, "wrong")
    assert exercise == DIGITS
    assert all(text in page for text in ("cases differ", "yours", "expected", mistake))
    assert mistake in (course.root / "grades" / f"{NAME}.html").read_text("utf-8")
    assert "np.float16, which the task rules out" in feedback(course, "takes a shortcut")


def test_a_second_look_reports_the_answer_and_not_the_order(graded):
    course, results = graded
    assert (
        results["wrong helper below the check"].grading.mistakes
        == results["wrong"].grading.mistakes
    )
    assert "NameError" not in feedback(course, "wrong helper below the check")
    assert not results["mended in a cell below the check"].grading.mistakes


def test_output_is_cut_and_pictures_are_kept(graded):
    course, _ = graded
    assert "output was cut" in feedback(course, "huge print")
    assert len(feedback(course, "huge print")) < 100_000
    assert "data:image/png;base64,iVBOR" in feedback(course, "plot")
    assert "skipped in grading" in feedback(course, "pip magic")


def test_nbgrader_reads_the_same_scores_and_valid_notebooks(graded):
    course, results = graded
    with Gradebook(f"sqlite:///{course.root / 'gradebook.db'}", "floatlab") as book:
        scores = {each.student_id: each.score for each in book.assignment_submissions(NAME)}
        assert not book.find_notebook(NAME, NAME).needs_manual_grade
    assert scores == {student: r.score for student, r in results.items() if r.status == "graded"}
    for student in ("odd metadata", "stripped and in one cell", "duplicate is wrong", "plot"):
        notebook = nbformat.read(course.root / "autograded" / student / NAME / f"{NAME}.ipynb", 4)
        nbformat.validate(notebook)
        MetadataValidator().validate_nb(notebook)
