"""Marking in spreadsheets, by several people at once."""

import csv
import itertools
import shutil

import openpyxl
import pytest

from class_kit import (
    NAME,
    WRITTEN,
    answered,
    blank,
    feedback,
    floatlab,
    give_points,
    grade,
    gradebook,
    mark,
    rows,
    snapshot,
    zipped,
)
from floatlab.classroom.course import Course
from floatlab.classroom.results import read_results

ANSWERS = {
    "101": '=HYPERLINK("x"), two\nlines; and José’s \x07 ±',
    "102": "- a list",
    "103": "Because.",
    "98765432101234567": "A long id.",
}


@pytest.fixture(scope="module")
def model(new_course, tmp_path_factory):
    course = new_course()
    give_points(course)
    files = {
        f"{name}_{student}_9{student[-2:]}_hw.ipynb": answered(course, name).set(WRITTEN, text)
        for name, (student, text) in zip(["ada", "bo", "cy", "di"], ANSWERS.items(), strict=True)
    }
    files["ed_105_905_hw.ipynb"] = blank(course)
    grade(course, zipped(tmp_path_factory.mktemp("site") / "download.zip", files))
    return course


@pytest.fixture
def course(model, tmp_path):
    return Course.open(shutil.copytree(model.root, tmp_path / "course"))


def sheets(course, *options):
    before = set(course.root.glob("marks/*"))
    assert floatlab(course, "marks", "01", *options) == 0
    return sorted(set(course.root.glob("marks/*")) - before)


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, table, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="", errors="replace") as file:
        writer = csv.DictWriter(file, list(table[0]), **dialect)
        writer.writeheader()
        writer.writerows(table)
    return path


def filled(table, **by_name):
    return [row | by_name.get(row["name"], {}) for row in table]


def scores(course):
    return [result.score for result in read_results(course, NAME)]


def test_parts_come_back_in_any_order_to_the_same_gradebook(course, model, tmp_path):
    parts = sheets(course, "--split", "3")
    assert sorted(row["student"] for part in parts for row in read(part)) == sorted(ANSWERS)
    assert not any(row["answer"][0] in "=+-@" for part in parts for row in read(part))
    given = {"ada": "3", "bo": "1,5", "cy": "0", "di": "2/3"}
    for part in parts:
        typed = {name: {"mark": n, "comment": f"*{name}*"} for name, n in given.items()}
        save(part, filled(read(part), **typed))
    for number, order in enumerate(list(itertools.permutations(parts))[::2]):
        copy = Course.open(shutil.copytree(model.root, tmp_path / str(number)))
        for part in (*order, order[0]):
            assert floatlab(copy, "marks", "01", part) == 0
        assert scores(copy) == [25, 23.5, 22, 0, 24]
    assert [row["score"] for row in rows(copy.root / "grades" / f"{NAME}.csv")][1] == "23.5"
    assert "<em>bo</em>" in feedback(copy, "102")
    with gradebook(copy) as book:  # As Formgrader sees it.
        theirs = book.find_submission(NAME, "102")
        assert (theirs.score, theirs.needs_manual_grade) == (23.5, False)
        assert book.find_comment(WRITTEN, NAME, NAME, "102").comment == "*bo*"


FAULTS = [
    {"mark": "3.5"},
    {"mark": "-1"},
    {"mark": "nan"},
    {"mark": "2/5"},
    {"mark": "good"},
    {"mark": "02.Mai"},
    {"mark": "1", "student": "999"},
    {"mark": "1", "student": ""},
    {"mark": "1", "question": "essay"},
    {"mark": "1", "version": "v0123456789_e3b0c4_e3b0c4"},
]


def test_each_fault_is_refused_by_its_row_and_nothing_is_stored(course, tmp_path, capsys):
    table = read(*sheets(course))
    before = snapshot(course.root)
    path = save(tmp_path / "bad.csv", [table[0] | {"mark": "2"}] + [table[1] | f for f in FAULTS])
    assert floatlab(course, "marks", "01", path) == 1
    said = capsys.readouterr().err
    assert [n for n in range(1, 20) if f"row {n}:" in said] == list(range(3, 3 + len(FAULTS)))
    assert snapshot(course.root) == before


def test_two_markers_who_disagree_are_a_conflict_in_either_order(course, tmp_path):
    table = read(*sheets(course))
    one = save(tmp_path / "one.csv", filled(table, ada={"mark": "1"}, bo={"mark": "2"}))
    two = save(tmp_path / "two.csv", filled(table, ada={"mark": "3"}, cy={"mark": "2"}))
    assert (
        floatlab(course, "marks", "01", one, two) == floatlab(course, "marks", "01", two, one) == 1
    )
    assert floatlab(course, "marks", "01", one) == 0
    assert floatlab(course, "marks", "01", two) == 1
    assert scores(course)[:3] == [23, 24, None]
    assert floatlab(course, "marks", "01", two, "--force") == 0
    assert scores(course)[:3] == [25, 24, 24]


def test_an_old_copy_undoes_nothing_and_a_mark_can_be_changed_or_cleared(course, tmp_path):
    for student in ("101", "102", "103"):
        mark(course, student, 1, "First.")
    table = read(*sheets(course))
    mark(course, "101", 2, "In Formgrader.")
    typed = {"bo": {"mark": "3", "comment": "clear"}, "cy": {"mark": "Clear"}}
    assert floatlab(course, "marks", "01", save(tmp_path / "m.csv", filled(table, **typed))) == 0
    assert scores(course)[:3] == [24, 25, None]
    comments = [result.marks[WRITTEN].comment for result in read_results(course, NAME)]
    assert comments[:3] == ["In Formgrader.", None, "First."]


def test_a_mark_is_for_the_work_that_the_marker_saw(course, tmp_path):
    mark(course, "102", 2)
    old = save(tmp_path / "old.csv", filled(read(*sheets(course)), ada={"mark": "3"}))
    again = {student: answered(course, name) for student, name in [("101", "ada"), ("102", "bo")]}
    grade(course, again)
    assert floatlab(course, "marks", "01", old, "--force") == 1
    table = read(*sheets(course))
    assert [row["mark"] for row in table[:2]] == ["", ""] and "2" in table[1]["note"]
    assert floatlab(course, "marks", "01", save(old, filled(table, bo={"mark": "2"}))) == 0
    assert scores(course)[:2] == [None, 24]


def test_an_override_is_a_row_of_its_own_and_outlasts_a_regrade(course, tmp_path):
    table = read(*sheets(course))
    copied = table[0] | {"student": "ed", "question": "Split code", "mark": "1.5", "comment": "Ok."}
    bare = {"student": "105", "question": "check_binary_number", "mark": "1"}
    paths = save(tmp_path / "a.csv", [*table, copied]), save(tmp_path / "b.csv", [bare])
    assert floatlab(course, "marks", "01", *paths) == 0
    assert grade(course, force=True)["105"].score == 2.5 and "Ok." in feedback(course, "105")
    assert {row["question"] for row in read(*sheets(course)) if row["name"] == "ed"} == {
        "check_split_code",
        "check_binary_number",
    }

    # After new work the override is asked for again, and can be dropped.
    assert (
        grade(course, {"105": blank(course).set("binary_number", "binary_number = 5.375")})[
            "105"
        ].score
        is None
    )
    table = filled(read(*sheets(course)), ed={"mark": "clear"})
    assert floatlab(course, "marks", "01", "--force", save(tmp_path / "c.csv", table)) == 0
    assert scores(course)[3] == 1


def test_it_is_read_as_a_spreadsheet_saves_it(course, tmp_path, capsys):
    comment = "Très bien; mais la précision dépend de la fraction, et ça reste à vérifier."
    typed = {"ada": {"mark": "2,5", "comment": comment}, "di": {"mark": " 1 "}}
    table = filled(read(*sheets(course)), **typed)[::-1]
    table[0]["student"], table[-1]["answer"] = "9,87654E+16", "Two;\nlines"
    table = [{key.upper(): row[key] for key in sorted(row)} for row in table]
    path = save(tmp_path / "m.csv", table, "cp1252", delimiter=";")
    path.write_bytes(b"Marks for week 1;;\r\n;;\r\n" + path.read_bytes() + b";;;;\r\n")
    assert floatlab(course, "marks", "01", path) == 0
    assert scores(course) == [24.5, None, None, 0, 23]
    assert comment in feedback(course, "101") and comment[:30] in capsys.readouterr().out


def test_a_workbook_holds_text_and_comes_back(course):
    [path] = sheets(course, "--xlsx")
    book = openpyxl.load_workbook(path)
    assert "f" not in {cell.data_type for row in book.active for cell in row}
    book.active["F2"], book.active["F3"] = 2.25, 3
    book.active["F4"], book.active["F4"].number_format = 0.5, "0%"
    book.save(path)
    assert floatlab(course, "marks", "01", path) == 1
    book.active["F4"] = None
    book.save(path)
    assert floatlab(course, "marks", "01", path) == 0
    assert scores(course)[:2] == [24.25, 25]
    assert sheets(course, "--xlsx") != [] and openpyxl.load_workbook(path).active["F3"].value == 3
