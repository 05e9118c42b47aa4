"""Explorers in real JupyterLab, as a learner meets them in the first lesson."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from browser_kit import browser_page, menu, open_notebook, run_all, started_course
from floatlab.views.layout import WIDTHS

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with browser_page() as page, started_course(tmp_path_factory.mktemp("course")) as address:
        open_notebook(page, address, "notebooks/01_bit_layout.ipynb")
        run_all(page)
        expect(page.locator(".fl-explorer")).to_have_count(4)
        yield page


@pytest.fixture
def ruler(lesson):
    return lesson.locator(".fl-explorer").nth(2)


def test_a_slider_moves_by_keyboard_and_only_the_moving_picture_shows(lesson, ruler):
    expect(lesson.get_by_role("img", name="steps of 1/4 ")).to_have_count(1)
    ruler.get_by_role("slider", name="Fraction bits").press("ArrowRight")
    expect(ruler.get_by_role("img", name="steps of 1/8 ")).to_be_visible()
    expect(lesson.get_by_role("img", name="steps of 1/4 ")).to_have_count(0)


def test_keys_in_a_menu_choose_an_option_and_leave_the_cells_alone(lesson, ruler):
    cells, options = lesson.locator(".jp-Cell").count(), ruler.get_by_role("combobox")
    options.focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "b"):
        lesson.keyboard.press(key)
    expect(ruler.locator(".fl-words")).to_contain_text("1.3333")
    expect(options).to_be_focused()
    assert lesson.locator(".jp-Cell").count() == cells


def test_the_notebook_can_be_saved_from_inside_a_control(lesson, ruler):
    with lesson.expect_request(lambda r: r.method == "PUT" and "01_bit_layout" in r.url):
        ruler.get_by_role("slider").press("Control+s")


def test_a_bit_flips_by_keyboard(lesson):
    explorer = lesson.locator(".fl-explorer").first
    sign = explorer.get_by_role("button", name="sign bit 1 of 1")
    sign.press("Space")
    expect(explorer).to_contain_text("= -1.5")
    expect(sign).to_have_attribute("aria-pressed", "true")
    for key in ("Tab", "Tab", "Enter"):
        lesson.keyboard.press(key)
    expect(explorer).to_contain_text("= -0.09375")


def test_a_number_box_says_what_it_cannot_read(lesson):
    explorer = lesson.locator(".fl-explorer").last
    box = explorer.get_by_role("textbox", name="Number")
    box.fill("<b>ten</b>")
    expect(explorer).to_contain_text("cannot read '<b>ten</b>'")
    box.fill("−1/3")
    expect(explorer).to_contain_text("-0.333251953125")
    expect(explorer).not_to_contain_text("cannot read")


@pytest.mark.parametrize("theme", ["JupyterLab Light", "JupyterLab Dark"])
def test_explorers_follow_the_theme_and_pass_axe(lesson, ruler, theme):
    menu(lesson, "Settings", "Theme")
    lesson.locator(".lm-Menu").get_by_text(theme, exact=True).click()
    expect(lesson.locator("body")).to_have_attribute("data-jp-theme-name", theme)
    expect(lesson.locator("#jupyterlab-splash")).to_have_count(0)
    prose = lesson.locator(".jp-RenderedMarkdown p").first
    ink = prose.evaluate("(p) => getComputedStyle(p).color")
    expect(ruler.locator("svg text").first).to_have_css("fill", ink)
    results = Axe().run(lesson, context=".fl-explorer")
    assert results.violations_count == 0, results.generate_report()


def assert_fits(explorer):
    picture, slider = explorer.get_by_role("img"), explorer.get_by_role("slider")
    expect(picture).to_have_css("min-width", f"{WIDTHS[0]}px")
    assert picture.bounding_box()["width"] <= explorer.locator(".fl-chart").bounding_box()["width"]
    assert slider.bounding_box()["width"] >= 180


def test_the_track_is_long_enough_at_200_percent_zoom_and_on_a_phone(lesson, ruler):
    lesson.set_viewport_size({"width": 1366 // 2, "height": 768 // 2})
    assert_fits(ruler)
    lesson.keyboard.press("Control+b")  # The file browser would take all of a phone's width.
    lesson.set_viewport_size({"width": 375, "height": 667})
    expect(lesson.locator("#filebrowser")).to_be_hidden()
    lesson.wait_for_function("document.querySelector('.jp-Notebook').clientWidth < 375")
    assert_fits(ruler)
