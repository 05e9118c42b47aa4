"""`floatlab grade` in a container, against the same command under Landlock, on one machine.

It needs Docker or Podman. The image is built beforehand, and the scores must be the same.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import Row

from floatlab.classroom.container.engine import CHOICE, find_engine
from floatlab.classroom.container.image import Image
from floatlab.classroom.course import Course
from floatlab.classroom.new_course import create_course
from floatlab.classroom.students_version import prepare
from grading import ENVIRONMENT, write_class


def rows(students: int = 100, rounds: int = 3) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        model = create_course(Path(folder, "model"), assignments=["01_bit_layout"])
        yield _against_landlock(model, model.assignments[0], students, rounds)


def full_rows(students: int = 5) -> Iterator[Row]:
    """Every assignment, which shows that the image has all that each one needs."""
    with tempfile.TemporaryDirectory() as folder:
        model = create_course(Path(folder, "model"))
        for name in model.assignments:
            yield _against_landlock(model, name, students, rounds=1)


def _against_landlock(model: Course, name: str, students: int, rounds: int) -> Row:
    program = find_engine("this benchmark asks for a container")
    Image.for_assignment(prepare(model, name)).build_if_absent(program)
    engine = Path(program).stem
    with tempfile.TemporaryDirectory() as folder:
        write_class(model, name, students, download := Path(folder, "download"))
        runs = [_grade(model, name, download, way) for _ in range(rounds) for way in (engine, "")]
    seconds, grades = zip(*runs, strict=True)
    if len(set(grades)) > 1:
        raise AssertionError(f"{name}: the grades differ: {set(grades)}")
    what = f"grade {name}, {students} submissions, in {engine.title()}"
    return Row(what, min(seconds[::2]), "floatlab under Landlock", min(seconds[1::2]))


def _grade(model: Course, name: str, download: Path, engine: str) -> tuple[float, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        course = Path(shutil.copytree(model.root, Path(folder, "course")))
        command = [sys.executable, "-m", "floatlab", "grade", name, str(download)]
        settings, start = ENVIRONMENT | {CHOICE: engine}, time.perf_counter()
        subprocess.run(command, cwd=course, env=settings, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start, (course / "grades" / f"{name}.csv").read_bytes()
