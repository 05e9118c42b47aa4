"""What a lone learner meets in JupyterLab, beside the lessons themselves."""

import shlex
import subprocess

import nbformat
import pytest
from playwright.sync_api import expect

from browser_kit import browser_page, menu, open_notebook, started_course
from class_kit import NAME, Notebook
from floatlab.cli import main

EXERCISES = f"exercises/{NAME}/{NAME}.ipynb"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    assert main(["start", str(folder), "--copy-only"]) == 0
    notebook = Notebook(folder / EXERCISES).set("binary_number", "binary_number = 5.3")
    notebook.set("bits_for_digits", "bits_for_digits = lambda d: math.ceil(d / math.log10(2)) - 1")
    notebook.add("fl.hint('fraction_field')", "explain_digits").add(
        "fl.progress()", "explain_digits"
    )
    nbformat.write(nbformat.from_dict(notebook.data), folder / EXERCISES)
    with browser_page() as page, started_course(folder) as address:
        open_notebook(page, address, EXERCISES)
        page.get_by_text("YOUR ANSWER HERE").last.click()
        menu(page, "Run", "Run All Above Selected Cell")
        yield page


def test_run_all_above_carries_on_past_a_failing_check(page):
    outputs = page.locator(".jp-OutputArea-output")
    expect(outputs.filter(has_text="✓ bits_for_digits")).to_have_count(1)
    expect(outputs.filter(has_text="5.3 is not right").first).to_be_attached()


def test_progress_shows_in_a_notebook(page):
    shown = page.locator(".jp-OutputArea-output", has_text="as last saved")
    expect(shown).to_contain_text("1 of 22")
    expect(shown.get_by_role("progressbar", name=NAME)).to_have_attribute("value", "1.0")


def test_there_are_no_teachers_panels(page):
    expect(page.get_by_role("menuitem", name="Run", exact=True)).to_be_visible()
    assert not page.get_by_text("Nbgrader", exact=True).count()
    assert not page.get_by_text("Create Assignment").count()
    assert not page.get_by_text("Validate", exact=True).count()


def test_a_hint_opens_the_solution_at_its_task_and_the_tabs_say_which_is_which(page):
    hints = page.locator(".jp-OutputArea-output", has_text="Hint 1 of")
    hints.evaluate("node => node.querySelectorAll('details').forEach((each) => each.open = true)")
    hints.get_by_role("link").click()
    solution = page.locator(".jp-NotebookPanel:not(.lm-mod-hidden)", has_text="Worked solution 1")
    expect(solution.locator(".jp-Cell", has_text="def fraction_field")).to_be_in_viewport()
    solution.get_by_role("link", name="the exercises").click()
    page.get_by_role("link", name="lesson 1").click()
    tabs = page.locator(".lm-TabBar-tabLabel", has_text=NAME)
    expect(tabs).to_have_count(3)
    expect(page.locator(".lm-TabBar-tab[title*='Path: ']")).to_have_count(3)
    labels = tabs.evaluate_all("all => all.map((tab) => getComputedStyle(tab, '::before').content)")
    assert sorted(labels) == ['"Exercises: "', '"Lesson: "', '"Solution: "']


def test_start_prints_a_progress_command_that_works_in_any_terminal(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("floatlab.study.lab.open_lab", lambda *_, **__: None)
    assert main(["start", str(tmp_path / "my course")]) == 0
    command = shlex.split(capsys.readouterr().out.strip().rpartition("or: ")[2])
    assert "not started" in subprocess.check_output(command, cwd="/", env={}, encoding="utf-8")
