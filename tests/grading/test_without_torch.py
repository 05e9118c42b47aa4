"""Assignment 13 where torch is missing or broken, and what it leaves to the sandbox."""

import csv
import shutil
import subprocess
import sys
import zipfile

import pytest

from assignment_kit import notebook
from class_kit import Notebook
from floatlab.cli import main
from floatlab.extras import MissingExtra
from floatlab.grading.assignment import Assignment
from floatlab.grading.grader import Grader
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits
from lesson_kit import Lesson, without
from shell_kit import code_cells

NAME = "13_pytorch"
ADVICE = "pip install torch --index-url https://download.pytorch.org/whl/cpu"

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="a sandbox")]


@pytest.fixture
def floatlab(capsys, monkeypatch, tmp_path):
    """Runs a command with no torch, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with without("torch"):
            return main(list(map(str, arguments))) or 0, "".join(capsys.readouterr())

    return run


def test_the_notebooks_say_how_to_install_it():
    with without("torch"), pytest.raises(MissingExtra, match=ADVICE):
        Lesson(NAME)
    with without("torch"), pytest.raises(MissingExtra, match=ADVICE):
        exec("\n".join(cell.source for cell in code_cells(notebook("exercises", NAME))[:2]), {})


def test_a_teacher_can_do_everything_else(floatlab, tmp_path, monkeypatch):
    assert floatlab("init", "course", "--assignments", "2", "13")[0] == 0
    monkeypatch.chdir(tmp_path / "course")
    status, said = floatlab("release", "--out", tmp_path / "out.zip")
    with zipfile.ZipFile(tmp_path / "out.zip") as released:
        exercises = [name for name in released.namelist() if "/exercises/" in name]
    assert (status, exercises) == (0, ["course/exercises/02_bias/02_bias.ipynb"])
    assert ADVICE in said

    for name in ("02_bias", NAME):
        (tmp_path / name).mkdir()
        shutil.copy(f"solutions/{name}/{name}.ipynb", tmp_path / name / "ada.ipynb")
        work = Notebook(tmp_path / name / "ada.ipynb").strip().bytes()
        (tmp_path / name / "ada.ipynb").write_bytes(work.replace(b"### BEGIN SOLUTION", b""))
    for command in (["release", "13"], ["grade", "13", tmp_path / NAME]):
        status, said = floatlab(*command)
        assert status and ADVICE in said
    assert not list(tmp_path.glob(f"course/grades/{NAME}*"))
    assert floatlab("grade", "2", tmp_path / "02_bias")[0] == 0
    with (tmp_path / "course/grades/02_bias.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["score"]) > 0 for row in csv.DictReader(file)] == [True]


def test_progress_gives_no_score_and_does_not_blame_the_notebook(floatlab, tmp_path):
    folder = tmp_path / "mine" / "exercises" / NAME
    folder.mkdir(parents=True)
    shutil.copy(notebook("solutions", NAME), folder)
    said = floatlab("progress", tmp_path / "mine")[1]
    (line,) = (line for line in said.splitlines() if line.startswith(NAME))
    assert ADVICE in line and "away" not in said


def test_a_broken_torch_is_refused_before_anyone_is_graded(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise OSError('libtorch.so is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    pytest.importorskip("torch")
    with Launcher("none", Limits()) as launcher, pytest.raises(MissingExtra, match="libtorch"):
        Grader(Assignment.load(notebook("exercises", NAME)), launcher)


def test_only_the_sandbox_loads_torch_and_a_tensor_is_an_answer_there():
    pytest.importorskip("torch")
    program = f"""
import sys
from pathlib import Path
from dataclasses import replace
from floatlab.grading.assignment import Assignment
from floatlab.grading.grader import Grader
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits
assignment = Assignment.load(*map(Path, sys.argv[1:]))
more = {{"my_scaler_log": "\\nmy_scaler_log = torch.tensor(my_scaler_log, requires_grad=True)"}}
cells = [replace(c, source=c.source + more.get(c.grade_id, "")) for c in assignment.solution]
with Launcher("landlock", Limits()) as launcher:
    graded = Grader(assignment, launcher).grade(cells)
assert not graded.run.failed and graded.scores.total == 23, graded.scores
assert "torch" not in sys.modules, "the judge of {NAME} loaded torch"
"""
    paths = notebook("exercises", NAME), notebook("solutions", NAME)
    subprocess.run([sys.executable, "-c", program, *paths], check=True)
