"""Nothing handed in is overwritten, and one student's work never becomes another's."""

import shutil

import pytest

from assignment_kit import notebook
from class_kit import (
    NAME,
    Notebook,
    answered,
    blank,
    give_points,
    grade,
    hand_in,
    mark,
    rows,
    run_grade,
    snapshot,
    zipped,
)
from floatlab.classroom.export import fill_sheet
from floatlab.classroom.results import read_results
from floatlab.cli import main
from floatlab.errors import InputError

ADA, BO = "kingada_101_9001_hw.ipynb", "leebo_102_9002_hw.ipynb"
SHEET = """Student,ID,SIS Login ID,Section,01 Bit layout (7)
"King, Ada",101,aking,A,
"Lee, Bo",102,blee,A,
"""


def flawed(course, student="ada"):
    """15 of 22."""
    return answered(course, student).set("split_code", "def split_code(code, fmt): return 0, 0, 0")


def scores(course):
    return {result.student: result.score for result in read_results(course, NAME)}


def exported(course, tmp_path):
    (tmp_path / "sheet.csv").write_text(SHEET)
    filled = fill_sheet(tmp_path / "sheet.csv", "canvas", read_results(course, NAME), NAME)
    return {row["ID"]: row["01 Bit layout (7)"] for row in rows(filled.path)}


def refused(course, *arguments, **options):
    """The message of a run that must change nothing."""
    before = snapshot(course.root)
    with pytest.raises(InputError) as refusal:
        run_grade(course, *arguments, **options)
    assert snapshot(course.root) == before
    return str(refusal.value)


@pytest.fixture
def canvas(course, tmp_path):
    files = {ADA: flawed(course), BO: flawed(course, "bo")}
    path = zipped(tmp_path / "first.zip", files)
    grade(course, path)
    assert scores(course) == {"101": 15, "102": 15}
    return path


@pytest.mark.parametrize("label", ["101", "Ada King", "king_ada", "ADA KING", "aking"])
def test_an_emailed_correction_outlasts_later_downloads(course, canvas, tmp_path, label):
    (roster := tmp_path / "roster.csv").write_text(SHEET)
    email = hand_in(tmp_path / "mail", {label: answered(course)})
    [change] = run_grade(course, email, roster=roster if label == "aking" else None).changes
    assert (change.before, change.after) == ("15", "22")
    assert "101" in change.who and f"{label}.ipynb" in change.why
    later = {ADA: flawed(course), "wuwen_LATE_103_9003_hw.ipynb": answered(course, "wen")}
    for download in (zipped(tmp_path / "later.zip", later), canvas):
        assert run_grade(course, download).changes == []
    assert scores(course) == {"101": 22, "102": 15, "103": 22}
    assert exported(course, tmp_path) == {"101": "22", "102": "15"}


def test_an_email_added_to_the_unpacked_download(course, tmp_path):
    files = {ADA: flawed(course), BO: flawed(course, "bo"), "Ada King": answered(course)}
    folder = hand_in(tmp_path / "unpacked", files)
    for _ in range(2):
        grade(course, folder)
        assert exported(course, tmp_path) == {"101": "22", "102": "15"}


def test_an_older_download_after_a_newer_one(course, tmp_path):
    grade(course, zipped(tmp_path / "new.zip", {"kingada_101_9005_hw.ipynb": answered(course)}))
    grade(course, zipped(tmp_path / "old.zip", {ADA: flawed(course)}))
    assert scores(course) == {"101": 22}
    assert len(list((course.root / "attempts" / NAME / "101").iterdir())) == 2


def test_an_unreadable_later_file_leaves_the_score_and_is_named(course, canvas, tmp_path):
    later = zipped(tmp_path / "later.zip", {"kingada_101_9009_final.pdf": b"%PDF"})
    result = grade(course, later)["101"]
    assert (result.status, result.score) == ("graded", 15)
    assert "final.pdf" in result.notes[0]


def test_an_early_email_joins_its_student_with_its_mark(course, tmp_path):
    give_points(course)
    grade(course, {"Ada King": answered(course)})
    mark(course, "Ada King", 2)
    grade(course, zipped(tmp_path / "a.zip", {ADA: answered(course)}))
    assert scores(course) == {"101": 24}
    assert [home.name for home in course.root.glob("submitted/*") if any(home.iterdir())] == ["101"]


def test_a_roster_joins_a_login_to_its_student(course, canvas, tmp_path):
    grade(course, {"aking": answered(course)})
    assert exported(course, tmp_path) == {"102": "15"}
    grade(course, roster=tmp_path / "sheet.csv")
    assert exported(course, tmp_path) == {"101": "22", "102": "15"}


@pytest.mark.parametrize("name", ["x_{n}_9{n}_hw.ipynb", "X Y_{n}_assignsubmission_file/hw.ipynb"])
def test_another_assignments_download_is_refused(course, canvas, tmp_path, name):
    files = {name.format(n=n): Notebook(notebook("solutions", "02_bias")) for n in (101, 102)}
    files[name.format(n=103)] = answered(course)  # One student uploaded the wrong homework.
    assert "only 1 of its 3" in refused(course, zipped(tmp_path / "second.zip", files))


def test_a_download_of_essays_is_refused_unless_forced(course, canvas, tmp_path):
    essays = zipped(tmp_path / "essays.zip", {f"x_{n}_9{n}_a.pdf": b"%PDF" for n in (7, 8, 9)})
    assert "--force" in refused(course, essays)
    assert grade(course, essays, force=True)["7"].status == "unreadable"


@pytest.mark.parametrize("roster", [None, b"", b"%PDF", b"id,name\n1,A B\n1,C D\n"])
def test_a_bad_roster_changes_nothing(course, canvas, tmp_path, roster):
    if roster is not None:
        (tmp_path / "roster.csv").write_bytes(roster)
    files = {"wuwen_LATE_103_9003_hw.ipynb": answered(course, "w"), "diaz_104_9004_a.pdf": b"%PDF"}
    later = zipped(tmp_path / "later.zip", files)
    assert "roster.csv" in refused(course, later, roster=tmp_path / "roster.csv")
    results = grade(course, later)
    assert (results["103"].notes, results["104"].status) == (("late",), "unreadable")


def test_a_machine_that_cannot_isolate_changes_nothing(course, canvas, tmp_path, monkeypatch):
    monkeypatch.setattr("floatlab.classroom.course.course_source", lambda: HideTheLibrary())
    monkeypatch.setenv("PATH", str(tmp_path))  # Nor is there a container to turn to.
    before = snapshot(course.root)
    with pytest.raises(OSError, match="cannot be isolated"):
        grade(course, {"101": answered(course)})
    assert snapshot(course.root) == before


class HideTheLibrary:
    def __truediv__(self, _):
        return notebook("lib", "floatlab").parent


def test_two_smiths_are_not_one(course, tmp_path):
    grade(course, hand_in(tmp_path / "a", {"smith": answered(course, "s1")}))
    section = hand_in(tmp_path / "b", {"Smith": flawed(course, "s2"), "wu": answered(course, "w")})
    message = refused(course, section)
    assert "Smith.ipynb" in message and "--student" in message
    grade(course, section / "Smith.ipynb", student="smith2")
    grade(course, section)
    assert scores(course) == {"smith": 22, "smith2": 15, "wu": 22}


@pytest.mark.parametrize("name", [NAME, f"{NAME} (1)", "Untitled"])
def test_a_file_that_is_named_for_nobody_needs_its_student(course, canvas, tmp_path, name):
    path = hand_in(tmp_path / "mail", {name: answered(course, "bo")}) / f"{name}.ipynb"
    assert "--student" in refused(course, path)
    assert main(["grade", "01", str(path), "--student", "102", "--course", str(course.root)]) == 0
    assert scores(course) == {"101": 15, "102": 22}


def test_a_name_that_fits_two_students_is_refused(course, canvas, tmp_path):
    grade(course, zipped(tmp_path / "b.zip", {"kingada_107_9007_hw.ipynb": flawed(course, "ak")}))
    assert "101 and 107" in refused(course, hand_in(tmp_path / "m", {"Ada King": answered(course)}))


def test_a_whole_download_is_not_one_students(course, canvas):
    assert "different student ids" in refused(course, canvas, student="101")


def test_an_id_that_comes_back_under_another_name_is_refused(course, canvas, tmp_path):
    renamed = zipped(tmp_path / "b.zip", {"byronada_101_9009_hw.ipynb": answered(course)})
    assert "--site canvas" in refused(course, renamed)
    assert grade(course, renamed, site="canvas")["101"].score == 22


def test_two_sites_numbers_are_not_mixed(course, canvas, tmp_path):
    moodle = {"Zed Quill_101_assignsubmission_file/hw.ipynb": answered(course, "zed")}
    assert "Moodle" in refused(course, zipped(tmp_path / "m.zip", moodle))


@pytest.mark.parametrize("wrong", ["102", "1011"])
def test_a_file_given_to_the_wrong_student_can_be_withdrawn(course, canvas, tmp_path, wrong):
    path = hand_in(tmp_path / "mail", {"hw": answered(course)}) / "hw.ipynb"
    grade(course, path, student=wrong)
    assert "not one of" in refused(course, path, student="101", withdraw=True)
    grade(course, path, student=wrong, withdraw=True)
    grade(course, path, student="101")
    grade(course)
    assert scores(course) == {"101": 22, "102": 15}
    assert not list(course.root.glob("feedback/1011/*/*"))


def test_a_known_file_changes_nothing_and_the_run_says_how_to_make_it_count(
    course, canvas, tmp_path
):
    first = hand_in(tmp_path / "mail", {"a": flawed(course), "b": answered(course)})
    grade(course, first / "b.ipynb", student="101")
    [remark] = run_grade(course, first / "a.ipynb", student="101").remarks
    assert "--withdraw" in remark and scores(course)["101"] == 22
    grade(course, first / "b.ipynb", student="101", withdraw=True)
    assert scores(course)["101"] == 15
    grade(course, first / "b.ipynb", student="101")
    assert scores(course)["101"] == 22


@pytest.mark.parametrize("ids", [("s1", ""), ("", "s2")])
def test_a_blank_id_does_not_make_two_smiths_one(course, tmp_path, ids):
    grade(course, hand_in(tmp_path / "a", {"smith": answered(course, ids[0])}))
    second = {"smith": flawed(course, ids[1])}
    assert "--student" in refused(course, hand_in(tmp_path / "b", second))
    assert grade(course, hand_in(tmp_path / "a", second))["smith"].score <= 15  # The same path.


@pytest.mark.parametrize(
    ("first", "alone", "student"),
    [
        (["quill_2_102_9002_hw", "wu_103_9003_hw"], "quill_2_102_9012_hw", "102"),
        (["quill_2_102_9002_10_a", "wu_103_9003_10_a"], "quill_2_102_9012_10_a", "102"),
        (
            [f"HW1_{user}_attempt_2030-01-01-00-00-00_hw" for user in ("ada_king", "king")],
            "HW1_ada_king_attempt_2030-01-02-00-00-00_hw",
            "ada_king",
        ),
    ],
)
def test_known_students_help_to_read_a_lone_name(course, first, alone, student):
    before = grade(course, {name: flawed(course, name) for name in first})
    grade(course, {alone: answered(course)})
    assert scores(course) == dict.fromkeys(before, 15) | {student: 22} and student in before


def test_marks_follow_a_file_when_two_ids_turn_out_to_be_one(course, canvas, tmp_path):
    give_points(course)
    grade(course, {"aking": answered(course)})
    mark(course, "aking", 3, "Good.")
    (roster := tmp_path / "roster.csv").write_text(SHEET)
    assert grade(course, roster=roster)["101"].score == 25


def test_each_section_keeps_its_roster_and_a_newer_one_replaces_it(course, canvas, tmp_path):
    def missing(text):
        (tmp_path / "list.csv").write_text(f"id,name\n{text}")
        results = grade(course, roster=tmp_path / "list.csv")
        return {student for student, result in results.items() if result.status == "missing"}

    assert missing("101,Ada King\n7,Cy Fox") == {"7"}
    assert missing("102,Bo Lee\n8,Di Ng") == {"7", "8"}
    assert missing("101,Ada King") == {"8"}
    path = hand_in(tmp_path / "mail", {"hw": answered(course)}) / "hw.ipynb"
    assert "roster" in refused(course, path, student="1011")


def test_a_moodle_student_who_may_have_gone_back_is_named(course, tmp_path):
    def download(work):
        return zipped(tmp_path / "m.zip", {"Ada King_7_assignsubmission_file/hw.ipynb": work})

    for work in (answered(course), flawed(course)):
        assert run_grade(course, download(work)).remarks == []
    assert "--student 7 --withdraw" in run_grade(course, download(answered(course))).remarks[0]


def test_lost_attempts_come_back_from_submitted_or_the_download(course, canvas):
    for folders, download in ((["attempts"], None), (["attempts", "submitted"], canvas)):
        for folder in folders:
            shutil.rmtree(course.root / folder)
        if download:
            assert "first.zip" in refused(course)
        grade(course, download, force=True)
        assert scores(course) == {"101": 15, "102": 15}


def test_all_that_follows_the_gradebook_is_made_again(course, canvas):
    made = [course.root / name for name in ("submitted", "autograded", "feedback", "grades")]
    before = list(map(snapshot, made))
    for folder in made:
        shutil.rmtree(folder)
    grade(course)
    assert list(map(snapshot, made)) == before


def test_a_notebook_put_in_submitted_by_hand_is_an_attempt(course, canvas):
    answered(course).save(course.root / "submitted" / "101" / NAME / f"{NAME}.ipynb")
    grade(course, canvas)
    assert scores(course)["101"] == 22
    assert len(list((course.root / "attempts" / NAME / "101").iterdir())) == 2


def test_a_file_that_came_before_the_first_download_is_named_when_it_gives_way(course):
    grade(course, {"101": answered(course).add("'Emailed.'")})
    [result] = grade(course, {"kingada_101_9001_hw.ipynb": blank(course)}).values()
    assert result.score == 0 and any("101.ipynb" in note for note in result.notes)
