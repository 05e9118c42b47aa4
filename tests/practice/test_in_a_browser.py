"""Practice in real JupyterLab, and on a page of the site with Python in the browser."""

import sys

import nbformat
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import floatlab as fl
from browser_kit import browser_page, menu, open_notebook, run_all, started_course
from floatlab.study.practice.api import HOW_TO_WAKE
from floatlab.web import build_web
from practice.solvers import read_binary
from web.lite_kit import ROOT, served

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


def answer_by_keyboard(page):
    """From the first question of lesson 1: a slip, a right answer, a wrong one, and giving up."""
    box, keyboard = page.get_by_role("textbox", name="Your answer"), page.keyboard
    right = read_binary(page.locator(".fl-question code").inner_text())
    box.focus()
    keyboard.type("<b>a</b>\n")  # A and B would each insert a cell.
    expect(page.locator(".fl-practice").get_by_role("status")).to_contain_text("<b>a</b>")
    keyboard.press("Control+a")
    keyboard.type(f"{right}\n")
    expect(page.locator(".fl-right")).to_be_visible()
    keyboard.press("Enter")
    expect(box).to_have_value("")
    expect(page.locator(".fl-feedback")).to_be_empty()
    keyboard.type("00000\n")
    expect(page.locator(".fl-missed")).to_be_visible()
    expect(page.locator(".fl-feedback li").first).to_be_visible()
    keyboard.press("Enter")
    expect(box).to_have_value("")
    for key in ("Tab", "Tab", "b", "Enter"):  # past Check, to Show me
        keyboard.press(key)
    expect(page.locator(".fl-missed")).to_be_visible()
    expect(box).to_be_focused()


def assert_accessible(page):
    results = Axe().run(page, context=".fl-practice")
    assert results.violations_count == 0, results.generate_report()


def test_in_jupyterlab(page, tmp_path):
    with started_course(tmp_path) as address:
        cell = nbformat.v4.new_code_cell("import floatlab as fl\nfl.practice('bit_layout')")
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(
            nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "a.ipynb"
        )
        open_notebook(page, address, "a.ipynb")
        run_all(page)
        cells = page.locator(".jp-Cell").count()
        answer_by_keyboard(page)
        expect(page.get_by_text(HOW_TO_WAKE)).to_be_hidden()
        assert_accessible(page)

        menu(page, "Settings", "Theme")
        page.locator(".lm-Menu").get_by_text("JupyterLab Dark", exact=True).click()
        expect(page.locator(".fl-practice input")).to_have_css("color", "rgb(255, 255, 255)")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        assert_accessible(page)

        page.locator(".fl-practice select").press("ArrowDown")
        expect(page.locator(".fl-feedback")).to_be_empty()
        expect(page.locator(".fl-practice select")).to_have_value("2. Bias")
        assert page.locator(".jp-Cell").count() == cells
        with page.expect_response(lambda r: r.request.method == "PUT" and "a.ipynb" in r.url):
            page.keyboard.press("Control+s")

        (tmp_path / "b.ipynb").write_bytes((tmp_path / "a.ipynb").read_bytes())
        open_notebook(page, address, "b.ipynb")  # as saved, with a kernel that has run nothing
        expect(page.get_by_text(HOW_TO_WAKE)).to_be_visible()
        page.goto("about:blank")


def test_on_the_site_the_first_question_comes_before_python(page, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(ROOT / "docs")])
    from sitegen import live

    build_web(ROOT, tmp_path)
    live.write_assets(tmp_path / "_static")
    (tmp_path / "index.html").write_text(
        '<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="_static/live.css">'
        '<script type="module" src="_static/live.js"></script>'
        f"<main>{live.embed_practice(fl.practice(1))}</main>",
        encoding="utf-8",
    )
    page.set_viewport_size({"width": 375, "height": 667})
    with served(tmp_path) as address:
        page.goto(address)
        expect(page.locator(".fl-question code")).to_be_visible()
        assert page.workers == []
        answer_by_keyboard(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert_accessible(page)
