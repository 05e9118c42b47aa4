"""The instructor's commands, with only what Windows has: see as_windows/sitecustomize.py."""

import json

import pytest

from class_kit import NAME, answered, give_points, rows, zipped
from floatlab.classroom.course import Course

pytestmark = pytest.mark.slow

# One process for several commands, since each would import nbgrader again.
COMMANDS = """
import json, sys
from floatlab.cli import main
for words in json.loads(sys.argv[1]):
    assert main(words) == 0, words
"""


@pytest.mark.parametrize(
    "line",
    [
        "import grp",
        "os.getuid()",
        "pathlib.Path('a').write_text('x')",
        "pathlib.Path('aux.b').mkdir()",
        "file = open('a', 'wb'); os.replace('a', 'b')",
    ],
)
def test_the_imitation_refuses_what_windows_does(on_windows, tmp_path, line):
    done = on_windows("-c", f"import os, pathlib; __name__ = 'floatlab.x'; {line}", cwd=tmp_path)
    assert "Windows" in done.stderr or "EncodingWarning" in done.stderr
    assert done.returncode


def test_a_term(on_windows, tmp_path):
    def run(*commands, cwd=tmp_path / "José's class"):
        words = json.dumps([each.split("|") for each in commands])
        done = on_windows("-c", COMMANDS, words, cwd=cwd)
        assert done.returncode == 0, done.stderr

    run("init|José's class|--assignments|01", cwd=tmp_path)
    course = Course.open(tmp_path / "José's class")
    ids = ["con", "aux.lee", "zoë", 'a:b?"c"']
    (tmp_path / "roster.txt").write_text("\n".join(ids[:3]), encoding="utf-8")
    # Even a file that cannot be read gets folders named for its student, and it is quicker.
    zipped(tmp_path / "plain.zip", {f"{each}.ipynb": f"%PDF {each}".encode() for each in ids})
    zipped(tmp_path / "canvas.zip", {"ngzoë_101_9001_work.ipynb": answered(course)})
    run(
        "compose|week1|bits_for_digits|binary_number",
        "release|week1",
        "quiz|q1|--lessons|1|--roster|../roster.txt",
        "quiz|q2|--lessons|1|--bank|canvas|--variants|2",
        "quiz|q2|--lessons|1|--bank|moodle|--variants|2",
        "grade|1|../canvas.zip|--no-sandbox",
        "export|1|--feedback|../feedback.zip",
        "export|1|--gradescope",
    )
    give_points(course)
    run("grade|1|../plain.zip|--no-sandbox|--force", "marks|1|--xlsx")
    [sheet] = course.root.rglob("*.xlsx")
    run(f"marks|1|{sheet}", "totals", "init|../next|--from|.")
    assert len(rows(course.root / "grades" / f"{NAME}.csv")) == 5
    assert len(list(course.root.glob("feedback/*/*/*.html"))) == 5


def test_a_message_is_in_the_encoding_that_formgrader_reads(on_windows, tmp_path):
    assert "José" in on_windows("-m", "floatlab", "grade", 1, "--course", tmp_path / "José").stderr


def test_a_file_that_a_spreadsheet_has_open_is_named(on_windows, tmp_path):
    program = (
        "import pathlib; from floatlab.storage import write_whole\n"
        "with open('grades.csv', 'wb'): write_whole(pathlib.Path('grades.csv'), 'new')"
    )
    message = on_windows("-c", program, cwd=tmp_path).stderr.splitlines()[-1]
    assert "grades.csv" in message and "partial" not in message
    assert [path.name for path in tmp_path.iterdir()] == ["grades.csv"]
