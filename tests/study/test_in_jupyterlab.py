"""`floatlab start`, and the first assignment as a learner meets it."""

import pytest
from playwright.sync_api import expect

from browser_kit import browser_page, open_notebook, run_all, started_course, type_over

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with browser_page() as page, started_course(tmp_path_factory.mktemp("course")) as address:
        yield page, address


def test_the_printed_address_opens_the_first_notebook(lab):
    page, address = lab
    page.goto(address)
    expect(page.get_by_role("heading", name="Start here")).to_be_visible()


def test_a_wrong_answer_gets_its_hint_without_a_traceback(lab):
    page, address = lab
    open_notebook(page, address, "exercises/01_bit_layout/01_bit_layout.ipynb")
    type_over(page.locator(".jp-CodeCell", has_text="binary_number = ..."), "binary_number = 5.3")
    run_all(page)
    report = page.locator(".jp-OutputArea-output", has_text="✗ binary_number")
    expect(report).to_contain_text("matches the mistake")
    expect(report).not_to_contain_text("Traceback")
