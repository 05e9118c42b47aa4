"""An instructor builds the zip, a student installs and runs it, and the grades go back."""

import json
import os
import shutil
import site
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

import nbformat
import pytest

from floatlab.classroom.course import Course
from floatlab.classroom.students_version import prepare
from floatlab.cli import main

ROOT = Path(__file__).parents[2]
FIRST = "01_bit_layout"
TERM = "Autumn of the narrow floats"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("instructor") / "numerics"
    assert main(["init", str(root), "--term", TERM, "--assignments", FIRST]) == 0
    course = Course.open(root)
    shutil.copytree(course.source / FIRST, course.source / "99_not_yet")
    (course.source / FIRST / "answers.txt").write_text("for markers only")
    for name in ("13_our_own.ipynb", "Untitled.ipynb"):
        nbformat.write(nbformat.v4.new_notebook(), root / "notebooks" / name)
    return course


@pytest.fixture(scope="module")
def unpacked(course, tmp_path_factory):
    assert main(["release", "1", "--course", str(course.root)]) == 0
    folder = tmp_path_factory.mktemp("student")
    shutil.unpack_archive(course.root / "numerics-for-students.zip", folder)
    return folder / "numerics"


@pytest.fixture(scope="module")
def installed(unpacked, tmp_path_factory):
    """Runs a command from a new environment, which borrows this one's other packages."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    Path(paths["purelib"], "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(program, *arguments):
        command = [Path(paths["scripts"], program), *arguments]
        done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]
    run("python", "-m", "pip", "install", "--ignore-installed", *offline, unpacked)
    run.home = home
    return run


def files(folder):
    return {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}


def test_the_zip_holds_only_what_is_allowed(unpacked):
    lessons = {f"notebooks/{path.name}" for path in ROOT.glob("notebooks/[0-9]*.ipynb")}
    library = {
        f"lib/floatlab/{name}"
        for name in files(ROOT / "lib/floatlab")
        if "__pycache__" not in name and "/." not in "/" + name
    }
    others = {f"exercises/{FIRST}/{FIRST}.ipynb", "README.md", "pyproject.toml", "environment.yml"}
    lessons.add("notebooks/13_our_own.ipynb")
    assert set(files(unpacked)) - {"LICENSE"} == lessons | library | others


def test_the_zip_holds_no_answer_and_no_secret(course, unpacked):
    source = nbformat.read(course.source / FIRST / f"{FIRST}.ipynb", as_version=4)
    answers = [
        cell.source.partition("### BEGIN SOLUTION")[2].partition("### END")[0].strip()
        for cell in source.cells
    ]
    answers = [answer for answer in answers if len(answer) > 40]
    assert len(answers) >= 4
    for name, path in files(unpacked).items():
        assert course.secret_seed.encode() not in path.read_bytes(), name
        if path.suffix == ".ipynb":
            text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
            assert not [answer for answer in answers if answer in text], name


def test_a_student_gets_the_courses_own_exercises_and_can_check_them(course, installed):
    installed("floatlab", "start", "--copy-only")
    copy = installed.home / "my-course"
    assert sorted(path.name for path in copy.glob("[!.]*")) == ["exercises", "notebooks"]
    [exercises] = copy.glob("exercises/*/*.ipynb")
    assert TERM in exercises.read_text(encoding="utf-8")

    # With the answers filled in, every test cell passes on the student's copy of the library.
    solved = nbformat.read(course.source / FIRST / exercises.name, as_version=4)
    code = [cell.source for cell in solved.cells if cell.cell_type == "code"]
    script = installed.home / "answered.py"
    script.write_text("\n".join([*code, "print(fl.__file__)"]), encoding="utf-8")
    assert Path(installed("python", script).splitlines()[-1]).is_relative_to(installed.home)


def test_an_installed_wheel_builds_the_same_zip(course, unpacked, installed):
    installed("floatlab", "release", FIRST, "--course", course.root, "--out", "again.zip")
    with zipfile.ZipFile(installed.home / "again.zip") as again:
        contents = {name.removeprefix("numerics/"): again.read(name) for name in again.namelist()}
    assert contents == {name: path.read_bytes() for name, path in files(unpacked).items()}


def test_an_installed_wheel_builds_a_site_with_what_the_zip_has(course, unpacked, installed):
    installed("floatlab", "release", FIRST, "--course", course.root, "--web", "site")
    site = files(installed.home / "site")
    in_zip = {name for name in files(unpacked) if name.endswith(".ipynb")}
    in_lite = files(installed.home / "site/lite/files")
    assert {name for name in in_lite if name.endswith(".ipynb")} == in_zip
    assert len([name for name in site if name.startswith("colab/")]) == len(in_zip) + 1
    for name in (f"lite/files/exercises/{FIRST}/{FIRST}.ipynb", f"colab/{FIRST}_exercises.ipynb"):
        assert TERM in site[name].read_text(encoding="utf-8")

    published = {name: path.read_bytes() for name, path in site.items()}
    with zipfile.ZipFile(site[json.loads(published["web.json"])["wheel"]]) as wheel:
        published |= {name: wheel.read(name) for name in wheel.namelist()}
    for name, content in published.items():
        assert course.secret_seed.encode() not in content, name
        assert not (name.endswith(".ipynb") and b"BEGIN SOLUTION" in content), name
        assert "99_not_yet" not in name


@pytest.mark.parametrize("name", ["index.html", "lite/notes.txt"])
def test_a_site_is_not_built_over_the_users_files(course, tmp_path, capsys, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    for folder in (tmp_path, tmp_path / name):
        assert main(["release", FIRST, "--course", str(course.root), "--web", str(folder)]) == 1
        assert str(folder) in capsys.readouterr().err
    assert {name: path.read_text() for name, path in files(tmp_path).items()} == {name: "mine"}


@pytest.mark.parametrize("form", ["--out", "--web"])
@pytest.mark.parametrize("leak", ["secret seed", "BEGIN SOLUTION"])
def test_a_leak_stops_the_release(course, unpacked, tmp_path, capsys, leak, form):
    copy = Course.open(shutil.copytree(course.root, tmp_path / "copy"))
    released = copy.root / "notebooks" / f"{FIRST}.ipynb"
    notebook = json.loads(released.read_bytes())
    notebook["cells"][0]["source"] = copy.secret_seed if leak == "secret seed" else f"### {leak}"
    released.write_text(json.dumps(notebook))
    out = tmp_path / "leak.zip"
    assert main(["release", FIRST, "--course", str(copy.root), form, str(out)]) == 1
    assert leak in capsys.readouterr().err
    assert not out.exists()


EXPORT = """\
Student,ID,SIS Login ID,Section,Lab 1: Bit layout (55)
    Points Possible,,,,100.00
"King, Ada",101,aking,A,{}
"King, Ada",102,aking2,A,{}
"Lee, Bo",103,blee,A,
"Wu, Wen",104,wwu,A,
"""


def test_a_canvas_class_from_download_to_upload(course, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(course.root)
    grades = tmp_path / "grades.csv"
    grades.write_text(EXPORT.format("", ""))
    assert main(["export", "1", "--canvas", str(grades)]) == 1
    assert "no grades yet" in capsys.readouterr().err

    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as download:
        download.write(course.source / FIRST / f"{FIRST}.ipynb", "kingada_101_9001_hw.ipynb")
        download.write(prepare(course, FIRST).release_path, "kingada_LATE_102_9002_hw.ipynb")
        download.writestr("leebo_103_9003_hw.pdf", b"%PDF-1.7")
    assert main(["grade", "1", download.filename, "--roster", str(grades), "--no-sandbox"]) == 0
    capsys.readouterr()
    assert main(["export", "1", "--canvas", str(grades)]) == 0
    assert (tmp_path / f"grades-{FIRST}.csv").read_text() == EXPORT.format("100", "0").partition(
        '"Lee'
    )[0]
    printed = capsys.readouterr().out
    assert "Lee, Bo (103): unreadable" in printed and "Wu, Wen (104): missing" in printed


def test_gradescope(course, tmp_path):
    out = tmp_path / "autograder.zip"
    assert (
        main(["export", "1", "--course", str(course.root), "--gradescope", "--out", str(out)]) == 0
    )
    assert {"setup.sh", "run_autograder"} <= set(zipfile.ZipFile(out).namelist())
