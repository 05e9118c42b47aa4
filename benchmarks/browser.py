"""What a learner waits for in JupyterLite, with the site on a local server."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import Row, best_times

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser_kit import type_over
from floatlab.study.files import FIRST_NOTEBOOK
from floatlab.web import build_web
from web.lite_kit import ROOT, Lite, complaints, offline_browser, served

FIRST_CHECK_BUDGET, CELL_BUDGET = 15, 20
BUDGET_WITHOUT_A_BAR = 3
EXERCISES = "exercises/01_bit_layout/01_bit_layout.ipynb"

# For each code cell: its seconds, and whether it showed a progress bar.
TIME_CELLS = """
const times = [];
let bar = false;
const watch = (_, message) => { bar ||= JSON.stringify(message.content).includes("<progress") };
panel.sessionContext.iopubMessage.connect(watch);
for (const [index, cell] of panel.content.widgets.entries()) {
    if (cell.model.type !== "code") continue;
    panel.content.deselectAll();
    panel.content.activeCellIndex = index;
    bar = false;
    const start = performance.now();
    await jupyterapp.commands.execute("notebook:run-cell");
    times.push({ id: cell.model.id, seconds: (performance.now() - start) / 1000, bar });
}
panel.sessionContext.iopubMessage.disconnect(watch);
return times;
"""


def first_check(browser, site: str) -> float:
    """From following the link to a passed check, on a first visit, with nothing cached."""
    lite = Lite(browser)
    start = time.perf_counter()
    lite.open(site, EXERCISES)
    type_over(lite.cell("binary_number"), "binary_number = 5.375")
    for cell in ("setup", "binary_number", "check_binary_number"):
        lite.cell(cell).locator(".cm-content").press("Control+Enter")
    lite.cell("check_binary_number").get_by_text("✓").wait_for()
    seconds = time.perf_counter() - start
    lite.page.context.close()
    return seconds


def cell_times(lite: Lite, notebook: Path) -> list[dict]:
    lite.load(notebook.relative_to(ROOT).as_posix())
    times = lite.on_panel(TIME_CELLS)
    assert not complaints([cell for cell in lite.cells() if cell["cell_type"] == "code"]), notebook
    return [cell | {"notebook": notebook.stem} for cell in times]


def slowest(what: str, cells: list[dict], budget: float) -> Row:
    cell = max(cells, key=lambda cell: cell["seconds"])
    return Row(f"{what} (in {cell['notebook']})", cell["seconds"], target=budget)


def without_torch(pattern: str) -> list[Path]:
    return [path for path in sorted(ROOT.glob(pattern)) if path.stem != "13_pytorch"]


def cells(browser, site: str) -> Iterator[Row]:
    lite = Lite(browser)
    lite.open(site, FIRST_NOTEBOOK)
    lite.run("pass")  # so that no cell's time holds the start of Python
    lessons = [c for path in without_torch("notebooks/*.ipynb") for c in cell_times(lite, path)]
    yield slowest("the slowest cell of any lesson", lessons, CELL_BUDGET)
    silent = [cell for cell in lessons if not cell["bar"]]
    yield slowest("the slowest with no progress bar", silent, BUDGET_WITHOUT_A_BAR)
    yield Row("every lesson, from top to bottom", sum(cell["seconds"] for cell in lessons))
    solved = [c for path in without_torch("solutions/*/*.ipynb") for c in cell_times(lite, path)]
    yield slowest("the slowest cell of any assignment", solved, BUDGET_WITHOUT_A_BAR)
    lite.answer_every_assignment()
    (seconds,) = best_times(lambda: lite.run("fl.progress()"), rounds=1)
    yield Row("fl.progress(), every assignment answered", seconds, target=CELL_BUDGET)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, served(folder) as site:
        build_web(ROOT, Path(folder))
        with offline_browser() as browser:
            seconds = min(first_check(browser, site) for _ in range(3))
            yield Row("from the click to a first passed check", seconds, target=FIRST_CHECK_BUDGET)
            yield from cells(browser, site)
