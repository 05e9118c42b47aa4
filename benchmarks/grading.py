"""The whole `floatlab grade` command, against stock `nbgrader autograde` and `generate_feedback`.

Both grade the same notebooks, from nothing, and must give the same scores.
"""

import contextlib
import csv
import json
import os
import random
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from timing import Row

from floatlab.classroom.course import Course
from floatlab.classroom.new_course import create_course
from floatlab.classroom.students_version import prepare

STOCK = "stock nbgrader"
ENVIRONMENT = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"}


def rows(students: int = 10, small: int = 30, large: int = 300) -> Iterator[Row]:
    """Every assignment. A class this small is the worst case, as start-up is most of our time."""
    with tempfile.TemporaryDirectory() as folder:
        model = create_course(Path(folder, "model"))
        for name in model.assignments:
            yield _against_stock(model, name, students)
        yield _scaling(model, model.assignments[0], small, large)


def full_rows(students: int = 100, large: int = 1000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        model = create_course(Path(folder, "model"), assignments=["01_bit_layout"])
        yield _against_stock(model, model.assignments[0], students, target=35)
        yield _scaling(model, model.assignments[0], students, large)


def _against_stock(model: Course, name: str, students: int, target: float = 10) -> Row:
    with _fresh_class(model, name, students) as (course, download):
        stock = Path(shutil.copytree(course, course.with_name("stock")))
        ours, _ = _grade(course, name, download)
        config = stock / "nbgrader_config.py"
        config.write_text(
            re.sub(r"(?m)^(c\.Autograde|c\.ExportApp|configure).*", "", config.read_text())
        )
        shutil.copytree(course / "submitted", stock / "submitted")
        theirs = sum(
            _timed(["nbgrader", step, name], stock)[0]
            for step in ("autograde", "generate_feedback")
        )
        _timed(["nbgrader", "export", "--assignment", name], stock)
        our_scores = _scores(course / "grades" / f"{name}.csv", "student")
        their_scores = _scores(stock / "grades.csv", "student_id")
        if our_scores != their_scores or len(our_scores) != students:
            raise AssertionError(f"{name}: scores differ: {our_scores} and {their_scores}")
    return Row(f"grade {name}, {students} submissions", ours, STOCK, theirs, target=target)


def _scaling(model: Course, name: str, small: int, large: int) -> Row:
    """The budget is the small class's time for each student, and a tenth more."""
    with _fresh_class(model, name, small) as (course, download):
        budget = 1.1 * large / small * _grade(course, name, download)[0]
    with _fresh_class(model, name, large) as (course, download):
        seconds, memory = _grade(course, name, download)
    if memory > 1e9:
        raise AssertionError(f"{large} submissions took {memory / 1e6:.0f} MB")
    what = f"grade {name}, {large:,} submissions in {memory / 1e6:.0f} MB, budget from {small}"
    return Row(what, seconds, target=budget)


@contextlib.contextmanager
def _fresh_class(model: Course, name: str, students: int) -> Iterator[tuple[Path, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        download = Path(folder, "download")
        write_class(model, name, students, download)
        yield Path(shutil.copytree(model.root, Path(folder, "course"))), download


def write_class(course: Course, name: str, students: int, folder: Path) -> None:
    """Each student has their own id, their own text in every answer, and some slips and gaps."""
    folder.mkdir()
    source = json.loads((course.source / name / f"{name}.ipynb").read_bytes())
    worked = {cell["id"]: "".join(cell["source"]) for cell in source["cells"]}
    release = prepare(course, name).release_path.read_bytes()
    for number in range(students):
        chance, notebook = random.Random(f"{name} {number}"), json.loads(release)
        for cell in notebook["cells"]:
            marks = cell["metadata"].get("nbgrader", {})
            if marks.get("grade_id") == "student_id":
                cell["source"] = f'student_id = "s{number}"'
            elif marks.get("solution") and chance.random() < 0.93:
                answer = re.sub(r" *### (BEGIN|END) SOLUTION\n?", "", worked[cell["id"]])
                if chance.random() < 0.15:
                    answer = re.sub(r"(?m)^(    return .*?) [-*/] ", r"\1 + ", answer)
                cell["source"] = f"# Worked out by student {number}.\n{answer}"
        (folder / f"s{number}.ipynb").write_text(json.dumps(notebook))


def _grade(course: Path, name: str, download: Path) -> tuple[float, int]:
    return _timed(["floatlab", "grade", name, str(download)], course, watch_memory=True)


def _timed(command: list[str], folder: Path, watch_memory: bool = False) -> tuple[float, int]:
    """Seconds on the clock, and the peak memory of all its processes, shared pages counted once."""
    with tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, "-m", *command],
            cwd=folder,
            env=ENVIRONMENT,
            stdout=subprocess.DEVNULL,
            stderr=log,
        )
        while True:
            try:
                failed = process.wait(timeout=0.5)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, _memory(process) if watch_memory else 0)
        seconds = time.perf_counter() - start
        if failed:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
    return seconds, peak


def _memory(process: psutil.Process) -> int:
    total = 0
    for member in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += member.memory_full_info().pss
    return total


def _scores(path: Path, key: str) -> dict[str, float]:
    with path.open(encoding="utf-8", newline="") as file:
        return {row[key]: float(row["score"]) for row in csv.DictReader(file)}
