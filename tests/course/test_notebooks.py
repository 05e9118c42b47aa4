"""The notebooks as files."""

import json
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from assignment_kit import ASSIGNMENTS, ROOT, notebook
from floatlab.checks.catalogue import all_tasks
from floatlab.checks.personal import Draw

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
NOTEBOOKS += [notebook(side, name) for side in ("solutions", "exercises") for name in ASSIGNMENTS]
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda p: str(p.relative_to(ROOT)))


@each_notebook
def test_is_stored_clean(path):
    cells = json.loads(path.read_bytes())["cells"]
    assert len({cell["id"] for cell in cells}) == len(cells)
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        assert (cell["outputs"], cell["execution_count"]) == ([], None)
        assert not re.search(r"sys\.path|pip install|conda install", "".join(cell["source"]))
        assert path.parent.name == "notebooks" or "explorers" not in "".join(cell["source"])


@each_notebook
def test_links_lead_somewhere(path):
    text = "\n".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "markdown")
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert links
    assert [link for link in links if not (path.parent / link).exists()] == []


def test_each_lesson_has_an_assignment_and_tests():
    lessons = [path.stem for path in sorted(ROOT.glob("notebooks/*.ipynb"))]
    assert lessons == ["00_primer", "00_start_here", *ASSIGNMENTS]
    for name in lessons:
        assert f'"{name}"' in (ROOT / f"tests/lessons/test_{name[3:]}.py").read_text("utf-8")


def test_exercises_are_what_nbgrader_makes_of_the_solutions(tmp_path):
    shutil.copytree(ROOT / "solutions", tmp_path / "solutions")
    shutil.copy(ROOT / "nbgrader_config.py", tmp_path)
    command = [sys.executable, "-m", "nbgrader", "generate_assignment", "*", "--no-db"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    for name in ASSIGNMENTS:
        made = (tmp_path / "exercises" / name / f"{name}.ipynb").read_text("utf-8")
        assert made == notebook("exercises", name).read_text("utf-8"), f"{name} is stale"
        assert "SOLUTION" not in made
        assert len(list((tmp_path / "exercises" / name).iterdir())) == 1


def personal_numbers():
    personal = [task for _, task in all_tasks() if getattr(task, "draw", None)]
    return {
        task.name: [repr(task.draw(Draw(each, "spring", task.name))) for each in ("a1", "b2", "ç3")]
        for task in personal
    }


def test_released_personal_questions_keep_their_numbers():
    """Answered notebooks depend on these. Add a new question to the file; never edit an old one."""
    released = json.loads((ROOT / "tests/course/personal_questions.json").read_bytes())
    assert personal_numbers() == released


def numbers_in(words):
    """The words "1 to 3 and 7" give 1, 2, 3 and 7."""
    runs = re.findall(r"(\d+)(?: to (\d+))?", words)
    return [n for first, last in runs for n in range(int(first), int(last or first) + 1)]


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_core_is_the_exercises_that_have_no_label(name):
    cells = nbformat.read(notebook("exercises", name), 4).cells
    times = r"The core, exercises (.+?), takes about an hour\. All of it takes about [\d.]+ hours\."
    (core,) = re.findall(times, cells[0].source)
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    headings = re.findall(r"(?m)^## (\d+)\. (.*)", text)
    plain = [int(n) for n, title in headings if not re.search(r"^Challenge:| \(extra\)$", title)]
    assert plain == numbers_in(core)
