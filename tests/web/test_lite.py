"""The course in JupyterLite: in Chromium, with no network, under a sub-path."""

import re
import sys
import tempfile

import pytest
from playwright.sync_api import expect

from browser_kit import menu, type_over
from class_kit import NAME, Notebook, grade, lost, worth
from floatlab.cli import main
from floatlab.models import recorded
from floatlab.study.files import FIRST_NOTEBOOK
from floatlab.web import build_web
from floatlab.web.addresses import LITE_FILES
from web.lite_kit import ROOT, Lite, complaints, offline_browser, output_text, served

EXERCISES = f"exercises/{NAME}/{NAME}.ipynb"
TORCH = "13_pytorch"
ANSWER = "binary_number = 5.375"
expect.set_options(timeout=60_000)


def paths(pattern):
    """Of the notebooks that a browser can run."""
    found = (path for path in sorted(ROOT.glob(pattern)) if path.stem != TORCH)
    return [path.relative_to(ROOT).as_posix() for path in found]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """What the server serves. The public course is in floatlab/."""
    root = tmp_path_factory.mktemp("server")
    build_web(ROOT, root / "floatlab")
    return root


@pytest.fixture(scope="module")
def origin(root):
    with served(root) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with offline_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def visitor(browser, origin):
    lite = Lite(browser)
    lite.open(f"{origin}floatlab/", FIRST_NOTEBOOK)
    return lite


@pytest.fixture
def lite(visitor):
    """One tab and one kernel serve many tests."""
    yield visitor
    assert visitor.elsewhere == []


def test_no_file_holds_a_path_of_this_machine(root):
    places = [str(ROOT), sys.prefix, str(root), f"{tempfile.gettempdir()}/tmp"]
    for path in (root / "floatlab").rglob("*.*"):
        # Pyodide's own files name a /tmp, in the browser.
        if path.is_file() and not path.name.startswith(("pyodide.asm", "python_stdlib")):
            content = path.read_bytes()
            assert not [place for place in places if place.encode() in content], path


def test_a_slider_moves_its_picture(lite):
    assert complaints(lite.run_all()) == []
    explorer = lite.page.locator(".fl-explorer:has(input[type=range])").first
    explorer.scroll_into_view_if_needed()
    expect(explorer.locator(".fl-chart svg").first).to_be_visible()
    words = explorer.locator(".fl-words").inner_text()
    explorer.get_by_role("slider").first.press("End")
    expect(explorer.locator(".fl-words")).not_to_have_text(words, use_inner_text=True)


@pytest.mark.parametrize("lesson", sorted({*paths("notebooks/*.ipynb")} - {FIRST_NOTEBOOK}))
def test_a_lesson_runs(lite, lesson):
    lite.load(lesson)
    cells = lite.run_all()
    assert complaints(cells) == []
    shown = [output.get("data", {}) for cell in cells for output in cell["outputs"]]
    assert sum("application/vnd.jupyter.widget-view+json" in data for data in shown) >= 2
    for cell in cells:
        replays = re.search(r"recorded\.\w+\(", cell["source"])
        assert (recorded.LABEL in output_text(cell)) == bool(replays)


@pytest.mark.parametrize("solution", paths("solutions/*/*.ipynb"))
def test_a_worked_solution_passes_its_checks(lite, solution):
    lite.load(solution)
    cells = lite.run_all()
    assert complaints(cells) == []
    checks = [cell for cell in cells if "fl.check(" in cell["source"]]
    assert checks and all(output_text(cell).startswith("✓") for cell in checks)


@pytest.mark.parametrize("path", [f"notebooks/{TORCH}.ipynb", f"exercises/{TORCH}/{TORCH}.ipynb"])
def test_a_notebook_that_needs_torch_says_where_to_run_it(lite, path):
    lite.load(path)
    assert "Colab" in lite.cells()[1]["source"]
    [said] = (text for _, text in complaints(lite.run_all()) if text)
    assert "cannot run in a browser" in said and "Traceback" not in said


def test_a_plot_is_shown_as_text(lite):
    lite.load("notebooks/14_clinic.ipynb")
    [cell] = (cell for cell in lite.cells() if "import matplotlib" in cell["source"])
    assert cell["cell_type"] == "markdown" and "Colab" in cell["source"]


@pytest.mark.slow
def test_a_dealt_program_is_copied_into_its_cell_and_repaired_there(lite):
    lite.load("exercises/14_clinic/14_clinic.ipynb")
    type_over(lite.cell("student_id"), 'student_id = "s0"')
    lite.run_all()
    [source] = (cell["source"] for cell in lite.cells() if cell["id"] == "program_3")
    assert source.startswith("def program_3(") and "E4M3FNUZ" in source
    assert "NaN" in lite.run("probe(program_3, *case_3.inputs[2])")
    type_over(lite.cell("program_3"), source.replace("FNUZ", ""))
    checks = {cell["id"]: output_text(cell) for cell in lite.run_all()}
    assert checks["check_program_3"].startswith("✓")
    assert "not answered yet" in checks["check_program_4"]


def test_tab_completes_a_name(lite):
    lite.run("import floatlab as fl")
    reply = lite.on_panel(
        "return panel.sessionContext.session.kernel.requestComplete(argument)",
        {"code": "fl.round_", "cursor_pos": 9},
    )
    assert any(match.endswith("round_to") for match in reply["content"]["matches"])


def test_progress_judges_every_saved_assignment_that_a_browser_can_run(lite):
    lite.answer_every_assignment()
    report = lite.run("import floatlab as fl; fl.progress()")
    scores = re.findall(r"(\d+) of (\d+)", report)
    assert len(scores) == len(paths("solutions/*/*.ipynb")) + 1, report
    assert all(got == possible for got, possible in scores), report
    assert re.search(f"{TORCH} .*cannot run in a browser", report), report


def test_on_a_phone_links_lead_from_a_lesson_to_a_hint_and_its_solution(browser, origin):
    lite = Lite(browser, viewport={"width": 375, "height": 700})
    notebook = lite.page.locator(".jp-Notebook:visible")
    lite.open(f"{origin}floatlab/", f"notebooks/{NAME}.ipynb")
    expect(lite.page.locator(".jp-FileBrowser")).to_be_hidden()
    last = next(cell for cell in lite.cells()[::-1] if EXERCISES in cell["source"])
    lite.cell(last["id"]).get_by_role("link", name="exercises").click()
    lite.wait_for(EXERCISES)
    assert EXERCISES in lite.page.url

    lite.run('import floatlab as fl; fl.hint("split_code")')
    hints = lite.cell(lite.cells()[-1]["id"])
    hints.locator("details[open]").wait_for()
    for summary in hints.locator("summary").all()[1:]:  # The first hint is open.
        summary.click()
    hints.get_by_role("link").click()
    lite.wait_for(f"solutions/{NAME}/{NAME}.ipynb")
    expect(notebook.locator(".jp-Cell", has_text="def split_code")).to_be_in_viewport()
    lite.page.context.close()


def answer_cell(lite):
    return next(cell for cell in lite.cells() if cell["id"] == "binary_number")["source"]


def release(course, site):
    assert main(["release", "01", "--course", str(course.root), "--web", str(site)]) == 0


def test_a_students_work_from_the_front_page_to_a_grade(course, root, origin, browser, tmp_path):
    (course.source / NAME / "weights.csv").write_text("1,2")
    with (course.root / "floatlab.toml").open("a") as settings:  # Its last table is [files].
        settings.write(f'{NAME} = ["weights.csv"]\n')
    release(course, root / "class")
    assert (root / "class" / LITE_FILES / "exercises" / NAME / "weights.csv").read_text() == "1,2"
    lite = Lite(browser)
    page = lite.page
    page.goto(f"{origin}class/")
    expect(page.get_by_role("heading", level=1)).to_contain_text(course.term)
    page.get_by_role("link", name="Exercises").click()
    lite.wait_for(EXERCISES)
    expect(lite.cell("where_work_is_kept")).to_be_visible()

    type_over(lite.cell("binary_number"), ANSWER)
    checks = {cell["id"]: output_text(cell) for cell in lite.run_all()}
    assert checks["check_binary_number"].startswith("✓")
    assert "✗" in list(checks.values())[-1]  # Run All went on, past the first failure.
    assert "1,2" in lite.run("print(open('weights.csv').read())")
    lite.run('fl.hint("split_code")')
    hints = "".join(lite.cells()[-1]["outputs"][0]["data"]["text/html"])
    assert "<details" in hints and "solutions/" not in hints
    lite.command("docmanager:save")
    assert f"\n{worth(course, 'check_binary_number'):g} of " in lite.run("fl.progress()")
    page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")  # by autosave

    # The instructor corrects a lesson and builds again, over a file of their own.
    lesson = course.root / "notebooks" / "02_bias.ipynb"
    Notebook(lesson).add("A correction", None, "markdown").save(lesson)
    (root / "class" / "CNAME").write_text("mine")
    release(course, root / "class")
    assert (root / "class" / "CNAME").read_text() == "mine"
    page.reload()
    lite.wait_for(EXERCISES)
    assert answer_cell(lite) == ANSWER
    with page.expect_download() as download:
        menu(page, "File", "Download")
    handed_in = tmp_path / download.value.suggested_filename
    download.value.save_as(handed_in)
    lite.load("notebooks/02_bias.ipynb")
    assert lite.cells()[-1]["source"] == "A correction"

    # Another course on the same server has its own storage, into which the file can be uploaded.
    lite.open(f"{origin}floatlab/", EXERCISES)
    assert answer_cell(lite) != ANSWER
    lite.command("docmanager:save")
    expect(page.locator(".jp-DirListing-item")).to_have_text(re.compile(NAME))
    lite.command("application:close-all")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload Files").click()
    chooser.value.set_files(handed_in)
    page.get_by_role("button", name="Overwrite").click()
    page.wait_for_function(
        """async ([path, answer]) => {
            const file = await jupyterapp.serviceManager.contents.get(path, { content: true });
            return JSON.stringify(file.content).includes(answer);
        }""",
        arg=[EXERCISES, ANSWER],
    )
    page.locator(".jp-DirListing-item").dblclick()
    lite.wait_for(EXERCISES)
    assert answer_cell(lite) == ANSWER
    assert lite.elsewhere == []
    page.context.close()

    result = grade(course, {"ada": handed_in.read_bytes()})["ada"]
    earned = {name for name, mark in result.marks.items() if mark.points} - lost(result)
    assert earned == {"check_binary_number"}
