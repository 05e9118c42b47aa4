"""The script and the stills on a bare page. The test plays the source, so it sets the pace."""

import contextlib

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import floatlab as fl
from browser_kit import browser_page
from floatlab.explorers import assets, bit_layout, model_size, subnormals
from floatlab.explorers.controls import Choice, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.views import html
from floatlab.views.overflow_underflow import both_ends

MOUNT = """async ({ script, spec, eager }) => {
    const address = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    const { mount } = await import(address);
    window.asked = [];
    const frames = (states, width) =>
        new Promise((resolve, reject) => asked.push({ states, width, resolve, reject }));
    mount(document.querySelector("main"), spec, { frames, eager, late: "Slow today" });
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}"""
SMALLEST_TEXT = """(svg) => Math.min(...[...svg.querySelectorAll("text")].map((text) => {
    const { a, b } = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
}))"""


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


def mount(page, explorer, eager=True, style=""):
    page.set_content(
        f"<!doctype html><style>{assets.stylesheet()}</style><main style='{style}'></main>"
    )
    page.evaluate(MOUNT, {"script": assets.script(), "spec": explorer.spec(), "eager": eager})


def answer(page, explorer, most=None):
    """Answers every request until there are none. Gives how many there were."""
    count = 0
    while request := page.evaluate("asked[0] && [asked[0].states, asked[0].width]"):
        frames = [explorer.frame(state, request[1]) for state in request[0][:most]]
        page.evaluate("(frames) => asked.shift().resolve(frames)", frames)
        count += 1
    return count


def product():
    return Explorer(
        "Product",
        lambda a, b: html.paragraph(f"={a * b}="),
        a=Slider("a", range(100), 1),
        b=Choice("b", {"one": 1, "ten": 10}),
    )


def test_frames_come_ahead_so_that_a_move_needs_no_reply(page):
    mount(page, explorer := product())
    answer(page, explorer, most=30)
    page.get_by_role("slider").press("End")
    expect(page.locator(".fl-words")).to_have_text("=99=")


def test_a_source_that_is_not_eager_is_left_alone_until_a_touch(page):
    mount(page, explorer := product(), eager=False)
    assert answer(page, explorer) == 0
    page.get_by_role("slider").focus()
    assert answer(page, explorer) > 0


def test_a_drag_builds_no_queue_and_ends_on_the_last_frame(page):
    mount(page, explorer := product())
    page.get_by_role("combobox").select_option("ten")
    for _ in range(10):
        page.get_by_role("slider").press("ArrowRight")
    assert page.evaluate("asked.length") == 2
    expect(page.get_by_role("status")).to_have_text("Slow today")
    answer(page, explorer)
    expect(page.locator(".fl-words")).to_have_text("=110=")
    expect(page.get_by_role("status")).to_be_empty()


def test_a_source_that_fails_is_quoted_and_asked_again_on_the_next_move(page):
    mount(page, explorer := product())
    page.get_by_role("slider").press("End")
    page.evaluate("asked.splice(0).forEach(({ reject }) => reject(new Error('<b>offline')))")
    expect(page.get_by_role("status")).to_have_text("<b>offline")
    page.get_by_role("slider").press("ArrowLeft")
    answer(page, explorer)
    expect(page.locator(".fl-words")).to_have_text("=98=")


def test_a_frame_drawn_over_another_leaves_nothing_of_it(page):
    mount(page, explorer := subnormals.fading())
    page.get_by_role("slider").press("End")
    page.get_by_role("checkbox").check()
    answer(page, explorer)
    frame = explorer.set(halvings=23, flush=True).frame(explorer.state)
    same = """(node, html) => {
        const fresh = node.cloneNode();
        fresh.innerHTML = html;
        return fresh.isEqualNode(node);
    }"""
    for part in ("chart", "words"):
        assert page.locator(f".fl-{part}").evaluate(same, frame[part])


def test_all_64_bits_of_a_code_reach_python(page):
    mount(page, explorer := bit_layout.flip_bits(fl.FP64, 1))
    page.get_by_role("button", name="fraction bit 52 of 52").click()
    answer(page, explorer)
    expect(page.locator(".fl-words")).to_contain_text("1.0000000000000002")


@contextlib.contextmanager
def narrowed(page, width):
    before = page.viewport_size
    page.set_viewport_size({"width": width, "height": 700})
    yield
    page.set_viewport_size(before)


@pytest.mark.parametrize("width", [280, 375, 600, 660, 1200])
def test_moving_and_still_charts_fit_the_page_with_text_of_11_px(page, width):
    with narrowed(page, width):
        mount(page, model_size.does_it_fit())
        page.evaluate(
            "(html) => document.body.insertAdjacentHTML('beforeend', html)", both_ends().__html__()
        )
        pictures = page.get_by_role("img")
        expect(pictures).to_have_count(2)
        for picture in pictures.all():
            assert picture.evaluate(SMALLEST_TEXT) >= 10.99
            assert 0.6 * min(width, 700) < picture.bounding_box()["width"] <= width - 16
        assert page.get_by_role("slider").first.bounding_box()["width"] >= 180


@pytest.mark.parametrize(("ink", "paper"), [("rgb(0, 0, 9)", "#fff"), ("rgb(240, 240, 9)", "#111")])
def test_every_control_takes_the_page_s_colours_and_passes_axe(page, ink, paper):
    for explorer in (bit_layout.flip_bits(fl.FP16), bit_layout.five_formats(), subnormals.fading()):
        mount(page, explorer, style=f"color: {ink}; background: {paper}")
        results = Axe().run(page, context=".fl-explorer")
        assert results.violations_count == 0, results.generate_report()
    expect(page.locator("svg text").first).to_have_css("fill", ink)
