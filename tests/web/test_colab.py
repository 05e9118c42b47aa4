"""The Colab copies: in an environment with Colab's versions, in grading, and on their page."""

import json
import re
import subprocess
import sys

import nbformat
import pytest

from browser_kit import browser_page
from class_kit import NAME, Notebook, answered, blank, grade, lost
from floatlab.errors import InputError
from floatlab.storage import write_whole
from floatlab.study.copies import learners_files
from floatlab.web import build_web, colab_address
from floatlab.web.colab import write_colab
from floatlab.web.contents import lite_contents, needs_torch
from kernel_kit import own_sockets
from web.lite_kit import ROOT, served

COLABS = ["ipython==7.34.0", "ipywidgets==7.7.1", "ipykernel==6.17.1", "numpy==2.0.2"]
COLABS += ["traitlets==5.7.1", "psutil==5.9.5", "notebook==6.5.7"]
RUNNER = ROOT / "tests" / "web" / "run_as_colab.py"
LESSON, EXERCISES = "notebooks/02_bias.ipynb", f"exercises/{NAME}/{NAME}.ipynb"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def uv(*words):
    return run(sys.executable, "-m", "uv", "--quiet", *words)


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    """Runs the copies in an environment like Colab's. Gives its packages before and after."""
    home, site = tmp_path_factory.mktemp("colab"), tmp_path_factory.mktemp("server")
    python = home / "environment" / "bin" / "python"
    uv("venv", "--python", sys.executable, home / "environment")
    uv("pip", "install", "--python", python, "pip", *COLABS)
    before = uv("pip", "freeze", "--python", python).splitlines()
    with served(site) as address, own_sockets() as sockets:
        build_web(ROOT, site / "course", site_url=f"{address}course")
        copies = site / "course" / "colab"
        notebooks = [*sorted(copies.glob("*_lesson.ipynb")), *copies.glob("*_solution.ipynb")]
        notebooks = [path for path in notebooks if not needs_torch(nbformat.read(path, 4))]
        report = run(python, RUNNER, json.dumps(sockets), *notebooks, cwd=home)
    return before, uv("pip", "freeze", "--python", python).splitlines(), json.loads(report)


def test_the_first_cell_adds_floatlab_and_replaces_nothing(colab):
    before, after, _ = colab
    assert set(before) <= set(after)
    names = {re.match(r"[\w-]+", line)[0] for line in after}
    assert "floatlab" in names
    assert not names & {"jupyterlab", "nbgrader", "matplotlib", "tokenizers"}


def test_every_lesson_and_worked_solution_runs_on_colabs_versions(colab):
    report, every = colab[2], [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("solutions/*/*.ipynb")]
    assert len(report["notebooks"]) == len(every) - 2  # All but lesson 13 and its solution.
    for name, found in report["notebooks"].items():
        assert found["complaints"] == [], name
        assert found["explorers"] >= 2 or name.endswith("solution"), name
    assert report["widget_manager_enabled"]
    assert "✓" in report["progress"]


def test_the_first_cell_costs_nothing_in_grading(course, tmp_path):
    notebooks = {EXERCISES: answered(course).bytes()}
    write_colab(tmp_path, notebooks, None, None)
    copy = Notebook(tmp_path / f"{NAME}_exercises.ipynb")
    assert len(copy.cells) == len(blank(course).cells) + 1
    # An editor may drop what marks each cell, which leaves the grader only the code.
    stripped = Notebook(tmp_path / f"{NAME}_exercises.ipynb").strip()
    for notebook in (copy, stripped):
        result = grade(course, {"ada": notebook})["ada"]
        assert lost(result) == set()


def test_a_copy_fetches_its_own_data_files_unless_they_are_there(tmp_path, monkeypatch):
    data = {"weights.csv": b"1,2", "data/a b's #1.npy": b"\xff\x00"}
    files = {f"exercises/{NAME}/{name}": content for name, content in data.items()}
    files |= {EXERCISES: (ROOT / EXERCISES).read_bytes(), "exercises/02_bias/other.csv": b""}
    for path, content in lite_contents(files).items():
        write_whole(tmp_path / "site" / "lite" / "files" / path, content)
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    with served(tmp_path / "site") as address:
        write_colab(tmp_path / "colab", files, address, None)
        [copy] = (tmp_path / "colab").glob("*.ipynb")
        exec(install := nbformat.read(copy, 4).cells[0].source, {})
    assert {p.relative_to(work).as_posix(): p.read_bytes() for p in work.rglob("*.*")} == data
    exec(install, {})  # The server has gone, as in grading.


def links(folder):
    texts = [c.source for path in folder.glob("*.ipynb") for c in nbformat.read(path, 4).cells]
    return set(re.findall(r"\]\(([^)]*\.ipynb[^)]*)\)", "\n".join(texts)))


def test_a_link_leads_to_another_copy_or_is_removed(tmp_path):
    notebooks = learners_files(ROOT)
    write_colab(tmp_path / "hosted", notebooks, None, "ada/numbers")
    names = {path.name for path in (tmp_path / "hosted").glob("*.ipynb")}
    assert len(names) == len(notebooks)
    on_github = "https://colab.research.google.com/github/ada/numbers/blob/colab/"
    assert colab_address(LESSON, "ada/numbers") in links(tmp_path / "hosted")
    assert links(tmp_path / "hosted") <= {on_github + name for name in names}

    write_colab(tmp_path / "alone", notebooks, None, None)
    assert links(tmp_path / "alone") == set()


def test_a_downloaded_copy_knows_a_site_that_the_build_did_not(tmp_path):
    write_colab(tmp_path / "course" / "colab", learners_files(ROOT), None, None)
    with served(tmp_path) as address, browser_page() as page:
        page.goto(f"{address}course/{colab_address(LESSON)}")
        with page.expect_download() as download:
            page.locator("#asked a").click()
        assert download.value.suggested_filename == "02_bias_lesson.ipynb"
        cells = nbformat.read(download.value.path(), 4).cells
    assert f'"{address}course/"' in cells[0].source
    assert cells[1].source == nbformat.read(ROOT / LESSON, 4).cells[0].source


@pytest.mark.parametrize(
    "option",
    [{"site_url": "example.org"}, {"site_url": 'https://a.org/"; x'}, {"repository": "floatlab"}],
)
def test_a_wrong_address_is_refused_before_anything_is_written(tmp_path, option):
    with pytest.raises(InputError):
        build_web(ROOT, tmp_path, **option)
    assert list(tmp_path.iterdir()) == []
