"""The static site, built with lessons 01 and 09 only, as files and in a browser."""

import functools
import http.server
import re
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import ml_dtypes
import numpy as np
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from browser_kit import browser_page
from floatlab.views.beyond_rounding import scores_table
from floatlab.views.probe import probe

pytest.importorskip("myst_nb")
axe = pytest.importorskip("axe_playwright_python.sync_playwright")
pytestmark = pytest.mark.xdist_group("site")

ROOT = Path(__file__).parents[2]
LESSON = "notebooks/01_bit_layout.html"
EXERCISES = "exercises/01_bit_layout/01_bit_layout.html"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    build = tmp_path_factory.mktemp("build")
    command = [sys.executable, ROOT / "docs/build.py", "--build-dir", build, "--lessons", "09"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return build / "site"


@pytest.fixture(scope="module")
def pages(site):
    return {
        path.relative_to(site).as_posix(): BeautifulSoup(path.read_bytes(), "html.parser")
        for path in site.rglob("*.html")
        if path.relative_to(site).parts[0] not in ("lite", "colab")  # tests/web has those.
    }


@pytest.fixture(scope="module")
def page(site):
    """A browser on the site, under a sub-path. It may ask for nothing from anywhere else."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        address, faults = f"http://127.0.0.1:{server.server_port}/site/", []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with browser_page(base_url=address) as page:
            page.route(lambda url: not url.startswith(address), lambda route: route.abort())
            page.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
            page.on("pageerror", faults.append)
            yield page
        server.shutdown()
    assert faults == []


def test_the_lesson_is_executed_with_its_explorers(pages):
    lesson = pages[LESSON]
    assert len(lesson.select(".fl-live")) >= 4
    assert "[Explorer:" not in lesson.text and "jupyter.widget" not in str(lesson)
    assert "0.0999755859375" in lesson.select_one(".cell_output").text
    assert all(len(image["alt"]) > 20 for image in lesson.select("article img"))
    assert lesson.select("math mfrac") and not lesson.select("merror, .traceback, .stderr")


def test_the_exercises_are_blank_and_not_executed(pages):
    assert "YOUR CODE HERE" in pages[EXERCISES].text
    assert not pages[EXERCISES].select(".cell_output")
    assert "BEGIN SOLUTION" not in pages[EXERCISES].text
    assert f"../{EXERCISES}" in [link["href"] for link in pages[LESSON].select("article a")]


def test_every_page_is_in_the_contents(pages):
    listed = {link["href"] for link in pages["index.html"].select(".sidebar-tree a")}
    docs = {f"docs/{path.stem}.html" for path in ROOT.glob("docs/*.md") if path.stem != "index"}
    assert listed >= docs | {LESSON, EXERCISES, "formats.html", "api.html"}


def test_the_front_page_leads_to_the_symptoms_and_says_what_the_core_is(pages):
    article = pages["index.html"].select_one("article")
    assert "docs/symptoms.html" in [link["href"] for link in article("a")]
    assert "whole course by themselves" in article.text


def test_links_lead_somewhere_and_nothing_is_loaded_from_elsewhere(site, pages):
    ids = {site / name: {tag["id"] for tag in soup(id=True)} for name, soup in pages.items()}
    for name, soup in pages.items():
        for tag in soup.select("[href], [src]"):
            url = urlsplit(tag.get("href") or tag.get("src"))
            if url.scheme or url.netloc:
                assert tag.name == "a" or url.scheme == "data", (name, tag)
                continue
            target = ((site / name).parent / unquote(url.path or Path(name).name)).resolve()
            assert target.is_file(), (name, tag)
            assert not url.fragment or url.fragment in ids.get(target, [url.fragment]), (name, tag)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("BF16", "bfloat16"), ("E4M3", "float8_e4m3fn"), ("E5M2FNUZ", "float8_e5m2fnuz")],
)
def test_the_card_agrees_with_ml_dtypes(pages, name, dtype):
    info = ml_dtypes.finfo(dtype)
    rows = [[cell.text for cell in row("td")] for row in pages["formats.html"]("tr")]
    [(_, bits, _, largest, *powers)] = [row[:7] for row in rows if row[:1] == [name]]
    assert bits == f"1+{info.nexp}+{info.nmant}"
    assert float(largest) == pytest.approx(float(info.max), rel=2e-3)
    expected = [info.smallest_normal, info.smallest_subnormal, info.eps]
    assert [2.0 ** -int(power.removeprefix("2−")) for power in powers] == list(map(float, expected))


def test_the_api_page_has_the_docstrings(pages):
    for name in ("floatlab.round_to", "floatlab.quantize", "floatlab.memory.budget"):
        assert len(pages["api.html"].find(id=name).find_next("dd").text) > 20


def test_the_card_prints_on_one_sheet(page):
    page.goto("formats.html")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1


@pytest.mark.parametrize("words", ["hidden bit", "65504"])
def test_search_finds_a_page_with_the_words(page, words):
    page.goto("index.html")
    page.get_by_role("textbox", name="Search").fill(words)
    page.keyboard.press("Enter")
    page.locator('.search a[href^="formats"], .search a[href^="notebooks/01"]').first.click()
    expect(page.locator("article")).to_contain_text(words)


def test_no_file_holds_a_path_of_this_machine(site):
    paths = [str(path).encode() for path in (ROOT, site.parent, Path(sys.prefix))]
    for file in (file for file in site.rglob("*") if file.is_file()):
        assert not [path for path in paths if path in file.read_bytes()], file


def test_the_front_page_has_a_slider_on_a_phones_first_screen(page):
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto("index.html")
    slider = page.get_by_role("slider", name="Fraction bits")
    expect(slider).to_be_in_viewport()
    assert slider.bounding_box()["width"] >= 180
    slider.press("ArrowRight")
    expect(page.locator(".fl-explorer")).to_contain_text("1.625")
    expect(page.get_by_role("img", name="steps of 1/8 ")).to_be_visible()


@pytest.mark.parametrize("lesson", [LESSON, "notebooks/09_model_size.html"])
def test_every_explorer_works_in_its_page(page, lesson):
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(lesson, wait_until="networkidle")
    sizes = "performance.getEntries().map((entry) => entry.decodedBodySize ?? 0)"
    assert 100_000 < sum(page.evaluate(sizes)) < 1_000_000
    explorers = page.locator(".fl-explorer").all()
    assert len(explorers) >= 3
    for explorer in explorers:
        words = explorer.locator(".fl-words")
        before, control = words.text_content(), explorer.locator("input, button").first
        if control.get_attribute("type") == "text":
            control.fill("1/3")
        else:
            control.press("Space" if control.get_attribute("type") == "button" else "ArrowRight")
        expect(words).not_to_have_text(before, timeout=90_000)
        expect(explorer.locator(".fl-problem")).to_be_empty()


@pytest.mark.parametrize("name", [LESSON, EXERCISES])
def test_the_buttons_open_this_notebook(site, pages, name):
    lite, colab = (urlsplit(link["href"]) for link in pages[name].select(".open-in a"))
    notebook = name.replace(".html", ".ipynb")
    assert lite.query == f"path={notebook}" and (site / "lite/files" / notebook).exists()
    assert Path(name).stem in colab.fragment and (site / "colab" / colab.fragment).exists()


def test_a_table_of_sentences_can_be_read_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto("docs/grading.html")
    widths = page.locator("td").evaluate_all(
        "cells => cells.filter((c) => c.innerText.length > 60).map((c) => c.offsetWidth)"
    )
    assert len(widths) > 20 and min(widths) >= 180
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_phone_shows_a_symptoms_whole_row_with_its_column_names(page):
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto("docs/symptoms.html")
    cells = page.locator("tbody tr").last.locator("td")
    shown = cells.evaluate_all("all => all.map((c) => getComputedStyle(c, '::before').content)")
    assert shown == [f'"{name}"' for name in page.locator("th").all_text_contents()]
    assert max(cells.evaluate_all("all => all.map((c) => c.getBoundingClientRect().right)")) <= 375


def test_a_phone_shows_scores_whole_and_keeps_a_probes_names_in_view(page):
    def halved(values):
        halves = values / 2
        return halves

    noise = np.linspace(0, 1, 20)
    scores = SimpleNamespace(kl=noise, agrees=noise, extra_surprise=noise)
    shown = scores_table({"keys, by input channel": scores}), probe(halved, noise)
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto(LESSON)
    output = page.locator(".cell_output").first
    output.evaluate("(cell, html) => cell.innerHTML = html", [s._repr_html_() for s in shown])
    fitting, wide = output.locator(".fl-scroll").all()
    scroll = "(box) => { box.scrollIntoView(); box.scrollLeft = 999; return box.scrollLeft }"
    assert fitting.evaluate(scroll) == 0 < wide.evaluate(scroll)
    expect(wide.get_by_text("vs FP64")).to_be_in_viewport(ratio=0.9)
    expect(wide.get_by_text("halves")).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize(
    ("name", "width", "scheme"),
    [(LESSON, 375, "dark"), (EXERCISES, 1280, "light"), ("formats.html", 375, "light")],
)
def test_pages_fit_the_screen_and_pass_axe(page, name, width, scheme):
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=scheme)
    page.goto(name)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    found = axe.Axe().run(page)
    assert found.violations_count == 0, found.generate_report()
