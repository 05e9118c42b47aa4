"""What a learner waits for: commands, checks, and the cells of each lesson."""

import contextlib
import io
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from timing import Row, best_times

ROOT = Path(__file__).parents[1]
FLOATLAB = str(Path(sys.executable).with_name("floatlab"))
PRINTING_BUDGET, CHECKS_BUDGET, DIAGNOSIS_BUDGET = 0.4, 0.1, 0.5


def command(what: str, *words: str, budget: float | None = PRINTING_BUDGET) -> Row:
    (seconds,) = best_times(
        lambda: subprocess.run(words, check=True, capture_output=True), rounds=5
    )
    return Row(what, seconds, target=budget)


def commands() -> Iterator[Row]:
    yield command(
        "import floatlab, and one call",
        sys.executable,
        "-c",
        "import floatlab; floatlab.round_to(1, floatlab.FP16)",
    )
    for line in ("--help", "show 0.1", "size 7B"):
        yield command(f"floatlab {line}", FLOATLAB, *line.split())
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([FLOATLAB, "start", folder, "--copy-only"], check=True, capture_output=True)
        yield command("floatlab progress, nothing answered", FLOATLAB, "progress", folder)
        shutil.copytree(ROOT / "solutions", Path(folder, "exercises"), dirs_exist_ok=True)
        yield command(
            "floatlab progress, everything answered", FLOATLAB, "progress", folder, budget=None
        )


def print_check_times(solution: str, tries: str = "") -> None:
    """Run in a process of its own, so that each check is timed cold, imports included.

    With a file of wrong first `tries`, it times each check that fails on one of those.
    """
    from IPython.core.interactiveshell import InteractiveShell

    def timed(source: str) -> tuple[float, BaseException | None]:
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            error = shell.run_cell(source, store_history=True).error_in_exec
        return time.perf_counter() - start, error

    shell = InteractiveShell.instance()
    cells = {c.id: c.source for c in nbformat.read(solution, 4).cells if c.cell_type == "code"}
    wrong = tomllib.loads(Path(tries).read_text("utf-8"))["try"] if tries else []
    for name, source in cells.items():
        for attempt in (each for each in wrong if each["exercise"] == name):
            timed(attempt["source"])
            runs = (timed(test) for test in cells.values() if test.startswith(f'fl.check("{name}"'))
            print(next((seconds for seconds, error in runs if error), 0), name)
        seconds, error = timed(source)
        if error:
            raise error
        if name.startswith("check_") and not tries:
            print(seconds, name.removeprefix("check_"))


def check_times(*files: Path) -> list[tuple[float, str]]:
    """The best of three runs, for each line that `print_check_times` prints."""
    runs = [subprocess.check_output([sys.executable, __file__, *files]) for _ in range(3)]
    tables = [[line.split() for line in run.decode().splitlines()] for run in runs]
    return [(min(float(row[0]) for row in rows), rows[0][1]) for rows in zip(*tables, strict=True)]


def checks() -> Iterator[Row]:
    failing = []
    for solution in sorted(ROOT.glob("solutions/*/*.ipynb")):
        times = check_times(solution)
        seconds, slowest = max(times)
        what = f"{solution.stem}: all checks (slowest: {slowest}, {1000 * seconds:.0f} ms)"
        yield Row(what, sum(seconds for seconds, _ in times), target=CHECKS_BUDGET)
        for tries in ROOT.glob(f"tests/first_tries/tuning/{solution.stem}.toml"):
            failing += check_times(solution, tries)
    seconds, slowest = max(failing)
    what = f"a failing check with its diagnosis (slowest of {len(failing)}: {slowest})"
    yield Row(what, seconds, target=DIAGNOSIS_BUDGET)


def cell_times(lesson: Path) -> list[float]:
    stamps = []

    def stamp(**_):
        stamps.append(time.perf_counter())

    client = NotebookClient(nbformat.read(lesson, 4), on_cell_execute=stamp, on_cell_executed=stamp)
    with contextlib.redirect_stderr(io.StringIO()):
        client.execute(cwd=lesson.parent)
    return [end - start for start, end in zip(stamps[::2], stamps[1::2], strict=True)]


def lessons() -> Iterator[Row]:
    for lesson in sorted(ROOT.glob("notebooks/*.ipynb")):
        times = cell_times(lesson)
        what = (
            f"{lesson.stem}: whole lesson (first cell {times[0]:.2f} s, slowest {max(times):.2f} s)"
        )
        yield Row(what, sum(times), target=180 if lesson.stem.startswith("15") else 30)


def rows() -> Iterator[Row]:
    yield from commands()
    yield from checks()
    yield from lessons()


if __name__ == "__main__":
    print_check_times(*sys.argv[1:])
