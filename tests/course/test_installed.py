"""The package, installed far from the checkout with only the dependencies that it declares."""

import csv
import subprocess
import sys
import urllib.request
import zipfile

import pytest

from assignment_kit import ASSIGNMENTS, ROOT, notebook
from browser_kit import started_course
from class_kit import NAME, Notebook

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="grading takes Linux")


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*words):
    return run(sys.executable, "-m", "uv", "--quiet", *words)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    uv("venv", "--python", sys.executable, folder)
    return folder


@pytest.fixture(scope="module", params=["wheel from the sdist", "git URL"])
def floatlab(request, environment, tmp_path_factory):
    if request.param == "git URL":
        if not (ROOT / ".git").exists():
            pytest.skip("this copy is not a git repository")
        source = f"git+{ROOT.as_uri()}"
    else:
        dist = tmp_path_factory.mktemp("dist")
        uv("build", ROOT, "--out-dir", dist)  # builds the sdist, and then the wheel from that
        (source,) = dist.glob("*.whl")
    uv("pip", "install", "--python", environment, source)
    yield environment / "bin" / "floatlab"
    uv("pip", "uninstall", "--python", environment, "floatlab")


def test_start_serves_the_whole_course(floatlab, tmp_path):
    with started_course(tmp_path, [floatlab]) as address, urllib.request.urlopen(address) as page:
        assert b"JupyterLab" in page.read()
    assert len(list(tmp_path.rglob("*.ipynb"))) == 2 + 3 * len(ASSIGNMENTS)
    assert "not started" in run(floatlab, "progress", cwd=tmp_path)


def test_a_class_is_released_and_graded_and_cannot_read_the_solutions(
    floatlab, environment, tmp_path
):
    packaged = environment / "share" / "floatlab" / "solutions" / NAME / f"{NAME}.ipynb"
    assert packaged.exists()
    Notebook(notebook("solutions", NAME)).save(tmp_path / "in" / "honest.ipynb")
    peek = f"binary_number = open({str(packaged)!r}).read() and 5.375"
    Notebook(notebook("exercises", NAME)).set("binary_number", peek).save(
        tmp_path / "in" / "peeks.ipynb"
    )

    run(floatlab, "init", "class", "--assignments", NAME, cwd=tmp_path)
    course = tmp_path / "class"
    run(floatlab, "release", "--out", "handout.zip", cwd=course)
    run(floatlab, "grade", NAME, tmp_path / "in", cwd=course)

    with zipfile.ZipFile(course / "handout.zip") as handout:
        assert any(name.endswith(f"exercises/{NAME}/{NAME}.ipynb") for name in handout.namelist())
    with (course / "grades" / f"{NAME}.csv").open(encoding="utf-8-sig") as file:
        honest, peeks = csv.DictReader(file)
    assert (honest["score"], float(peeks["score"])) == (honest["max_score"], 0)
    (feedback,) = (course / "feedback" / "peeks" / NAME).glob("*.html")
    assert "PermissionError" in feedback.read_text(encoding="utf-8")
