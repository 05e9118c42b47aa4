"""The whole `floatlab quiz` command, for a large class and for ten times that."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import COMMAND, Row, timed_python

from floatlab.classroom.new_course import create_course


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        course = create_course(Path(folder, "course"), "spring", ["01"]).root
        seconds, memory = _papers(course, 1000)
        if memory > 500:
            raise AssertionError(f"1,000 papers took {memory:.0f} MB")
        yield Row(f"quiz, 1,000 papers and their key in {memory:.0f} MB", seconds, target=20)
        tenfold, memory = _papers(course, 10_000)
        what = f"quiz, 10,000 papers in {memory:.0f} MB, budget from 1,000"
        yield Row(what, tenfold, target=11 * seconds)


def _papers(course: Path, students: int) -> tuple[float, float]:
    """Seconds on the clock, and peak memory in MB."""
    name, roster = f"class of {students}", course / "roster.csv"
    roster.write_text("id,name\n" + "".join(f"s{n},Student {n}\n" for n in range(students)))
    measured = timed_python(
        course, COMMAND, "quiz", name, "--lessons", "1-6", "--roster", roster.name
    )
    if (course / "quizzes" / name / "key.csv").read_text().count("\n") != 1 + 8 * students:
        raise AssertionError("the key lacks some answers")
    return measured
