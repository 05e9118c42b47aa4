"""The `floatlab` commands and the Python that the docs show, run in the order shown."""

import re
import shlex
import sys
import textwrap
import zipfile

import pytest

from assignment_kit import ROOT, notebook
from floatlab.cli import COMMANDS, main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
IN_A_COURSE = {"compose", "release", "marks", "export", "quiz"}
GRADEBOOK = """Student,ID,Section,01 Bit layout (7)
    Points Possible,,,100
"King, Ada",101,A,
"Poe, Ed",102,A,
"""


def blocks(page, languages):
    found = re.findall(rf"(?ms)^ *```(?:{languages})\n(.*?)^ *```", page.read_text("utf-8"))
    return list(map(textwrap.dedent, found))


def commands(page):
    lines = (line for block in blocks(page, "sh|bash") for line in block.splitlines())
    return [
        shlex.split(line, comments=True) for line in lines if line.startswith(("floatlab", "cd "))
    ]


def bring_downloads(folder):
    """The files that the docs take an instructor to have."""
    with zipfile.ZipFile(folder / "submissions.zip", "w") as download:
        download.write(notebook("solutions", "01_bit_layout"), "kingada_101_9001_hw.ipynb")
    (folder / "grades.csv").write_text(GRADEBOOK)


@pytest.mark.skipif(sys.platform != "linux", reason="grading takes Linux")
@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda page: page.name)
def test_commands(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    used = {words[1] for words in commands(page)}
    if used & IN_A_COURSE and "init" not in used:
        assert main(["init", "course", "--assignments", "01", "02"]) == 0
        monkeypatch.chdir("course")
        bring_downloads(tmp_path.cwd())
        assert main(["grade", "01", "submissions.zip"]) == 0
    for program, *words in commands(page):
        bring_downloads(tmp_path.cwd())
        if program == "cd":
            monkeypatch.chdir(*words)
        else:  # tests/study opens JupyterLab itself
            assert main(words + ["--copy-only"] * (words[0] == "start")) == 0, words


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python(page):
    namespace = {}
    for block in blocks(page, "python"):
        exec(block, namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_command_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in COMMANDS if f"floatlab {name}" not in manual] == []


def test_the_glossary_points_to_the_lesson_that_defines_each_term():
    glossary = (ROOT / "docs" / "glossary.md").read_text(encoding="utf-8")
    entries = re.findall(r"(?m)^\| (.+?) \|.*\(\.\./(.+)\) \|$", glossary)
    assert len(entries) > 50
    for term, lesson in entries:
        in_bold = re.findall(r"\*\*(.+?)\*\*", (ROOT / lesson).read_text(encoding="utf-8"))
        assert any(word.lower() in term.lower() for word in in_bold), term
