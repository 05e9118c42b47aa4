"""An assignment of the instructor's own, from the exercises of others."""

import builtins
import random
import re
import shutil
import zipfile

import nbformat
import pytest

from class_kit import (
    NAME,
    Notebook,
    add_negate,
    answered,
    blank,
    edit_source,
    floatlab,
    grade,
    snapshot,
    source_path,
)
from floatlab.classroom.compose.choosing import choose_pieces
from floatlab.classroom.compose.notebook import composed_notebook
from floatlab.classroom.compose.pieces import read_sources
from floatlab.classroom.course import Course
from floatlab.classroom.export import fill_sheet
from floatlab.classroom.results import StudentResult
from floatlab.classroom.students_version import prepare
from floatlab.errors import InputError
from floatlab.grading.code import read_code
from floatlab.grading.notebook import read_cells
from floatlab.study.standings import standings
from floatlab.study.update import update_course
from shell_kit import fresh_shell, run_quietly


def headings(notebook):
    return [found for cell in notebook.cells for found in re.findall(r"^## .*", cell["source"])]


def test_it_is_renumbered_with_what_it_calls_and_graded_with_its_own_points(course):
    typed = ["8.4=4.5", "decode_normal", "round_half_even=1", "1.11=3"]
    assert floatlab(course, "compose", "hw1", *typed) == 0
    released = blank(course, "hw1")
    assert [heading[3] for heading in headings(released)] == list("123456")
    assert released.index("symmetric_codes") < released.index("grouped_round_trip")
    assert released.index("split_code") < released.index("decode_normal")
    text = "".join(cell["source"] for cell in released.cells)
    assert "as in exercise 1," in text and "BEGIN SOLUTION" not in text
    assert 'TERM = "spring"' in text

    wrong = answered(course, "bo", "hw1").set("round_half_even", "def round_half_even(x): return 0")
    results = grade(course, {"ada": answered(course, "ada", "hw1"), "bo": wrong}, "hw1")
    assert [(r.so_far, r.max_score) for r in results.values()] == [(12.5, 15.5), (11.5, 15.5)]
    assert results["ada"].status == "needs_marking"


def test_each_exercise_has_all_the_names_that_it_needs(course):
    sources = read_sources(course)
    for piece in (piece for source in sources for piece in source.pieces):
        text = composed_notebook("hw", choose_pieces(sources, [piece.label]), set())
        nbformat.validate(nbformat.reads(text, 4))
        codes = [read_code(cell.source) for cell in read_cells(text.encode()) if cell.is_code]
        defined = {name for code in codes for name in code.sets} | set(dir(builtins))
        assert {name for code in codes for name in code.reads} <= defined, piece.label


@pytest.mark.slow
def test_exercises_of_every_lesson_work_together_in_any_order(course):
    sources = [each for each in read_sources(course) if not each.name.startswith(("13", "15"))]
    labels = [piece.label for source in sources for piece in source.pieces]
    random.Random(1).shuffle(labels)
    text, shell = composed_notebook("all", choose_pieces(sources, labels), set()), fresh_shell()
    for cell in read_cells(text.encode()):
        assert not (cell.is_code and run_quietly(shell, cell.source)), cell.grade_id


def test_the_times_add_up_to_about_what_each_assignment_says(course):
    for source in read_sources(course):
        minutes = sum(piece.minutes for piece in source.pieces)
        assert minutes == pytest.approx(60 * source.hours, abs=20), source.name


def test_another_assignments_notebook_is_not_accepted_for_it(course):
    everything = [piece.label for piece in read_sources(course)[0].pieces]
    for name in ("hw1", "retake"):
        assert floatlab(course, "compose", name, *everything) == 0
    own = {
        name: lambda name=name: answered(course, "ada", name) for name in (NAME, "hw1", "retake")
    }
    for name in own:
        assignment = prepare(course, name)
        for whose, notebook in own.items():
            for edited in (notebook(), notebook().strip()):
                assert bool(assignment.inspect(edited.bytes()).problem) == (whose != name)
        assert not assignment.inspect(own[name]().delete("setup").strip().bytes()).problem
    with pytest.raises(InputError, match="retake"):
        grade(course, {"ada": own["retake"]().delete("setup")}, "hw1")


def test_the_instructors_own_exercise_and_data_reach_the_student(course, tmp_path):
    def with_data(notebook):
        test = "assert negate(int(open('codes/one.txt').read()), fl.FP16) == 0xBC00"
        return add_negate(notebook).set("check_negate", test)

    (tmp_path / "codes").mkdir()
    (tmp_path / "codes" / "one.txt").write_text("15360")
    edit_source(course, with_data)
    (course.source / NAME / "mark scheme.txt").write_text("for markers only")
    assert floatlab(course, "compose", "hw1", "negate", "--data", tmp_path / "codes") == 0
    assert floatlab(course, "release", "hw1", "--out", tmp_path / "out.zip") == 0
    names = zipfile.ZipFile(tmp_path / "out.zip").namelist()
    assert {name.partition("hw1/")[2] for name in names} == {"", "hw1.ipynb", "codes/one.txt"}

    shutil.unpack_archive(tmp_path / "out.zip", tmp_path)
    update_course(tmp_path / "course", mine := tmp_path / "mine")
    answered(course, "ada", "hw1").save(mine / "exercises/hw1/hw1.ipynb")
    assert [(each.points, each.possible) for each in standings(mine)] == [(2, 2)]

    # A student's change to a data file stays, until the instructor corrects that file.
    (data := mine / "exercises/hw1/codes/one.txt").write_text("mine")
    update_course(tmp_path / "course", mine)
    assert data.read_text() == "mine"
    (tmp_path / "course/exercises/hw1/codes/one.txt").write_text("corrected")
    update_course(tmp_path / "course", mine)
    assert data.read_text() == "corrected"
    assert [path.read_text() for path in mine.glob("earlier-versions/**/*.txt")] == ["mine"]


@pytest.mark.parametrize("named", ["../../secret_seed.txt", "absent.csv"])
def test_only_a_file_beside_the_source_can_be_named(course, named, capsys):
    with (course.root / "floatlab.toml").open("a") as settings:
        settings.write(f'01 = ["{named}"]\n')
    assert floatlab(course, "release") == 1
    assert named in capsys.readouterr().err and not list(course.root.glob("*.zip"))


REFUSED = [
    ["hw1", "split_cod"],
    ["hw1", "1.2", "split_code"],
    ["hw1", "1.2=-1"],
    ["hw1", "1.2=nan"],
    ["hw1", "1.2", "--data", "absent.csv"],
    ["hw1", "--data", "1.2"],
    ["../hw1", "1.2"],
    ["split_code", "1.3"],
    ["01", "1.2"],
    ["01_again", "1.2"],
    ["02_bias", "1.2"],
    [NAME, "1.2", "--replace"],
]


def test_a_refusal_changes_nothing(course):
    before = snapshot(course.root)
    for words in REFUSED:
        assert floatlab(course, "compose", *words) == 1, words
        assert snapshot(course.root) == before


def test_composing_again_keeps_a_backup_and_a_failure_keeps_the_old_one(course):
    assert floatlab(course, "compose", "week_1", "1.2") == 0
    assert floatlab(course, "compose", "week_01", "1.1") == 0
    assert Course.open(course.root).find("01") == NAME
    first = source_path(course, "week_1").read_bytes()
    assert floatlab(course, "compose", "week_1", "1.3") == 1
    edit_source(course, lambda notebook: notebook.set("check_binary_number", "assert False"))
    for name in ("week_1", "week_2"):
        assert floatlab(course, "compose", name, "1.1", "--replace") == 1
    assert source_path(course, "week_1").read_bytes() == first
    assert "week_2" not in course.assignments

    assert floatlab(course, "compose", "week_1", "1.3", "1.2", "--replace") == 0
    assert len(headings(Notebook(source_path(course, "week_1")))) == 2
    assert [path.read_bytes() for path in course.root.glob("backups/week_1-*/*")] == [first]


def test_an_earlier_wording_of_a_question_is_not_the_students_answer(course):
    assert floatlab(course, "compose", "hw1", "1.1", "1.11=3") == 0
    class_ = {student: blank(course, "hw1") for student in ("ada", "bo", "cy")}
    class_["cy"].cells[-2]["source"] += "\nMy answer, typed into the question."
    class_["bo"].set("student_id", "student_id = 'ada'")
    path = source_path(course, "hw1")
    for word in ("coworker", "friend"):
        path.write_text(re.sub("colleague|coworker", word, path.read_text("utf-8")), "utf-8")
        blank(course, "hw1")
    assert floatlab(course, "compose", "hw1", "1.11=3", "1.1", "--replace") == 0
    results = grade(course, class_, "hw1")
    assert [result.score for result in results.values()] == [0, 0, None]
    assert [[each.other for each in r.copying] for r in results.values()] == [[], ["ada"], []]


@pytest.mark.parametrize("title", ["HW 1", "Homework 01", "hw1"])
def test_its_column_is_found_as_people_spell_it(tmp_path, title):
    sheet = tmp_path / "grades.csv"
    sheet.write_text(f"Student,ID,Section,HW 10 (6),{title} (7)\nAda,101,A,,\n")
    results = [StudentResult("101", "Ada", "graded", 1, 2)]
    assert fill_sheet(sheet, "canvas", results, "hw1").column == f"{title} (7)"
