"""Makes version_1.tar.xz: what release 0.1.0 (commit 7d4a651) leaves on its users' disks.

It must be run by that release, and its output is never edited:

    git archive 7d4a651 | tar -x -C OLD
    PYTHONPATH=OLD/lib:OLD/tests python tests/stored/make_version_1.py
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from nbgrader.api import Gradebook

from class_kit import Notebook, answered, blank
from floatlab.classroom.course import FORMAT_VERSION, Course
from floatlab.study.programs import put_on_path

FIRST, SECOND, WRITTEN = "01_bit_layout", "02_bias", "explain_digits"
ROSTER = """Student,ID,SIS Login ID,Section,01 Bit layout (7)
    Points Possible,,,,25.00
"King, Ada",101,aking,A,
"Lee, Bo",102,blee,A,
"Osei, Kofi",103,kosei,A,
"Rossi, Mia",104,mrossi,A,
"Wu, Wen",105,wwu,A,
"Diaz, Eva",106,ediaz,A,
"""


def floatlab(*words):
    return subprocess.check_output([sys.executable, "-m", "floatlab", *words], text=True)


def download(name, files):
    with zipfile.ZipFile(name, "w") as archive:
        for filename, content in files.items():
            archive.writestr(filename, content if isinstance(content, bytes) else content.bytes())
    return name


def flawed(course, student):
    return answered(course, student).set("bits_for_digits", "bits_for_digits = lambda d: 4 * d")


def make_course():
    floatlab("init", "course", "--term", "spring", "--assignments", "01", "02", "03")
    course = Course.open("course")
    path = course.source / FIRST / f"{FIRST}.ipynb"
    source = Notebook(path)
    source[WRITTEN]["metadata"]["nbgrader"]["points"] = 3
    source.save(path)
    Path("grades.csv").write_text(ROSTER)

    def grade(name, *words):
        floatlab("grade", name, *words, "--course", "course")

    first = {
        "kingada_101_9001_hw.ipynb": flawed(course, "ada"),
        "leebo_LATE_102_9002_hw.ipynb": flawed(course, "bo"),
        "oseikofi_103_9003_hw.pdf": b"%PDF-1.7 an essay",
        "wuwen_105_9004_hw.ipynb": answered(course, "wen"),
        "diazeva_106_9005_hw.ipynb": blank(course),
    }
    grade(FIRST, download("canvas.zip", first), "--roster", "grades.csv")
    grade(FIRST, download("emailed.zip", {"101.ipynb": answered(course, "ada")}))
    with Gradebook(f"sqlite:///{course.root / 'gradebook.db'}", "floatlab") as book:
        for student, score, comment in [("101", 2.5, "Say *why*."), ("102", 1, "Too short.")]:
            mark = book.find_grade(WRITTEN, FIRST, FIRST, student)
            mark.manual_score, mark.needs_manual_grade = score, False
            book.find_comment(WRITTEN, FIRST, FIRST, student).manual_comment = comment
        book.find_grade("check_split_code", FIRST, FIRST, "102").extra_credit = 0.5
        book.update_or_create_assignment(SECOND, duedate="2026-03-10 09:00:00 UTC")
        book.db.commit()
    grade(FIRST)
    second = {
        "HW2_aking_attempt_2026-03-09-10-00-00_hw.ipynb": answered(course, "ada", SECOND),
        "HW2_blee_attempt_2026-03-11-12-00-00_hw.ipynb": answered(course, "bo", SECOND),
    }
    grade(SECOND, download("blackboard.zip", second))


def make_learners_folder():
    floatlab("start", "learner", "--copy-only")
    for path in sorted(Path("learner/exercises").glob("*/*.ipynb")):
        notebook = Notebook(path)
        worked = Notebook(Path("learner/solutions", path.parent.name, path.name))
        for cell in worked.cells:
            if cell["metadata"].get("nbgrader", {}).get("solution"):
                notebook.set(cell["metadata"]["nbgrader"]["grade_id"], cell["source"])
        if path.stem == FIRST:
            notebook.set("bits_for_digits", "bits_for_digits = lambda d: 4 * d")
            notebook.set("my_code", "my_code = ...").add("print('a cell of my own')")
        notebook.save(path)
    shutil.rmtree("learner/solutions")
    Path("progress.txt").write_text(floatlab("progress", "learner"), encoding="utf-8")


def without_owner(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    assert FORMAT_VERSION == 1
    put_on_path()
    archive = Path(__file__).resolve().with_name("version_1.tar.xz")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_course()
        make_learners_folder()
        with tarfile.open(archive, "w:xz") as out:
            for name in sorted(os.listdir()):  # noqa: PTH208
                out.add(name, filter=without_owner)
