"""What release 0.1.0 stored must open whole. The archive was made by that release."""

import contextlib
import itertools
import re
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from assignment_kit import ASSIGNMENTS
from class_kit import (
    NAME,
    WRITTEN,
    answered,
    feedback,
    grade,
    killed_at,
    lost,
    rows,
    run,
    run_grade,
    snapshot,
    zipped,
)
from floatlab.checks import api
from floatlab.classroom.course import Course
from floatlab.classroom.pages.tables import grades_csv
from floatlab.classroom.results import read_results
from floatlab.cli import main
from floatlab.errors import InputError
from floatlab.grading.grader import Grader
from floatlab.study.standings import standings
from shell_kit import code_cells, fresh_shell, run_quietly

ROOT = Path(__file__).parents[2]
GRADED = (NAME, "02_bias")
LESSONS = ["00_start_here.ipynb", *(f"{name}.ipynb" for name in ASSIGNMENTS[:12])]
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="grading takes Linux")


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    shutil.unpack_archive(Path(__file__).with_name("version_1.tar.xz"), folder, filter="data")
    return folder


@pytest.fixture
def root(frozen, tmp_path):
    return shutil.copytree(frozen / "course", tmp_path / "course")


def dump(path, *tables):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


def assert_whole(course, frozen):
    for name in GRADED:
        as_it_was = (frozen / "course" / "grades" / f"{name}.csv").read_bytes().decode()
        assert grades_csv(read_results(course, name)) == as_it_was
    marks = "grade", "comment", "student", "assignment", "submitted_assignment"
    assert dump(course.root / "gradebook.db", *marks) == dump(
        frozen / "course/gradebook.db", *marks
    )
    handed_in = [
        *frozen.glob("course/attempts/*/*/*"),
        *frozen.glob("course/submitted/*/*/*.ipynb"),
    ]
    kept = {path.read_bytes() for path in course.root.glob("attempts/*/*/*")}
    assert kept == {path.read_bytes() for path in handed_in}


def test_the_course_opens_whole_and_the_backup_is_the_old_course(root, frozen):
    assert_whole(Course.open(root), frozen)
    backup, own = root / "backups" / "version-1", ("floatlab_v1_record", "floatlab_v1_assignment")
    assert dump(backup / "gradebook.db", *own) == dump(frozen / "course/gradebook.db", *own)
    for name in ("floatlab.toml", "nbgrader_config.py"):
        assert (backup / name).read_bytes() == (frozen / "course" / name).read_bytes()
    assert root.stat().st_mode & 0o077 == 0
    before = snapshot(root)
    Course.open(root)
    assert snapshot(root) == before


@needs_linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_upgrade_that_is_killed_at_any_step_is_finished_by_the_next_run(root, frozen, tmp_path):
    whole = Course.open(root)
    for step in itertools.count():
        copy = shutil.copytree(frozen / "course", tmp_path / str(step))
        finished = killed_at(step, lambda copy=copy: Course.open(copy))
        assert_whole(Course.open(copy), frozen)
        for name in ("floatlab.toml", "nbgrader_config.py"):
            assert (copy / name).read_bytes() == (whole.root / name).read_bytes()
        tables = "floatlab_v2_attempt", "floatlab_v2_grading"
        assert list(map(sorted, dump(copy / "gradebook.db", *tables))) == list(
            map(sorted, dump(root / "gradebook.db", *tables))
        )
        if finished:
            break
    assert step > 8


@needs_linux
def test_the_term_goes_on(root, frozen):
    course = Course.open(root)
    # The first download has the file that Ada's email replaced.
    for name, download in ((NAME, "canvas.zip"), ("02_bias", "blackboard.zip")):
        outcome = run_grade(course, frozen / download, name)
        assert (outcome.changes, outcome.remarks) == ([], [])
        path = Path("grades", f"{name}.csv")
        for now, then in zip(rows(root / path), rows(frozen / "course" / path), strict=True):
            # Its students were made from the worked solution, which is now noted.
            assert now.pop("notes").startswith(then.pop("notes")) and now == then
    assert "<em>why</em>" in feedback(course, "101")
    assert grade(course)["102"].marks[WRITTEN].comment == "Too short."
    assert (
        main(
            [
                "export",
                "01",
                "--canvas",
                str(shutil.copy(frozen / "grades.csv", root)),
                "--course",
                str(root),
            ]
        )
        == 0
    )
    filled = rows(root / f"grades-{NAME}.csv")[1:]
    assert {row["ID"]: row["01 Bit layout (7)"] for row in filled} == {
        "101": "24.5",
        "102": "22.5",
        "106": "0",
    }
    assert main(["release", "--course", str(root)]) == 0

    ada = (frozen / "course/submitted/101" / NAME / f"{NAME}.ipynb").read_bytes()
    later = zipped(root.parent / "later.zip", {"rossimia_LATE_104_9010_hw.ipynb": ada})
    assert grade(course, later)["104"].so_far == 22


@needs_linux
def test_a_new_rule_that_changes_an_old_score_is_reported(root):
    with (root / "nbgrader_config.py").open("a") as config:
        config.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    [change] = run_grade(Course.open(root)).changes
    assert (change.before, change.after, "102" in change.who) == ("22.5", "0", True)


@needs_linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_stricter_check_is_named_beside_each_score_that_it_lowers(root, monkeypatch):
    course = Course.open(root)
    # No stored answer gives this, and the worked solution is not to be judged on it.
    real = api.judge_value
    monkeypatch.setattr(
        api,
        "judge_value",
        lambda task, *rest: real(task, *((0, ()) if task.name == "binary_number" else rest)),
    )
    monkeypatch.setattr(
        Grader, "failed_by_solution", property(lambda _: {}, lambda *_: None), raising=False
    )
    changes = run_grade(course).changes
    assert changes
    for change in changes:
        assert change.why.endswith("(check_binary_number: 1 -> 0)")
        assert float(change.before.split()[0]) - float(change.after.split()[0]) == 1
    assert run_grade(course).changes == []


@needs_linux
def test_another_sites_student_does_not_take_an_old_ones_place(root, frozen):
    work = (frozen / "course/submitted/105" / NAME / f"{NAME}.ipynb").read_bytes()
    moodle = zipped(root.parent / "m.zip", {"Zoe Zed_101_assignsubmission_file/hw.ipynb": work})
    with pytest.raises(InputError, match="King, Ada"):
        run_grade(Course.open(root), moodle)


@needs_linux
def test_nbgrader_may_be_the_first_to_open_it(root, frozen):
    assert (
        run("nbgrader", "autograde", NAME, "--student", "102", "--force", cwd=root).returncode == 0
    )
    assert run("nbgrader", "export", "--assignment", NAME, cwd=root).returncode == 0
    scores = {row["student_id"]: row["score"] for row in rows(root / "grades.csv")}
    assert (scores["101"], scores["102"], scores["103"]) == ("24.5", "22.5", "")


# The stored answers to these trust `log2` beside a power of two, which is now checked.
STRICTER = {
    "07_fp8_scaling": {"check_safe_exponents"},
    "11_block_formats": {"check_shared_exponent_edges", "check_mxfp4_round_trip_one_block"},
}


def test_the_learners_answers_stand_except_under_a_stricter_check(frozen):
    before = snapshot(frozen / "learner")
    then = re.findall(r"(?m)^(\d\d_\w+) .* (\d+) of", (frozen / "progress.txt").read_text("utf-8"))
    now = {each.notebook.stem: each for each in standings(frozen / "learner")}
    assert len(then) == 12
    for name, points in then:
        stricter = [r for r in now[name].results if r.test.grade_id in STRICTER.get(name, ())]
        assert not any(result.points for result in stricter)
        assert now[name].points == float(points) - sum(result.test.points for result in stricter)
    assert snapshot(frozen / "learner") == before


@needs_linux
def test_worked_answers_that_a_stricter_check_fails_are_mended(root, frozen):
    # The learner's answers are that release's worked solutions, markers and all.
    for name in STRICTER:
        shutil.copytree(frozen / "learner/exercises" / name, root / "solutions" / name)
    assert main(["release", *STRICTER, "--course", str(root)]) == 0
    for name, checks in STRICTER.items():
        old = root / "backups/version-1/solutions" / name / f"{name}.ipynb"
        assert old.read_bytes() == (frozen / "learner/exercises" / name / old.name).read_bytes()
        assert lost(grade(Course.open(root), old, name, student="ada")["ada"]) == checks


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_lessons_still_run(frozen, lesson, monkeypatch):
    cells = [cell.source for cell in code_cells(frozen / "learner" / "notebooks" / lesson)]
    if lesson.startswith("12"):  # It takes a minute, and tests/lessons runs today's.
        today = [cell.source for cell in code_cells(ROOT / "notebooks" / lesson)]
        cells = cells[:1] if cells == today else cells
    monkeypatch.chdir(frozen / "learner" / "notebooks")
    shell = fresh_shell()
    assert [error for source in cells if (error := run_quietly(shell, source))] == []


@needs_linux
def test_next_term_starts_from_it_and_leaves_it_as_it_is(root, tmp_path):
    before = snapshot(root)
    assert main(["init", str(tmp_path / "next"), "--from", str(root), "--assignments", "01"]) == 0
    new = Course.open(tmp_path / "next")
    assert snapshot(root) == before and new.deadlines.zone
    for lesson in ROOT.glob("notebooks/[0-9]*.ipynb"):
        assert (new.root / "notebooks" / lesson.name).read_bytes() == lesson.read_bytes()
    assert grade(new, {"ada": answered(new)})["ada"].so_far == 22
