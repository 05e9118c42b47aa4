"""What a learner waits for: commands, checks, and the cells of each lesson."""

import contextlib
import io
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from timing import Row, best_times

ROOT = Path(__file__).parents[1]
FLOATLAB = str(Path(sys.executable).with_name("floatlab"))
PRINTING_BUDGET, CHECKS_BUDGET = 0.4, 0.1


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
            "floatlab progress, all twelve answered", FLOATLAB, "progress", folder, budget=None
        )


def print_check_times(solution: str) -> None:
    """Run in a process of its own, so that each check is timed cold, imports included."""
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    for cell in nbformat.read(solution, 4).cells:
        if cell.cell_type == "code":
            start = time.perf_counter()
            with contextlib.redirect_stdout(io.StringIO()):
                shell.run_cell(cell.source, store_history=True).raise_error()
            if (name := cell.metadata.get("nbgrader", {}).get("grade_id", "")).startswith("check_"):
                print(time.perf_counter() - start, name.removeprefix("check_"))


def checks() -> Iterator[Row]:
    for solution in sorted(ROOT.glob("solutions/*/*.ipynb")):
        runs = [subprocess.check_output([sys.executable, __file__, solution]) for _ in range(3)]
        tables = [[line.split() for line in run.decode().splitlines()] for run in runs]
        best = {
            rows[0][1]: min(float(row[0]) for row in rows) for rows in zip(*tables, strict=True)
        }
        slowest = max(best, key=best.get)
        what = f"{solution.stem}: all checks (slowest: {slowest}, {1000 * best[slowest]:.0f} ms)"
        yield Row(what, sum(best.values()), target=CHECKS_BUDGET)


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
        yield Row(what, sum(times), target=180 if lesson.stem.startswith("12") else 30)


def rows() -> Iterator[Row]:
    yield from commands()
    yield from checks()
    yield from lessons()


if __name__ == "__main__":
    print_check_times(sys.argv[1])
