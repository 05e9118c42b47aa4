"""Students' notebooks to order, and courses to grade them in."""

import copy
import csv
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import traceback
import zipfile
import zlib
from pathlib import Path

import tomlkit
from nbgrader.api import Gradebook

from floatlab.classroom.course import Course, read_settings
from floatlab.classroom.download import Download
from floatlab.classroom.grade import grade_class
from floatlab.classroom.students_version import prepare
from floatlab.cli import main

NAME = "01_bit_layout"
WRITTEN = "explain_digits"


class Notebook:
    """A notebook as JSON. Each edit returns it, so that edits can be chained."""

    def __init__(self, path):
        self.data = json.loads(Path(path).read_bytes())
        for cell in self.cells:
            cell["source"] = "".join(cell["source"])

    @property
    def cells(self):
        return self.data["cells"]

    def index(self, name):
        names = [cell["metadata"].get("nbgrader", {}).get("grade_id") for cell in self.cells]
        return names.index(name)

    def __getitem__(self, name):
        return self.cells[self.index(name)]

    def set(self, name, source):
        self[name]["source"] = source
        return self

    def add(self, source, before="split_code", kind="code", **nbgrader):
        cell = {
            "cell_type": kind,
            "id": f"new{len(self.cells)}-{zlib.crc32(source.encode())}",
            "metadata": {},
            "source": source,
        }
        if kind == "code":
            cell |= {"execution_count": None, "outputs": []}
        if nbgrader:
            plain = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
            cell["metadata"]["nbgrader"] = plain | nbgrader
        self.cells.insert(self.index(before) if before else len(self.cells), cell)
        return self

    def delete(self, *names):
        for name in names:
            del self.cells[self.index(name)]
        return self

    def move(self, name, before=None):
        cell = self.cells.pop(self.index(name))
        self.cells.insert(self.index(before) if before else len(self.cells), cell)
        return self

    def duplicate(self, name, source, at_end=False):
        cell = copy.deepcopy(self[name]) | {"id": f"copy{len(self.cells)}", "source": source}
        self.cells.insert(len(self.cells) if at_end else self.index(name) + 1, cell)
        return self

    def strip(self):
        """As an editor that knows nothing of nbgrader, or of cell ids, would save it."""
        self.data |= {"metadata": {}, "nbformat_minor": 4}
        for cell in self.cells:
            cell["metadata"] = {}
            del cell["id"]
        return self

    def bytes(self):
        return json.dumps(self.data).encode()

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.bytes())


def source_path(course, name=NAME):
    return course.source / name / f"{name}.ipynb"


def blank(course, name=NAME):
    return Notebook(prepare(course, name).release_path)


def answered(course, student_id="ada", name=NAME):
    """The release with every answer right."""
    notebook = blank(course, name)
    for cell in Notebook(source_path(course, name)).cells:
        marks = cell["metadata"].get("nbgrader", {})
        if marks.get("solution"):
            notebook.set(marks["grade_id"], re.sub(r" *### .* SOLUTION\n?", "", cell["source"]))
    return notebook.set("student_id", f"student_id = {student_id!r}")


def worth(course, *tests):
    notebook = Notebook(source_path(course))
    return sum(notebook[name]["metadata"]["nbgrader"]["points"] for name in tests)


def with_limits(course, **limits):
    settings = course.root / "floatlab.toml"
    text = settings.read_text()
    for name, value in limits.items():
        text = re.sub(rf"(?m)^{name} = .*", f"{name} = {value}", text)
    settings.write_text(text)
    return Course.open(course.root)


def hand_in(folder, notebooks):
    folder.mkdir(parents=True, exist_ok=True)
    for student, notebook in notebooks.items():
        path = folder / (student if "." in student else f"{student}.ipynb")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(notebook if isinstance(notebook, bytes) else notebook.bytes())
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else content.bytes())
    return path


def edit_source(course, edit):
    edit(Notebook(source_path(course))).save(source_path(course))


def give_points(course, points=3):
    """Make the written answer worth something."""
    notebook = Notebook(source_path(course))
    notebook[WRITTEN]["metadata"]["nbgrader"]["points"] = points
    notebook.save(source_path(course))


def add_negate(notebook):
    """The exercise that the manual adds, taken from the manual."""
    guide = (Path(__file__).parents[1] / "docs" / "own-assignments.md").read_text(encoding="utf-8")
    task, answer, test = re.findall(
        r"(?ms)^```\w+\n(.*?)\n```", guide.partition("## Add an ex")[2]
    )[:3]
    notebook.add(task, None, "markdown").add(answer, None, solution=True, grade_id="negate")
    return notebook.add(test, None, grade=True, locked=True, grade_id="check_negate", points=2)


def gradebook(course):
    return Gradebook(f"sqlite:///{course.root / 'gradebook.db'}", "floatlab")


def mark(course, student, score, comment=None):
    """As Formgrader stores a mark."""
    with gradebook(course) as book:
        grade = book.find_grade(WRITTEN, NAME, NAME, student)
        grade.manual_score, grade.needs_manual_grade = score, False
        book.find_comment(WRITTEN, NAME, NAME, student).manual_comment = comment
        book.db.commit()


def run_grade(course, path=None, name=NAME, site=None, student=None, **options):
    with course.launcher(path) as launcher:
        return grade_class(
            course, name, launcher, path and Download(path, site, student), **options
        )


def killed_at(step, action):
    """Do `action` in a fork that is killed before its `step`th lasting change. Did it finish?"""
    if (child := os.fork()) == 0:
        steps, main = itertools.count(), os.getpid()

        def hook(event, _):
            changes = ("os.rename", "os.remove", "sqlite3.connect")
            if event in changes and os.getpid() == main and next(steps) == step:
                os.kill(main, signal.SIGKILL)

        try:
            sys.addaudithook(hook)
            action()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status == 0


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def grade(course, notebooks=None, name=NAME, **options):
    """Grade these notebooks, or the download at this path, and give each student's result."""
    folder = notebooks
    if isinstance(notebooks, dict):
        count = len(list(course.root.parent.glob("download*")))
        folder = hand_in(course.root.parent / f"download{count}", notebooks)
    return {each.student: each for each in run_grade(course, folder, name, **options).results}


def lost(result):
    """The cells that did not earn their points."""
    assert result.status == "graded", result.notes
    return {name for name, mark in result.marks.items() if mark.score < (mark.points or 0)}


def feedback(course, student):
    return (course.root / "feedback" / student / NAME / f"{NAME}.html").read_text("utf-8")


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def run(program, *arguments, cwd=None):
    command = [sys.executable, "-m", program, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def floatlab(course, *words):
    """A command's exit status."""
    return main([*map(str, words), "--course", str(course.root)])


def with_settings(course, **tables):
    """Change floatlab.toml. A table is given as its lines."""
    settings = read_settings(course.root)
    for name, value in tables.items():
        settings[name] = tomlkit.parse(value).unwrap() if "=" in value else value
    (course.root / "floatlab.toml").write_text(tomlkit.dumps(settings))
    return Course.open(course.root)
