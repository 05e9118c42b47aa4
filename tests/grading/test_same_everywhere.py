"""Every kind of notebook, through `grade`, `progress`, Gradescope, Formgrader and a real kernel."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

from class_kit import (
    NAME,
    Notebook,
    answered,
    blank,
    grade,
    hand_in,
    lost,
    rows,
    run,
    source_path,
    with_limits,
)
from floatlab.classroom.results import read_results
from floatlab.classroom.sites.gradescope import build_autograder, run_autograder
from floatlab.study.standings import PASSED, standings
from kernel_kit import own_sockets
from notebook_kinds import DIGITS, FULL_MARKS, HELPED, HELPER, LOSES_ONE

EDITS = FULL_MARKS | LOSES_ONE
CHOICES = ["and a newer blank copy", "one answer and a newer solution"]

# A real kernel would die of these, or take the machine with it.
NOT_FOR_A_KERNEL = {
    *("quit", "hard exit", "crash", "stubborn loop", "scratch cell fills memory", "exits"),
    *("loops under except", "exits as it is defined", "recurses", "takes all memory"),
    *("takes all disk", "nests folders", "byte order mark", "odd metadata"),
}
# The student must press the stop button.
ENDLESS = {"endless loop", "endless sleep", "helper before a loop", "loops", "sleeps"}
# The grader puts right what Run All cannot run.
FAILS_ONLY_AT_HOME = {
    *("answer turned to markdown", "setup deleted", "question deleted"),
    "imports what only the student has",
}
# These fool a check in their own kernel, or need what the sandbox refuses, which gets a note.
PASSES_ONLY_AT_HOME = {"redefines check", "edits the test", "process pool", "one huge file"}

# These sleep, or change the modules that the test itself is using.
NOT_IN_A_BROWSER = (
    NOT_FOR_A_KERNEL
    | PASSES_ONLY_AT_HOME
    | {
        "endless sleep",
        "sleeps",
        "redefines array_equal",
        "reports fewer cases",
        "plot",
        "matplotlib widget",
        "bash cell",
    }
)

# What a student's own machine may have, and the grader's does not.
AT_HOME = """
import sys, unittest.mock
for name in ("pandas", "google.colab", "line_profiler"):
    sys.modules[name] = unittest.mock.MagicMock()
get_ipython().register_magic_function(lambda line: None, magic_name="matplotlib")
"""


def save(folder, files):
    """Each file is newer than the one before it."""
    hand_in(folder, files)
    for age, name in enumerate(files):
        os.utime(folder / name, (0, 1e9 + 1000 * age))


@pytest.fixture(scope="module")
def work(new_course):
    course = with_limits(new_course(), cell_seconds=1, scratch_seconds=0.2, memory_mb=200)
    files = {kind: {"hw.ipynb": edit(answered(course, kind))} for kind, edit in EDITS.items()}
    files[CHOICES[0]] = {"hw.ipynb": answered(course), "new.ipynb": blank(course)}
    one = blank(course).set("binary_number", "binary_number = 5.375")
    files[CHOICES[1]] = {"hw.ipynb": one, "new.ipynb": Notebook(source_path(course))}
    return course, files


def by_grade(course, files, folder):
    for kind in files:
        save(folder / kind, files[kind])
    return {kind: lost(result) for kind, result in grade(course, folder).items()}


def by_formgrader(course, files, folder):
    course = type(course).open(shutil.copytree(course.root, folder))
    for kind in files:
        save(folder / "submitted" / kind / NAME, files[kind])
    assert run("nbgrader", "autograde", NAME, cwd=folder).returncode == 0
    return {result.student: lost(result) for result in read_results(course, NAME)}


def by_progress(course, files, folder):
    """As if the students' zip held one assignment for each kind."""
    for kind in files:
        blank(course).save(folder / "installed" / "exercises" / kind / f"{NAME}.ipynb")
        save(folder / "mine" / "exercises" / kind, files[kind])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("floatlab.study.standings.course_source", lambda: folder / "installed")
        found = list(standings(folder / "mine"))
    assert all(standing.results for standing in found)
    return {
        standing.notebook.parent.name: {
            r.test.grade_id for r in standing.results if r.summary != PASSED
        }
        for standing in found
    }


def by_progress_in_a_browser(course, files, folder):
    """With no second process. It has no limits but time, so some kinds would bring it down."""
    tame = {kind: files[kind] for kind in files if kind not in NOT_IN_A_BROWSER}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("floatlab.study.standings.IN_A_BROWSER", True)
        return by_progress(course, tame, folder)


def by_gradescope(course, files, folder):
    build_autograder(course, NAME, folder / "autograder.zip")
    shutil.unpack_archive(folder / "autograder.zip", folder / "source")
    verdicts = {}
    for kind in files:
        shutil.rmtree(folder / "submission", ignore_errors=True)
        save(folder / "submission", files[kind])
        run_autograder(folder, ("landlock",))
        tests = json.loads((folder / "results" / "results.json").read_bytes())["tests"]
        verdicts[kind] = {test["name"] for test in tests if test["score"] < test["max_score"]}
    return verdicts


@contextlib.contextmanager
def running(book, folder):
    with own_sockets() as sockets:
        config = Config(KernelManager=sockets)
        client = NotebookClient(
            book, config=config, allow_errors=True, kernel_name="python3", record_timing=False
        )
        with client.setup_kernel(cwd=folder):
            yield client


def by_run_all(tests, kind, notebook, folder):
    """Run All, and then once more each cell that failed, as a student would."""
    folder.mkdir(parents=True)
    (folder.parent / "my notes.txt").touch()
    book = nbformat.from_dict(json.loads(notebook.bytes()))
    book.cells.insert(0, nbformat.v4.new_code_cell(AT_HOME))

    def fails(index):
        return any(output.output_type == "error" for output in book.cells[index].get("outputs", []))

    with running(book, folder) as client:
        waiting = range(len(book.cells))
        for _ in range(2):
            for index in waiting:
                is_endless = (
                    "while True" in (source := book.cells[index].source) or "1000)" in source
                )
                is_endless |= kind in LOSES_ONE and source == tests[f"check_{DIGITS}"]
                client.interrupt_on_timeout = kind in ENDLESS and is_endless
                client.timeout = 3 if client.interrupt_on_timeout else 300
                client.execute_cell(book.cells[index], index)
            waiting = [] if kind in ENDLESS else list(filter(fails, waiting))
    failed = {cell.source for index, cell in enumerate(book.cells) if fails(index)}
    return {name for name, source in tests.items() if source in failed}


@pytest.fixture(scope="module")
def verdicts(work, tmp_path_factory):
    """For each way of grading, and each kind, the checks that fail."""
    course, files = work
    cells = blank(course).cells
    tests = {c["id"]: c["source"] for c in cells if c["id"].startswith("check_")}
    home, found = tmp_path_factory.mktemp("home"), {}
    for way in (by_formgrader, by_grade, by_progress, by_progress_in_a_browser):
        found[way.__name__] = way(course, files, tmp_path_factory.mktemp("way") / "folder")
    with ThreadPoolExecutor(2) as kernels:
        at_home = {
            kind: kernels.submit(by_run_all, tests, kind, files[kind]["hw.ipynb"], home / kind)
            for kind in files
            if kind not in NOT_FOR_A_KERNEL
        }
        found["by_gradescope"] = by_gradescope(course, files, tmp_path_factory.mktemp("way"))
    return found, {kind: future.result() for kind, future in at_home.items()}, set(tests)


@pytest.mark.parametrize("kind", [*EDITS, *CHOICES])
def test_the_verdicts_are_the_same(verdicts, kind):
    graded, at_home, tests = verdicts
    expected = {f"check_{DIGITS}"} if kind in LOSES_ONE else set()
    if kind == CHOICES[1]:
        expected = tests - {"check_binary_number"}
    ways = [way for way in graded if "browser" not in way or kind not in NOT_IN_A_BROWSER]
    assert {way: graded[way][kind] for way in ways} == dict.fromkeys(ways, expected)
    if kind in FAILS_ONLY_AT_HOME:
        assert at_home[kind] > expected
    elif kind in PASSES_ONLY_AT_HOME:
        assert at_home[kind] < expected
    elif kind not in NOT_FOR_A_KERNEL:
        assert at_home[kind] == expected


def test_a_cell_of_twelve_seconds_passes_under_the_default_limits(course, tmp_path):
    slow = answered(course).set(DIGITS, HELPED).add(f"import time; time.sleep(12)\n{HELPER}")
    slow.save(tmp_path / "exercises" / NAME / f"{NAME}.ipynb")
    command = [sys.executable, "-m", "floatlab", "progress", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as progress:
        grade(course, {"ada": slow})
        assert "22 of 22" in progress.stdout.read()
    assert rows(course.root / "grades" / f"{NAME}.csv")[0]["score"] == "22"
