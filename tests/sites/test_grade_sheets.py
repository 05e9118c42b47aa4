"""Rosters and exports. The samples follow the code that writes them in Canvas and Moodle."""

import csv
import io
from collections import namedtuple

import openpyxl
import pytest

from floatlab.classroom.export import fill_sheet
from floatlab.classroom.results import StudentResult as Result
from floatlab.classroom.roster import read_roster

Who = namedtuple("Who", "student name")

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz on bias (54),Homework 2: Bias (55),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,20.00,(read only)
"King, Ada",101,000417,aking,A,4.00,,80.00
"King, Ada",102,000418,aking2,B,,,
"Núñez Peña, José",103,000419,jnunez,A,3.50,,70.00
"Müller, Zoë",104,000420,zmuller,A,,EX,
"Wu, Wen",105,000421,wwu,A,,12.00,
"Student, Test",199,,5f3a,A,,,
"""
MOODLE = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 101,Ada King,aking@example.edu,Submitted,,100.00,Yes,"Monday, 2 March 2026",-,
Participant 102,Ada King,aking2@example.edu,Submitted,,100.00,Yes,-,-,"- good
- clear"
Participant 103,José Núñez,jnunez@example.edu,Submitted,,100.00,Yes,-,-,
"""
GERMAN_MOODLE = """\
ID;Vollständiger Name;Matrikelnummer;Status;Gruppe;Bewertung;Bestwertung;\
Bewertung kann geändert werden;Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung)
Teilnehmer/in101;Ada King;7001;Abgegeben;1;;25,00;Ja;-;-
Teilnehmer/in102;Zoë Müller;7002;Abgegeben;1;;25,00;Ja;-;-
"""
BLACKBOARD = """\
"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"02 Bias [Total Pts: 10 Score] |4410"
"King"\t"Ada"\t"aking"\t"417"\t"Needs Grading"
"Wu"\t"Wen"\t"wwu"\t"421"\t""
"""
RESULTS = [
    Result("101", "kingada", "graded", 7.25, 10),
    Result("102", "kingada", "graded", 0, 10),
    Result("103", "núñezpeñajosé", "unreadable", None, 10),
    Result("104", "müllerzoë", "graded", 9, 10),
    Result("105", "wuwen", "needs_marking", None, 10),
    Result("106", "wuwen", "graded", 3, 10),
]
FILLED_CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Homework 2: Bias (55)
    Points Possible,,,,,20.00
"King, Ada",101,000417,aking,A,14.5
"King, Ada",102,000418,aking2,B,0
"""


def fill_gradebook(source, *arguments, site=None, **options):
    """Told the site that the sample is from."""
    content = source.read_bytes().replace(b"\0", b"")
    hints = {b"|4410": "blackboard", b"Participant": "moodle", b"Teilnehmer": "moodle"}
    site = site or next((site for hint, site in hints.items() if hint in content), "canvas")
    return fill_sheet(source, site, *arguments, **options)


def grades(filled, column=4, delimiter=","):
    return [row[column] for row in rows(filled.path.read_text("utf-8"), delimiter)[1:]]


def rows(text, delimiter=","):
    return list(csv.reader(io.StringIO(text), delimiter=delimiter))


def restyled(text, encoding="utf-8", delimiter=",", newline="\n", quoting=csv.QUOTE_MINIMAL):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=newline, quoting=quoting).writerows(
        rows(text)
    )
    return out.getvalue().encode(encoding)


def workbook(table):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in table:
        sheet.append([int(cell) if cell.isdigit() else cell or None for cell in row])
        for cell in sheet[sheet.max_row]:
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.fixture
def save(tmp_path):
    def write(content, name="grades.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


STYLES = [
    {},
    {"encoding": "utf-8-sig", "newline": "\r\n"},
    {"encoding": "cp1252", "delimiter": ";", "newline": "\r\n"},
    {"encoding": "mac-roman", "newline": "\r"},
    {"encoding": "utf-16", "delimiter": "\t", "newline": "\r\n"},
    {"quoting": csv.QUOTE_ALL},
]


@pytest.mark.parametrize("style", STYLES)
def test_canvas_gets_only_the_graded_cells(save, style):
    source = save(restyled(CANVAS, **style))
    export = fill_gradebook(source, RESULTS, "02_bias")
    assert export.path.read_bytes() == restyled(FILLED_CANVAS, **style)
    assert source.read_bytes() == restyled(CANVAS, **style)
    assert (export.site, export.column, len(export.rows)) == ("Canvas", "Homework 2: Bias (55)", 2)
    assert export.notices[:5] == [
        "Scores out of 10 are scaled to 20.",
        "núñezpeñajosé (103): unreadable, so their grade on the site is left as it is",
        "müllerzoë (104): marked EX on the site, and left so",
        "wuwen (105): needs_marking, so their grade on the site is left as it is",
        "wuwen (106): graded, but no row is clearly theirs",
    ]


def test_a_workbook_becomes_the_csv_that_the_site_takes(save):
    export = fill_gradebook(save(workbook(rows(CANVAS)), "grades.xlsx"), RESULTS, "02_bias")
    assert export.path.name == "grades-02_bias.csv"
    assert rows(export.path.read_text("utf-8")) == rows(FILLED_CANVAS.replace(",0004", ",4"))


def test_moodle(save):
    export = fill_gradebook(save(MOODLE), RESULTS, "02_bias")
    expected = MOODLE.replace(",,100", ",72.5,100", 1).replace(",,100", ",0,100", 1)
    assert export.path.read_text("utf-8") == expected.partition("Participant 103")[0]


def test_moodle_in_another_language(save):
    results = [RESULTS[0], Result("102", "Zoë Müller", "graded", 0, 10)]
    export = fill_gradebook(save(GERMAN_MOODLE), results, "02_bias", scale=False)
    expected = GERMAN_MOODLE.replace(";;25", ";7,25;25", 1).replace(";;25", ";0;25", 1)
    assert export.path.read_text("utf-8") == expected


def test_a_moodle_group_is_not_taken_for_the_participant_with_its_number(save):
    worksheet = save(GERMAN_MOODLE.replace(";1;", ";Team Blau;"))
    with pytest.raises(ValueError, match="Team Blau is a group"):
        fill_gradebook(worksheet, [Result("101", "Team Blau", "graded", 5, 10)], "02_bias")


def test_blackboard(save):
    source = save(BLACKBOARD.encode("utf-16"), "gc.xls")
    export = fill_gradebook(source, [Result("AKing", "", "graded", 7.25, 10)], "02_bias")
    expected = BLACKBOARD.replace("Needs Grading", "7.25").partition('"Wu"')[0]
    assert export.path.read_bytes() == expected.encode("utf-16")


def test_a_replaced_grade_is_reported(save):
    export = fill_gradebook(save(CANVAS), [Result("wwu", "wwu", "graded", 3, 20)], "02_bias")
    assert export.notices == ["wwu: 12.00 on the site becomes 3"]


def test_two_results_for_one_row_fill_nothing(save):
    twice = [Result(key, key, "graded", 1, 20) for key in ("wwu", "421", "101")]
    export = fill_gradebook(save(CANVAS), twice, "02_bias")
    assert grades(export, 5) == ["20.00", "1"]


def test_an_emailed_file_that_may_be_newer_holds_back_the_row(save):
    results = [
        Result("101", "kingada", "graded", 15, 20, site="canvas"),
        Result("aking", "aking", "graded", 20, 20),
        Result("105", "wuwen", "graded", 3, 20, site="canvas"),
    ]
    export = fill_gradebook(save(CANVAS), results, "02_bias")
    assert grades(export, 1) == ["", "105"]
    assert "--roster" in export.notices[0]


@pytest.mark.parametrize("site", ["moodle", ""])
def test_another_sites_number_does_not_find_a_row(save, site):
    results = [
        Result("105", "Owen Wuerth", "graded", 1, 20, site=site),
        Result("aking", "aking", "graded", 2, 20),
    ]
    assert grades(fill_gradebook(save(CANVAS), results, "02_bias"), 1) == ["", "101"]


def test_the_file_must_be_from_the_site_that_was_named(save):
    with pytest.raises(ValueError, match="--moodle"):
        fill_gradebook(save(MOODLE), RESULTS, "02_bias", site="canvas")


@pytest.mark.parametrize("maximum", ["100", "100.0", "100.00", "100.000", "100.00000"])
def test_moodles_maximum_has_any_number_of_decimals(save, maximum):
    results = [Result("101", "Ada King", "graded", 15, 22)]
    assert grades(fill_gradebook(save(MOODLE.replace("100.00", maximum)), results, "x")) == [
        "68.18"
    ]
    german = GERMAN_MOODLE.replace("25,00", maximum.replace(".", ","))
    expected = "68,18" if "." in maximum else "68.18"
    assert grades(fill_gradebook(save(german, "de.csv"), results, "x"), 5, ";") == [expected]


def test_canvas_groups_its_thousands(save):
    text = CANVAS.replace("20.00", '"1,000.00"')
    assert grades(fill_gradebook(save(text), RESULTS, "02_bias"), 5)[1:] == ["725", "0"]


@pytest.mark.parametrize(
    ("text", "delimiter", "yes", "no", "submitted", "draft"),
    [
        (MOODLE, ",", "Yes", "No", "Submitted", "Draft (not submitted) - 2 days late"),
        (GERMAN_MOODLE, ";", "Ja", "Nein", "Abgegeben", "Entwurf (nicht abgegeben)"),
    ],
)
def test_what_moodle_will_skip_is_said(save, text, delimiter, yes, no, submitted, draft):
    text = text.replace(yes, no, 1).replace(submitted, draft)
    results = [Result(id_, id_, "graded", 5, 10) for id_ in ("101", "102")]
    export = fill_gradebook(save(text), results, "x")
    assert [cell[-3:] for cell in grades(export, 0, delimiter)] == ["102"]
    locked, drafted, modified = export.notices[1:4]
    assert locked.startswith("101") and "locked" in locked
    assert drafted.startswith("102") and "draft" in drafted
    assert "modified more recently" in modified


@pytest.mark.parametrize("kind", [lambda text: text, lambda text: workbook(rows(text))])
def test_a_name_that_starts_like_a_formula_stays_text(save, kind):
    text = MOODLE.replace("José Núñez", "=1+1").replace("Ada King", "@SUM(A1)", 1)
    text = text.replace("Ada King", '"=""=2+2"""')
    results = [Result(id_, id_, "graded", 1, 10) for id_ in ("101", "102", "103")]
    export = fill_gradebook(save(kind(text)), results, "02_bias", site="moodle")
    filled = rows(export.path.read_text("utf-8"))
    assert [row[1] for row in filled[1:]] == ["'@SUM(A1)", '="=2+2"', "'=1+1"]
    assert filled[2][-1] == "- good\n- clear"


def test_the_instructors_files_are_never_written_over(save):
    source = save(CANVAS)
    with pytest.raises(ValueError, match="site's own export"):
        fill_gradebook(source, RESULTS, "02_bias", out=source.parent / "." / source.name)
    first = fill_gradebook(source, RESULTS, "02_bias").path
    assert fill_gradebook(source, RESULTS, "02_bias").path == first
    first.write_text("edited by hand")
    assert fill_gradebook(source, RESULTS, "02_bias").path.name == "grades-02_bias-2.csv"
    assert (first.read_text(), source.read_text("utf-8")) == ("edited by hand", CANVAS)


@pytest.mark.parametrize("asked", ["Quiz on bias (54)", "quiz", "54"])
def test_a_column_can_be_chosen(save, asked):
    assert fill_gradebook(save(CANVAS), RESULTS, "x", column=asked).column == "Quiz on bias (54)"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CANVAS.replace("Homework 2: Bias", "Essay"), r"--column:\n  Quiz on bias \(54\)\n  Essay"),
        (CANVAS.replace(",101,", ",1.0E+15,"), "row 4: a spreadsheet rounded the id"),
        (CANVAS.replace(",101,", ",1E+15,"), "row 4: a spreadsheet rounded the id"),
        (MOODLE.replace("Participant 1", "Participant 9"), "none of the graded students"),
        (MOODLE.replace("Maximum Grade", "Scale").replace("100.00", "Fail Pass"), "in points"),
        (MOODLE.partition("clear")[0], "line 4 has a misplaced quote"),
        ("name,score\nAda,1\n", "not a Canvas gradebook export"),
        ("", "not a Canvas gradebook export"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save it as .xlsx or CSV"),
        (b"PK\x03\x04 cut short", "damaged or cut short"),
    ],
)
def test_refusals_name_the_cause(save, content, message):
    source = save(content)
    with pytest.raises(ValueError, match=message):
        fill_gradebook(source, RESULTS, "02_bias")
    assert list(source.parent.iterdir()) == [source]


@pytest.mark.parametrize(
    "content",
    [
        "id,name\naking,Ada King\njnunez,José Núñez\n",
        "Numerics, spring\n\nLast Name;First Name;NetID\nKing;Ada;aking\n;;\nNúñez;José;jnunez\n",
        "id,first_name,last_name,email\naking,Ada,King,\njnunez,José,Núñez,\naking,Ada,King,\n",
        "student,name\naking,Ada King\njnunez,José Núñez",
        "# section A\naking, Ada King\n\njnunez, José Núñez\n",
        "Ada King\taking\nJosé Núñez\tjnunez\n".encode("utf-16"),
        "Name,Kennung\nAda King,aking\nJosé Núñez,jnunez\n",
        workbook([["Name", "Username"], ["Ada King", "aking"], ["José Núñez", "jnunez"]]),
    ],
)
def test_class_lists(save, content):
    students = read_roster(save(content)).students
    assert [(s.id, s.name) for s in students] == [("aking", "Ada King"), ("jnunez", "José Núñez")]


@pytest.mark.parametrize(
    ("content", "who", "found"),
    [
        ("aking\nwwu\n", Who("AKing", "AKing"), "aking"),
        ("aking@example.edu\nwwu@example.edu\n", Who("wwu", "Wen Wu"), "wwu@example.edu"),
        ("Ada de Souza\nWen Wu\n", Who("101", "desouzaada"), "Ada de Souza"),
        ("King, Ada\nWu, Wen\n", Who("7", "Wen Wu"), "Wu Wen"),
        ("id,name\ns1,Ada King\ns2,Ada King\n", Who("101", "kingada"), None),
        (CANVAS, Who("102", "kingada"), "102"),
        (CANVAS, Who("417", "417"), "101"),
        (CANVAS, Who("jose nunez pena", "jose nunez pena"), "103"),
        (CANVAS, Who("106", "wuwen"), None),
        (CANVAS, Who("199", "studenttest"), None),
        (MOODLE, Who("aking2", "aking2"), "102"),
        (GERMAN_MOODLE, Who("7002", "7002"), "102"),
        (BLACKBOARD, Who("wwu", "wwu"), "wwu"),
    ],
)
def test_finding_a_student(save, content, who, found):
    student = read_roster(save(content)).find(who)
    assert (student and student.id) == found


def test_nobody_is_matched_twice(save):
    roster = read_roster(save("id,name\n101,Ada King\ns2,Wen Wu\n"))
    handed_in = [Who("101", "kingada"), Who("102", "kingada"), Who("7", "wuwen"), Who("8", "wuwen")]
    assert roster.match(handed_in) == {"101": roster.students[0]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "lists no students"),
        ("id,name\n", "lists no students"),
        ("id,name\n1,Ada King\n1,Wen Wu\n", "row 3: two students have the id '1'"),
        ("Ada King\nAda King\n", "Ada King is listed twice"),
        (bytes(range(256)), "neither text nor"),
    ],
)
def test_bad_rosters(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_roster(save(content))
