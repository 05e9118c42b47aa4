"""The autograder zip, run by its own scripts on Gradescope's folder layout."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from class_kit import NAME, answered, blank, hand_in, with_limits, worth
from floatlab.classroom.sites.gradescope import build_autograder, run_autograder


@pytest.fixture(scope="module")
def autograder(new_course):
    course = new_course()
    build_autograder(course, NAME, course.root / "autograder.zip")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)  # As /autograder is, so that only the autograder's own modes protect it.
        with zipfile.ZipFile(course.root / "autograder.zip") as archive:
            archive.extractall(root / "source")
            assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        Path(shutil.copy(root / "source" / "run_autograder", root)).chmod(0o755)
        yield course, root


def submit(root, files):
    shutil.rmtree(root / "submission", ignore_errors=True)
    hand_in(root / "submission", files)


def results(root):
    return json.loads((root / "results" / "results.json").read_bytes())


def install(root, place="source", path=os.environ["PATH"]):
    if not shutil.which("uv"):
        pytest.skip("setup.sh would install system packages to get uv")
    shutil.rmtree(root / "venv", ignore_errors=True)
    shutil.copy(root / "source/setup.sh", root)
    subprocess.run(["bash", root / place / "setup.sh"], check=True, env=os.environ | {"PATH": path})


@pytest.mark.parametrize("place", ["source", "."])
def test_the_scripts_install_and_grade(autograder, place):
    course, root = autograder
    install(root, place)
    python = subprocess.check_output([root / "venv/bin/python", "-V"], text=True)
    assert python.startswith("Python {}.{}.".format(*sys.version_info))
    wrong = answered(course).set("bits_for_digits", "bits_for_digits = lambda d: 4 * d")
    submit(root, {"hw (1).ipynb": wrong, "notes.pdf": b"%PDF"})
    subprocess.run(["./run_autograder"], cwd=root, check=True)
    tests = results(root)["tests"]
    [failed] = (test for test in tests if test["score"] < test["max_score"])
    assert "cases differ" in failed["output"]
    full = sum(test["max_score"] for test in tests)
    assert results(root)["score"] == full - worth(course, "check_bits_for_digits")


def test_the_instructor_is_told_when_the_usual_container_is_too_small(course):
    assert len(build_autograder(course, NAME, course.root / "a.zip")) == 1
    advice = build_autograder(with_limits(course, memory_mb=1000), NAME, course.root / "a.zip")
    assert "1250 MB" in advice[-1]


def test_an_unreadable_upload_is_explained(autograder):
    _, root = autograder
    submit(root, {"essay.pdf": b"%PDF"})
    run_autograder(root, ("landlock",))
    assert "essay.pdf: it is a PDF" in results(root)["output"]


@pytest.fixture(scope="module")
def without_landlock(autograder):
    """Runs the installed autograder on the system's Python, since ours may be closed to others."""
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    if not shutil.which("python{}.{}".format(*sys.version_info), path=os.defpath):
        pytest.skip("the system's Python is of another version")
    _, root = autograder
    install(root, path=os.defpath + os.pathsep + os.environ["PATH"])
    script = (
        "from floatlab.classroom.sites.gradescope import Path, run_autograder\n"
        "run_autograder(Path.cwd(), ('user',))"
    )
    command = [root / "venv/bin/python", "-c", script]
    return lambda: subprocess.run(command, cwd=root, stderr=subprocess.PIPE, text=True)


def test_without_landlock_the_worker_is_an_unprivileged_user(autograder, without_landlock):
    course, root = autograder
    # The answer is right only if the worker is not root, can import what the server has not,
    # and is refused both times.
    answer = f"""
import colorsys, os
binary_number = 3.375 if os.getuid() else 0
for path, mode in [("{root}/source/autograder.json", "r"), ("{root}/results/new", "w")]:
    try:
        open(path, mode)
    except PermissionError:
        binary_number += 1
"""
    submit(root, {"hw.ipynb": blank(course).set("binary_number", answer)})
    run = without_landlock()
    assert run.returncode == 0, run.stderr
    assert results(root)["score"] == worth(course, "check_binary_number")


def test_a_python_that_is_closed_to_that_user_gives_no_score(autograder, without_landlock):
    course, root = autograder
    submit(root, {"hw.ipynb": answered(course)})
    shutil.rmtree(root / "results", ignore_errors=True)
    (root / "venv").chmod(0o700)
    run = without_landlock()
    (root / "venv").chmod(0o755)
    assert f"cannot open {root / 'venv'}" in run.stderr
    assert not (root / "results/results.json").exists()
