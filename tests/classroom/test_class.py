"""A course over time: regrading, rosters, marks given by hand, and runs that are killed."""

import re
import subprocess
import sys
import time

import psutil
import pytest

from class_kit import (
    NAME,
    WRITTEN,
    answered,
    blank,
    edit_source,
    feedback,
    give_points,
    grade,
    gradebook,
    hand_in,
    lost,
    mark,
    rows,
    run_grade,
    with_limits,
    worth,
    zipped,
)
from floatlab.classroom.course import Course
from floatlab.classroom.new_course import create_course
from floatlab.classroom.results import read_results
from floatlab.cli import main
from floatlab.grading.rebuild import rebuild
from process_kit import assert_all_end


def test_init_sets_the_term_and_a_secret_of_its_own(course, tmp_path):
    assert 'TERM = "spring"' in blank(course)["setup"]["source"]
    assert len(course.secret_seed) == 64
    assert course.seed(NAME) != course.seed("another")
    assert (course.root / "secret_seed.txt").stat().st_mode & 0o077 == 0
    for path, options, cause in [
        (course.root, {}, "already a course"),
        (course.root.parent, {}, "not empty"),
        (tmp_path / "a", {"term": 'x"; import os'}, "a term is"),
        (tmp_path / "a", {"assignments": ["99"]}, "no assignment called '99'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            create_course(path, **options)
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 2", "version = 3", "reads only"),
        ("sandbox = true", 'sandbox = "false"', "true or false"),
        ("sandbox", "sandbx", "no setting called sandbx"),
        ("cell_seconds = 15", "cell_seconds = 0", "positive number"),
        ("cell_seconds", "seconds", "no limit called"),
    ],
)
def test_a_bad_setting_is_named(course, old, new, cause):
    settings = course.root / "floatlab.toml"
    settings.write_text(settings.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match=cause):
        Course.open(course.root)


def test_a_canvas_class_from_the_command_line(course, tmp_path, capsys):
    files = {
        "leeann_101_9001_hw.ipynb": answered(course, "a"),
        "leeann_LATE_102_9002_hw.ipynb": blank(course),
        "oseikofi_103_9003_=1+1.pdf": b"%PDF",
    }
    roster = tmp_path / "roster.csv"
    roster.write_text("id,name\n101,Ann Lee\n102,Ann Lee\n103,Kofi Osei\n104,Mia Rossi\n")
    command = ["grade", "1", "--course", str(course.root)]
    assert (
        main(
            [
                *command[:2],
                str(zipped(tmp_path / "d.zip", files)),
                *command[2:],
                "--roster",
                str(roster),
            ]
        )
        == 0
    )
    printed = capsys.readouterr().out
    assert "2 graded, 1 unreadable, 1 missing" in printed
    assert "Mia Rossi (104) - nothing handed in" in printed
    assert "Ann Lee (102) - late" in printed
    table = rows(course.root / "grades" / f"{NAME}.csv")
    assert [(row["student"], row["status"], row["score"]) for row in table] == [
        ("101", "graded", table[0]["max_score"]),
        ("102", "graded", "0"),
        ("103", "unreadable", ""),
        ("104", "missing", ""),
    ]
    assert table[2]["notes"].startswith("'=1+1.pdf")
    kept = course.root / "submitted" / "101" / NAME / f"{NAME}.ipynb"
    assert kept.read_bytes() == files["leeann_101_9001_hw.ipynb"].bytes()

    # A later batch adds to the first, and the roster is remembered.
    late = zipped(tmp_path / "e.zip", {"rossimia_LATE_104_9004_hw.ipynb": answered(course, "m")})
    assert main([*command[:2], str(late), *command[2:]]) == 0
    assert "3 graded, 1 unreadable (1 run now, 2 unchanged)" in capsys.readouterr().out


def test_the_latest_attempt_counts_and_nbgraders_late_policy_applies(course, tmp_path):
    def attempt(day, notebook):
        files = {f"HW_ada_attempt_2030-01-{day}-12-00-00_hw.ipynb": notebook}
        course_now = Course.open(course.root)
        return run_grade(course_now, zipped(tmp_path / f"{day}.zip", files)).results[0]

    with gradebook(course) as book:
        book.update_or_create_assignment(NAME, duedate="2030-01-10 09:00:00 UTC")
    assert attempt("09", blank(course)).score == 0
    result = attempt("11", answered(course))
    assert (result.score, result.notes) == (result.max_score, ("late by 1 d 3 h",))
    assert len(list((course.root / "attempts" / NAME / "ada").iterdir())) == 2
    with (course.root / "nbgrader_config.py").open("a") as config:
        config.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    result = attempt("09", blank(course))  # The older download again.
    assert (result.score, result.penalty) == (0, result.max_score)


def test_regrading_keeps_manual_marks_and_follows_the_instructors_edits(course):
    give_points(course)
    wrong = answered(course, "bo").set("binary_number", "binary_number = 5")
    class_ = {"ada": answered(course), "bo": wrong, "cy": blank(course)}
    class_["di"] = answered(course, "di").strip()
    class_["ed"] = answered(course, "ed").delete(WRITTEN)
    results = grade(course, class_)
    assert [s for s, r in results.items() if r.status == "graded"] == ["cy"]
    assert (results["ada"].status, results["ada"].score) == ("needs_marking", None)
    assert "BF16" in feedback(course, "di").rpartition("Your answer")[2]

    full = results["ada"].max_score
    mark(course, "ada", 2, "Say <why>.")
    mark(course, "bo", 3)
    assert read_results(course, NAME)[0].score == full - 1
    assert run_grade(course).graded_now == 0
    assert "Say &lt;why&gt;." in feedback(course, "ada")

    # A corrected test, and a new exercise, after the work has come in.
    def correct(notebook):
        notebook.set("check_binary_number", "assert binary_number in (5, 5.375)")
        test = "assert split_code(0, fl.FP16) == (0, 0, 0)"
        return notebook.add(test, before=None, grade=True, locked=True, grade_id="zero", points=2)

    edit_source(course, correct)
    assert {result.score for result in read_results(course, NAME)} == {None}
    results = grade(course)
    assert (results["ada"].score, results["bo"].score) == (full + 1, full + 2)
    assert results["ada"].marks[WRITTEN].comment == "Say <why>."
    assert results["ada"].notes == ()

    results = grade(course, {"ada": answered(course).set(WRITTEN, "Second thoughts.")})
    assert (results["ada"].status, results["ada"].score) == ("needs_marking", None)
    assert WRITTEN in results["ada"].notes[0]

    edit_source(course, lambda notebook: notebook.delete(WRITTEN))
    with pytest.raises(ValueError, match="holds marks or comments"):
        grade(course)
    with course.gradebook() as book:
        assert book.entries(NAME)["ada"].marks[WRITTEN].manual == 2


def test_a_test_that_cannot_run_gives_no_zero(course):
    edit_source(course, lambda nb: nb.set("check_binary_number", "assert binary_numbr == 5.375"))
    result = grade(course, {"ada": answered(course)})["ada"]
    assert (result.status, result.score) == ("needs_marking", None)
    assert "the worked solution fails check_binary_number too" in result.notes


def test_a_fault_in_the_grader_stops_nobody_else_and_gives_no_zero(course, monkeypatch):
    def fragile(assignment, cells):
        return rebuild(assignment, cells) if "strange" not in repr(cells) else [][0]

    monkeypatch.setattr("floatlab.grading.grader.rebuild", fragile)
    results = grade(course, {"ada": answered(course, "strange"), "bo": answered(course)})
    assert (results["ada"].score, results["bo"].status) == (None, "graded")
    assert "the grader failed" in results["ada"].notes[0]
    monkeypatch.undo()
    assert not lost(grade(course)["ada"])


def test_work_past_the_deadline_for_a_notebook_is_left_for_a_person(course):
    course = with_limits(course, cell_seconds=0.3, notebook_seconds=0.5)
    slow = answered(course).add("while True: pass").add("while 1: pass").add("while 2: pass")
    result = grade(course, {"ada": slow})["ada"]
    assert (result.status, result.score) == ("needs_marking", None)


def test_an_endless_loop_does_not_hold_up_the_others(course):
    course = with_limits(course, cell_seconds=3)
    stuck = answered(course).set("split_code", "def split_code(code, fmt):\n    return 0")
    stuck.set("bits_for_digits", "import time\ndef bits_for_digits(d):\n    time.sleep(99)")
    results = grade(course, {"a": stuck} | {f"b{n}": answered(course, n) for n in range(6)})
    times = {s: (course.root / "autograded" / s / NAME).stat().st_mtime for s in results}
    assert max(times, key=times.get) == "a"
    assert not lost(results["b5"])


def start(course, folder):
    command = [sys.executable, "-m", "floatlab", "grade", NAME, folder, "--course", course.root]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_killed_and_simultaneous_runs_end_with_the_same_grades(course, tmp_path):
    notebooks = {f"s{n:02}": answered(course, n) for n in range(40)}
    for student in list(notebooks)[::3]:
        notebooks[student].set("binary_number", "binary_number = 0")
    folder = hand_in(tmp_path / "download", notebooks)
    for step, count in [("submitted", 1), ("autograded", 30), ("feedback", 1)]:
        with start(course, folder) as run:
            while len(list(course.root.glob(f"{step}/*"))) < count and run.poll() is None:
                time.sleep(0.002)
            family = psutil.Process(run.pid).children(recursive=True) if run.poll() is None else []
            run.kill()
            run.communicate(timeout=30)  # The pipes close only when nothing is left that has them.
        assert_all_end(family)
        assert all(
            r.score in (None, r.max_score, r.max_score - 1) for r in read_results(course, NAME)
        )

    hand_in(folder, {"t0": answered(course, "t0"), "t1": answered(course, "t1")})
    runs = [start(course, folder), start(course, folder)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0]
    assert sorted(int(re.search(r"(\d+) run now", text)[1]) for text in outputs) == [0, 2]
    cost = worth(course, "check_binary_number")
    for n, row in enumerate(rows(course.root / "grades" / f"{NAME}.csv")[:40]):
        assert float(row["score"]) == float(row["max_score"]) - cost * (n % 3 == 0)
        assert f"{row['score']} of {row['max_score']} points" in feedback(course, row["student"])


def test_a_folder_of_sections_is_refused_and_each_section_can_be_graded(course, tmp_path):
    names = ["a/ann", "a/bob", "b/cy", "b/di"]
    folder = hand_in(tmp_path / "all", {f"{n}.ipynb": answered(course, n[2:]) for n in names})
    with pytest.raises(ValueError, match=r"'a' is taken for one student.*different student ids"):
        run_grade(course, folder)
    run_grade(course, folder / "a")
    results = run_grade(course, folder / "b").results
    assert sorted(result.student for result in results) == ["ann", "bob", "cy", "di"]
