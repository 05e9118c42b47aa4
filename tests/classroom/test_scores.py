"""A score is never a guess, and a student sees only what is meant for them."""

import json
import shutil

import nbformat
import pytest

from class_kit import (
    NAME,
    WRITTEN,
    add_negate,
    answered,
    blank,
    edit_source,
    feedback,
    give_points,
    grade,
    gradebook,
    hand_in,
    mark,
    run_grade,
    snapshot,
    zipped,
)
from floatlab.classroom.course import Course
from floatlab.classroom.pages.summary import summary
from floatlab.classroom.results import read_results
from floatlab.classroom.sites.gradescope import build_autograder, run_autograder
from floatlab.cli import main


def standing(result):
    return result.status, result.score


def configure(course, text):
    with (course.root / "nbgrader_config.py").open("a") as config:
        config.write(f"{text}\n")
    return Course.open(course.root)


def test_a_number_on_the_last_line_is_held_between_none_and_all(course):
    edit_source(course, lambda nb: nb.set("check_split_code", "2 - binary_number + 5.375"))
    given = {"a": "5.375", "b": "6.875", "c": "9", "d": "0", "e": "math.nan", "f": "math.inf"}
    class_ = {
        s: answered(course, s).set("binary_number", f"binary_number = {x}")
        for s, x in given.items()
    }
    points = [result.marks["check_split_code"].score for result in grade(course, class_).values()]
    assert points == [2, 0.5, 0, 2, 0, 0]


@pytest.mark.parametrize("change", [1, 10, "resubmits"])
def test_a_mark_for_other_points_or_other_work_is_asked_for_again(course, change):
    give_points(course, 3)
    grade(course, {"ada": answered(course)})
    mark(course, "ada", 2.5)
    assert standing(grade(course, force=True)["ada"]) == ("graded", 24.5)
    if change == "resubmits":
        grade(course, {"ada": answered(course).set(WRITTEN, "Second thoughts.")})
    else:
        give_points(course, change)
    assert read_results(course, NAME)[0].score is None
    for _ in range(2):
        assert standing(grade(course, force=True)["ada"]) == ("needs_marking", None)
    assert "2.5 of" not in feedback(course, "ada")
    mark(course, "ada", 1 if change == 1 else 2.5)
    assert grade(course)["ada"].score == (23 if change == 1 else 24.5)


def test_a_mark_that_a_script_gives_through_nbgraders_api_counts(course):
    give_points(course)
    grade(course, {"ada": answered(course)})
    with gradebook(course) as book:
        book.find_grade(WRITTEN, NAME, NAME, "ada").manual_score = 2
        book.db.commit()
    assert grade(course)["ada"].score == 24


def test_a_written_answer_in_a_cell_of_the_students_own_is_left_for_a_person(course):
    give_points(course)
    edit_source(course, add_negate)
    stub = blank(course)[WRITTEN]["source"]

    def written(student, *cell):
        notebook = answered(course, student).set(WRITTEN, stub)
        return notebook.add(*cell) if cell else notebook

    class_ = {
        "comment": written("a", "# BF16 keeps 2.4 digits.", "negate"),
        "string": written("b", "'BF16 keeps 2.4 digits.'", None),
        "not python": written("c", "BF16 keeps 2.4 digits.", None),
        "text above": written("d", "Question 11: BF16 keeps 2.4 digits.", "setup", "markdown"),
        "stripped": written("e", "# BF16 keeps 2.4 digits.", None).strip(),
        "in a check": written("h").set("check_negate", "# BF16 keeps 2.4 digits."),
        "blank": written("f"),
        "scratch work": written("g", "1 + 1"),
    }
    found = {student: standing(result) for student, result in grade(course, class_).items()}
    sure = dict.fromkeys(("blank", "scratch work"), ("graded", 24))
    assert found == dict.fromkeys(class_, ("needs_marking", None)) | sure


@pytest.mark.parametrize(("decision", "score"), [("zero", 22), ("full", 24)])
def test_an_exercise_that_was_added_later_is_settled_once_for_all(course, decision, score):
    early = {name: answered(course, name) for name in ("ada", "bo", "cy")}
    late_comer = {"cy": early.pop("cy")}
    early["bo"].strip()
    edit_source(course, add_negate)
    skipped = answered(course, "di").set("negate", blank(course)["negate"]["source"])
    results = grade(course, early | {"di": skipped})
    assert [r.score for r in results.values()] == [None, None, 22]
    assert "--added" in results["ada"].notes[0]
    assert main(["grade", "01", "--added", decision, "--course", str(course.root)]) == 0
    results = grade(course, late_comer, force=True)
    assert [r.score for r in results.values()] == [score, score, score, 22]


@pytest.mark.parametrize("command", [["release", "01"], ["export", "01", "--gradescope"]])
def test_a_source_that_fails_its_own_tests_does_not_go_out(course, command, capsys):
    edit_source(course, lambda notebook: notebook.delete("split_code", "check_split_code"))
    before = snapshot(course.root)
    assert main([*command, "--course", str(course.root)]) == 1
    assert "check_decode_normal" in capsys.readouterr().err
    assert snapshot(course.root) == before


def late_class(course, tmp_path):
    files = {
        "a_1_91_hw.ipynb": answered(course, "a"),
        "b_LATE_2_92_hw.ipynb": answered(course, "b"),
    }
    return zipped(tmp_path / "download.zip", files)


def test_a_late_policy_applies_to_canvass_flag_and_to_later_marks(course, tmp_path):
    give_points(course)
    lenient, course = course, configure(course, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    grade(course, late_class(course, tmp_path))
    grade(course, {"2": answered(course, "b").add("'An emailed correction is no earlier.'")})
    mark(course, "1", 3)
    mark(course, "2", 3)
    assert [result.score for result in read_results(course, NAME)] == [25, 0]
    grade(course)
    with gradebook(course) as book:
        assert book.find_submission(NAME, "2").score == 25
        assert book.find_submission(NAME, "2").late_submission_penalty == 25
    assert grade(lenient)["2"].score == 25


BY_THE_DAY = """
from nbgrader.plugins import BasePlugin
class ByTheDay(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return 1 + total_seconds_late // 86400
c.AssignLatePenalties.plugin_class = ByTheDay
"""


def test_a_policy_that_asks_how_late_is_not_guessed_at(course, tmp_path):
    course = configure(course, BY_THE_DAY)
    results = grade(course, late_class(course, tmp_path))
    assert [standing(r) for r in results.values()] == [("graded", 22), ("needs_marking", None)]
    with gradebook(course) as book:
        book.update_or_create_assignment(NAME, duedate="2030-01-10 09:00:00 UTC")
    (course.root / "submitted/2" / NAME / "timestamp.txt").write_text("2030-01-12 10:00")
    assert grade(course, late_class(course, tmp_path))["2"].score == 19
    (course.root / "submitted/2" / NAME / "timestamp.txt").write_text("2030-01-10 10:00")
    assert grade(course)["2"].score == 21


def test_lateness_goes_with_the_file_as_it_first_came(course, tmp_path):
    course = configure(course, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    grade(course, {"a_1_91_hw.pdf": b"%PDF"})
    grade(course, {"1": answered(course, "a")})
    assert grade(course, {"a_LATE_1_95_hw": answered(course, "a")})["1"].score == 22
    late = hand_in(tmp_path / "in", {"b_LATE_2_96_hw": answered(course, "b")})
    assert grade(course, late, student="2")["2"].score == 0


@pytest.mark.parametrize("line", ["c.LateSubmissionPlugin.penalty_method = 'half'", "c.x = ("])
def test_a_fault_in_the_instructors_settings_is_named(course, line, capsys):
    grade(course, {"ada": answered(course)})
    with (course.root / "nbgrader_config.py").open("a") as config:
        config.write(line)
    assert main(["grade", "01", "--course", str(course.root)]) == 1
    assert "nbgrader_config.py" in capsys.readouterr().err


def test_extra_credit_and_comments_do_not_pass_to_other_work_unseen(course):
    grade(course, {"ada": answered(course).set("binary_number", "binary_number = 0")})
    mark(course, "ada", None, "Look again.")
    with gradebook(course) as book:
        book.find_grade("check_binary_number", NAME, NAME, "ada").extra_credit = 1
        book.db.commit()
    assert grade(course)["ada"].score == 22 and "earlier version" not in feedback(course, "ada")
    grade(course, {"ada": answered(course)})
    assert grade(course, force=True)["ada"].score is None
    assert "earlier version" in feedback(course, "ada")


@pytest.mark.parametrize("score", [-1, 3.5])
def test_a_mark_out_of_range_is_no_score(course, score):
    give_points(course)
    grade(course, {"ada": answered(course)})
    mark(course, "ada", score)
    result = grade(course)["ada"]
    assert result.score is None and "between 0" in result.notes[0]


def test_added_settles_only_what_was_added_and_is_not_yet_settled(course):
    work = answered(course)
    del work.cells[work.index("bits_for_digits") - 1 : work.index("bits_for_digits") + 2]
    edit_source(course, add_negate)
    assert grade(course, {"ada": work}, added="zero")["ada"].score == 21

    def another(notebook):
        notebook.add(
            "### BEGIN SOLUTION\nextra = 1\n### END SOLUTION", None, solution=True, grade_id="x"
        )
        return notebook.add(
            "assert extra", None, grade=True, locked=True, grade_id="check_x", points=5
        )

    edit_source(course, another)
    assert grade(course, added="full")["ada"].score == 26


def test_the_term_is_the_one_that_was_changed_last(course):
    settings = course.root / "floatlab.toml"
    settings.write_text(settings.read_text().replace('"spring"', '"été 2030"'))
    course = Course.open(course.root)
    assert 'TERM = "été 2030"' in blank(course)["setup"]["source"]
    edit_source(course, lambda nb: nb.set("setup", nb["setup"]["source"].replace("été", "resit")))
    assert 'TERM = "resit 2030"' in blank(course)["setup"]["source"]


def test_a_students_term_stays_text(course, tmp_path):
    term = 'TERM = \'"+str(open("x","w"))+"\'\nimport floatlab as fl'
    work = answered(course).set("setup", term).set("binary_number", "binary_number = 0")
    result = grade(course, {"ada": work})["ada"]
    assert (result.score, len(result.notes)) == (21, 1)


def test_hidden_tests_and_mark_schemes_stay_hidden(course, tmp_path):
    scheme = "Draw it.\n=== BEGIN MARK SCHEME ===\nA point for the zebra.\n=== END MARK SCHEME ==="
    edit_source(course, add_negate)
    edit_source(
        course,
        lambda nb: nb.add(
            scheme, None, "markdown", task=True, locked=True, grade_id="draw", points=1
        ),
    )
    work = answered(course).set("negate", "def negate(code, fmt):\n    return code | 0x8000")
    grade(course, {"ada": work})
    build_autograder(course, NAME, tmp_path / "a.zip")
    shutil.unpack_archive(tmp_path / "a.zip", tmp_path / "source")
    hand_in(tmp_path / "submission", {"hw": work})
    run_autograder(tmp_path, ("landlock",))
    for seen in (feedback(course, "ada"), (tmp_path / "results/results.json").read_text()):
        assert "a negative number should become positive" in seen
        assert "0xB8" not in seen and "zebra" not in seen
    assert "Draw it." in feedback(course, "ada")
    assert "Your own cell" not in feedback(course, "ada")
    assert "zebra" in (course.root / "autograded/ada" / NAME / f"{NAME}.ipynb").read_text()


def test_the_median_is_of_everyone_and_provisional_while_marks_are_missing(course, tmp_path):
    give_points(course)
    class_ = {"a": answered(course, "a"), "b": answered(course, "b"), "c": blank(course)}
    text = summary(course, run_grade(course, hand_in(tmp_path / "in", class_)))
    assert "Provisional" in text and "median 22," in text
    assert "Provisional median 22 " in (course.root / "grades" / f"{NAME}.html").read_text("utf-8")
    mark(course, "a", 1)
    mark(course, "b", 3)
    run = run_grade(course)
    assert "Provisional" not in summary(course, run) and "median 23," in summary(course, run)
    assert [(change.who, change.after) for change in run.changes] == [("a", "23"), ("b", "25")]


def test_a_comment_is_markdown_with_maths_and_never_html(course):
    grade(course, {"ada": answered(course)})
    mark(
        course,
        "ada",
        0,
        "**Nearly**: it is $2^{-24}$, not `<b>` or $\\nonsense$.\n<script>x</script>",
    )
    grade(course)
    comment = feedback(course, "ada").partition('class="comment"')[2]
    assert "<strong>Nearly</strong>" in comment and "<msup>" in comment
    assert "<b>" not in comment and "<script>" not in comment and "\\nonsense" in comment


def test_a_saved_live_notebook_is_kept_and_changes_nothing(course):
    grade(course, {"ada": answered(course)})
    page, live = feedback(course, "ada"), course.root / "autograded/ada" / NAME / f"{NAME}.ipynb"
    notebook = nbformat.read(live, 4)
    notebook.cells.append(nbformat.v4.new_code_cell("'a note to myself'"))
    nbformat.write(notebook, live)
    assert len(run_grade(course).remarks) == 1
    assert feedback(course, "ada") == page
    [kept] = course.root.glob("backups/ada/*.ipynb")
    assert json.loads(kept.read_bytes())["cells"][-1]["source"] == ["'a note to myself'"]
