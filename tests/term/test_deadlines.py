"""Due dates, the late policy and extensions in floatlab.toml."""

import csv
from datetime import datetime, timedelta

import pytest

from class_kit import NAME, answered, floatlab, grade, gradebook, run_grade, with_settings, zipped
from floatlab.classroom.course import Course
from floatlab.classroom.results import read_results
from floatlab.classroom.sites.moodle import read_time
from floatlab.errors import InputError

TEN_A_DAY = {"timezone": "America/New_York", "late": "percent_a_day = 10\ngrace_minutes = 5"}


def scores(course):
    return {result.student: result.score for result in read_results(course, NAME)}


def test_blackboards_times_are_on_the_courses_clock(course, tmp_path):
    times = {"ada": "10-23-59-30", "bo": "11-00-04-00", "cy": "11-00-06-00", "di": "13-12-00-00"}
    times["ed"] = "30-12-00-00"
    files = {f"HW_{s}_attempt_2020-01-{t}_a.ipynb": answered(course, s) for s, t in times.items()}
    course = with_settings(course, **TEN_A_DAY, due="01 = 2020-01-10 23:59")
    grade(course, zipped(tmp_path / "download.zip", files))
    assert list(scores(course).values()) == [22, 22, 19.8, 15.4, 0]

    # An export needs no new run to see an extension.
    course = with_settings(
        course, extensions='all = {di = 9, CY = 1}\n1 = {di = 1, ed = "2020-01-29"}'
    )
    assert list(scores(course).values()) == [22, 22, 22, 17.6, 19.8]
    grade(course)
    with gradebook(course) as book:
        assert book.find_submission(NAME, "di").late_submission_penalty == 4.4
    assert set(scores(with_settings(course, late="percent = 0")).values()) == {22}


def test_the_exchanges_times_are_in_utc(course):
    for student, time in {"ada": "2020-07-11 03:59:00", "bo": "2020-07-11 04:30:00"}.items():
        folder = course.root / "submitted" / student / NAME
        answered(course, student).save(folder / f"{NAME}.ipynb")
        (folder / "timestamp.txt").write_text(f"{time} UTC")
    for due in ("2020-07-10", "2020-07-11T05:59:00+02:00"):
        results = grade(with_settings(course, **TEN_A_DAY, due=f"bit_layout = {due}"))
        assert [result.score for result in results.values()] == [22, 19.8]


def test_canvas_says_only_late_so_the_days_come_from_the_sheet(course, tmp_path):
    files = {"ada_101_901_a.ipynb": answered(course, "a")}
    files |= {
        f"{s}_LATE_10{n}_90{n}_a.ipynb": answered(course, s) for n, s in [(2, "bo"), (3, "cy")]
    }
    grade(course, zipped(tmp_path / "download.zip", files))
    assert list(scores(with_settings(course, late="percent = 50")).values()) == [22, 11, 11]

    # First seen within a day of the due date, it can be no later than that.
    lately = (datetime.now() - timedelta(hours=2)).astimezone().isoformat()
    course = with_settings(course, **TEN_A_DAY, due=f"01 = {lately}")
    assert list(scores(course).values()) == [22, 19.8, 19.8]

    course = with_settings(course, due="01 = 2020-01-10", extensions="01 = {cy = 2}")
    assert list(scores(course).values()) == [22, None, 22]
    assert floatlab(course, "marks", "01") == 0
    sheet = course.root / "marks" / f"{NAME}.csv"
    table = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    assert [row["student"] for row in table if row["question"] == "days_late"] == ["102"]
    sheet.write_text("student,question,mark\n102,days_late,1.5\n103,days late,3\n")
    assert floatlab(course, "marks", "01", sheet) == 0
    assert [r.score for r in grade(course, tmp_path / "download.zip").values()] == [22, 17.6, 19.8]
    assert grade(course, {"102": answered(course, "bo").add("'Emailed.'")})["102"].score == 17.6
    again = {"bo_LATE_102_909_a.ipynb": answered(course, "bo").add("x = 1")}
    assert grade(course, zipped(tmp_path / "again.zip", again))["102"].score is None


WORKSHEET = """\
ID,Vollständiger Name,Status,Bewertung,Bestwertung,Bewertung kann geändert werden,\
Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback
Teilnehmer/in7,Ada King,Abgegeben,,"100,00",Ja,"Freitag, 10. Januar 2020, 23:50",-,
Teilnehmer/in8,Bo Li,Abgegeben,,"100,00",Ja,"Sonntag, 12. Januar 2020, 09:00",-,
Teilnehmer/in9,Cy Oh,Keine Abgabe,,"100,00",Ja,-,-,
"""


def test_moodles_times_come_from_its_worksheet(course, tmp_path):
    def download(name, **students):
        files = {f"{name}_assignsubmission_file/a.ipynb": each for name, each in students.items()}
        return zipped(tmp_path / name, files)

    course = with_settings(course, **TEN_A_DAY, due="01 = 2020-01-10", extensions="01 = {Al = 1}")
    both = {"Ada King_7": answered(course, "a"), "Bo Li_8": answered(course, "b")}
    run = run_grade(course, download("1.zip", **both))
    assert [each.is_undated for each in run.results] == [True, True]
    assert len(run.remarks) == 2 and "'Al'" in run.remarks[0]
    (worksheet := tmp_path / "worksheet.csv").write_text(WORKSHEET, encoding="utf-8")
    assert [r.score for r in grade(course, roster=worksheet).values()] == [22, 17.6, None]

    # The old worksheet does not date a new file.
    again = download("2.zip", **{"Ada King_7": answered(course, "a").add("x = 1")})
    assert grade(course, again)["7"].is_undated
    worksheet.write_text(WORKSHEET.replace("Freitag, 10.", "Samstag, 11."), encoding="utf-8")
    assert grade(course, roster=worksheet)["7"].score == 19.8
    assert scores(with_settings(course, extensions="all = {'Bo Li' = 2}"))["8"] == 22
    with pytest.raises(InputError, match="participant 8"):
        scores(with_settings(course, extensions="all = {8 = 2}"))


@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        ("Monday, 1 February 2027, 11:59 PM", True),
        ("lundi 1 février 2027, 23:59", True),
        ("2027-02-01 23:59:00", True),
        ("01/02/2027 23:59", False),
        ("-", False),
    ],
)
def test_a_time_is_read_only_where_its_month_is_clear(text, is_read):
    assert read_time(text) == (datetime(2027, 2, 1, 23, 59) if is_read else None)


@pytest.mark.parametrize(
    "change",
    [
        {"timezone": "Paris"},
        {"late": "percent = 110"},
        {"late": "per_day = 10"},
        {"late": "percent = '10%'"},
        {"due": "02 = 2020-01-10"},
        {"due": "01 = '01/02/2020'"},
        {"extensions": "01 = 2"},
        {"extensions": "01 = {ada = -1}"},
        {"extensions": "01 = {a.king = 1}"},
        {"extensions": "01 = {ada = 2020-01-12}"},
        {"due": "01 = 2020-01-20", "extensions": "01 = {ada = 2020-01-02}"},
        {"files": "01 = {ada = 2}"},
        {"files": "timezone = 'UTC'"},
    ],
    ids=str,
)
def test_a_mistyped_setting_is_refused(course, change):
    with pytest.raises(InputError, match=r"floatlab\.toml"):
        with_settings(course, **change)


def test_two_policies_are_refused(course):
    grade(with_settings(course, **TEN_A_DAY), {"ada": answered(course)})
    with (course.root / "nbgrader_config.py").open("a") as config:
        config.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    with pytest.raises(InputError, match="keep one"):
        scores(Course.open(course.root))
