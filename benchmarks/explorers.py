"""Each explorer against `interact`, from input to picture in real JupyterLab.

It takes lessons 1 to 11. LESSONS=12, or another start of a name, takes those lessons instead.
"""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import nbformat
from timing import Row

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests"))

from browser_kit import browser_page, menu, open_notebook, run_all, started_course  # noqa: E402

ONE_FRAME = 0.016
DELAY_MS = 200
MOVES, STOCK_MOVES = 10, 5
MOST_EXPLORERS = 4
COLLECT = f"""
import sys
sys.path.append({str(HERE)!r})
from stock_interact import stock
from floatlab.explorers.explorer import Explorer
found = [value for value in Out.values() if isinstance(value, Explorer)]
assert len(found) <= {MOST_EXPLORERS}
"""
# The delay is timed on a copy, which starts with no frames fetched.
PEERS = "for e in found[{0}:{0} + 1]: stock(e); display(Explorer(e.title, e.view, **e.controls))"


class Timing(NamedTuple):
    """The seconds that each move took."""

    name: str
    has_slider: bool
    near: list[float]
    delayed: list[float]
    stock: list[float]

    def row(self, what: str, target: float | None = None) -> Row:
        ours, theirs = statistics.median(self.near), statistics.median(self.stock)
        return Row(what, ours, "interact", theirs, target)

    def ratio(self) -> float:
        return statistics.median(self.stock) / statistics.median(self.near)


def with_peers(lesson: Path) -> nbformat.NotebookNode:
    book = nbformat.read(lesson, 4)
    book.cells += map(
        nbformat.v4.new_code_cell, [COLLECT, *map(PEERS.format, range(MOST_EXPLORERS))]
    )
    return book


def measure(widget, moves: int, delay: int = 0) -> list[float]:
    script = (HERE / "explorers.js").read_text().rstrip().rstrip(";")
    options = {"node": widget.element_handle(), "moves": moves, "delay": delay}
    return [ms / 1000 for ms in widget.page.evaluate(script, options)]


def time_lesson(page, number: str) -> Iterator[Timing]:
    explorers, peers = page.locator(".fl-explorer"), page.locator(".widget-interact").all()
    for index, peer in enumerate(peers):
        explorer, copy = explorers.nth(index), explorers.nth(len(peers) + index)
        yield Timing(
            f"{number} {explorer.get_attribute('aria-label')}",
            explorer.get_by_role("slider").count() > 0,
            measure(explorer, MOVES),
            measure(copy, MOVES, DELAY_MS),
            measure(peer, STOCK_MOVES),
        )


def timings() -> Iterator[Timing]:
    lessons = sorted(HERE.parent.glob("notebooks/*.ipynb"))
    chosen = [each for each in lessons if each.name.startswith(os.environ.get("LESSONS", "-"))]
    with (
        tempfile.TemporaryDirectory() as folder,
        started_course(folder) as address,
        browser_page(height=700) as page,
    ):
        for lesson in chosen or [each for each in lessons if "01" < each.name < "12"]:
            nbformat.write(with_peers(lesson), Path(folder, "notebooks", lesson.name))
            open_notebook(page, address, f"notebooks/{lesson.name}")
            run_all(page, 400)
            page.wait_for_timeout(1000)
            yield from time_lesson(page, lesson.name[:2])
            menu(page, "File", "Save Notebook")
            menu(page, "Kernel", "Shut Down Kernel")


def rows() -> Iterator[Row]:
    done = []
    for timing in timings():
        done.append(timing)
        delayed = 1000 * statistics.median(timing.delayed)
        yield timing.row(f"{timing.name} ({delayed:.1f} ms with the delay)")
    yield sorted(done, key=Timing.ratio)[len(done) // 2].row(
        "The explorer with the median ratio", 20
    )

    sliders = [timing for timing in done if timing.has_slider]
    for kernel, moves in (
        ("", [timing.near for timing in sliders]),
        (f", with {DELAY_MS} ms of delay", [timing.delayed for timing in sliders]),
    ):
        every = sorted(move for each in moves for move in each)
        for what, seconds in (
            ("A slider's move, median", statistics.median(every)),
            ("A slider's move, 95th percentile", every[len(every) * 95 // 100]),
            ("The slowest slider's median move", max(map(statistics.median, moves))),
        ):
            yield Row(what + kernel, seconds, target=ONE_FRAME)
