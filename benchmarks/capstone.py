"""Grading one capstone, and lesson 15 on the real model with the worked compressor."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import Row, best_times

from floatlab.grading.assignment import Assignment
from floatlab.grading.grader import Grader
from floatlab.grading.notebook import read_cells
from floatlab.models import pretrained
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits

ROOT = Path(__file__).parents[1]
NAME = "15_beyond_rounding"
SOLUTION = ROOT / "solutions" / NAME / f"{NAME}.ipynb"

RUN_LESSON = """
import resource, sys
from pathlib import Path
from record_real_model import run_lesson
lesson, _ = run_lesson(Path(sys.argv[1]))
peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak, *lesson["points"]["yours"][:2], lesson["methods"]["yours"].kl.mean())
"""


def rows() -> Iterator[Row]:
    yield _one_capstone()
    yield _lesson()


def _one_capstone() -> Row:
    assignment = Assignment.load(ROOT / "exercises" / NAME / f"{NAME}.ipynb", SOLUTION)
    cells = read_cells(SOLUTION.read_bytes())
    with Launcher("landlock", Limits()) as launcher:
        grader = Grader(assignment, launcher, seed=1)
        grader.require_sound_tests()
        (seconds,) = best_times(lambda: grader.grade(cells), rounds=5)
    return Row("grade one capstone notebook, the worked solution", seconds, target=5)


def _lesson() -> Row:
    """In a process of its own, so that the peak memory is the lesson's."""
    pretrained.load()  # A download is not part of the time.
    environment = os.environ | {"PYTHONPATH": str(ROOT / "scripts"), "FLOATLAB_RECORDED": ""}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SOLUTION.parent, Path(folder, "exercises", NAME))
        (notebooks := Path(folder, "notebooks")).mkdir()
        command = [sys.executable, "-c", RUN_LESSON, str(ROOT / "notebooks" / f"{NAME}.ipynb")]
        start = time.perf_counter()
        printed = subprocess.check_output(command, cwd=notebooks, env=environment, text=True)
        seconds = time.perf_counter() - start
    memory, _, perplexity, kl = map(float, printed.split()[-4:])
    if memory > 2e9:
        raise AssertionError(f"lesson 15 took {memory / 1e6:.0f} MB")
    what = f"lesson 15 in {memory / 1e6:,.0f} MB, with the worked compressor"
    return Row(f"{what} (perplexity {perplexity:.1f}, KL {kl:.2f})", seconds, target=180)
