"""One notebook through a kernel restart, two more visits with a save in each, and a new server."""

import nbformat
from playwright.sync_api import expect

from browser_kit import browser_page, menu, open_notebook, run_all, started_course

expect.set_options(timeout=60_000)

CELLS = [
    "from floatlab.explorers import bit_layout\nruler = bit_layout.ruler()\nruler",
    "bit_layout.five_formats()",
    "from floatlab.views.overflow_underflow import both_ends\nboth_ends()",
    # The loop waits for the test, so that the bar can be seen while it is under way.
    "import os, time\nfrom floatlab.progress_bar import progress_bar\nprint('Before')\n"
    "for _ in progress_bar(range(3), 'Counting'):\n"
    "    while not os.path.exists('go'):\n        time.sleep(0.05)",
]


def save(page):
    with page.expect_response(lambda r: r.request.method == "PUT" and "visit.ipynb" in r.url):
        menu(page, "File", "Save Notebook")


def assert_no_bar_is_left(page):
    expect(page.locator(".jp-OutputArea").last).to_have_text("Before", use_inner_text=True)
    expect(page.locator(".jp-OutputArea progress")).to_have_count(0)


def assert_asleep(page, tag):
    """Each picture shows once, as a `tag` element, and each explorer says how to wake it."""
    for name in ("Rulers from 1 to 2", "Two staircases"):
        picture = page.get_by_role("img", name=name)
        expect(picture).to_have_count(1)
        assert picture.evaluate("(node) => node.localName") == tag
        assert picture.bounding_box()["height"] > 200
    expect(page.get_by_text("To wake it").filter(visible=True)).to_have_count(2)
    expect(page.get_by_text("Error displaying").filter(visible=True)).to_have_count(0)
    # The legend's text is on the page only as part of one SVG, never as what is left of one.
    assert page.locator(".jp-Notebook").inner_text().count("can be stored") == (tag == "svg")
    assert_no_bar_is_left(page)


def first_visit(page, folder):
    menu(page, "Run", "Run All Cells")
    expect(page.get_by_role("progressbar", name="Counting")).to_be_visible()
    (folder / "go").touch()
    assert_no_bar_is_left(page)
    page.get_by_role("slider").press("End")
    expect(page.get_by_role("img", name="steps of 1/128")).to_be_visible()


def restart_kernel(page):
    menu(page, "Kernel", "Restart Kernel…")
    with page.expect_response(lambda response: "/restart" in response.url):
        page.get_by_role("button", name="Confirm Kernel Restart").click()
    page.get_by_role("textbox", name="Number").fill("7")
    expect(page.locator(".fl-explorer").last).to_contain_text("run the cells")
    expect(page.get_by_role("img", name="steps of 1/128")).to_be_visible()


def test_pictures_outlive_the_kernel_and_the_server(tmp_path):
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    with browser_page() as page:
        page.on("dialog", lambda dialog: dialog.accept())
        with started_course(tmp_path) as address:
            book = nbformat.v4.new_notebook(cells=cells, metadata=kernel)
            nbformat.write(book, tmp_path / "visit.ipynb")
            open_notebook(page, address, "visit.ipynb")
            first_visit(page, tmp_path)
            restart_kernel(page)
            for _ in ("second visit", "third visit"):
                save(page)
                open_notebook(page, address, "visit.ipynb")
                expect(page.get_by_text("model not found")).to_have_count(2)  # Lab has given up.
                assert_asleep(page, "svg")
            save(page)
        nbformat.validate(nbformat.read(tmp_path / "visit.ipynb", 4))

        # This server has not signed the notebook, so JupyterLab sanitizes its outputs.
        with started_course(tmp_path) as address:
            open_notebook(page, address, "visit.ipynb")
            assert_asleep(page, "img")
            run_all(page)
            page.get_by_role("slider").press("End")
            expect(page.get_by_role("img", name="steps of 1/128")).to_be_visible()
            expect(page.get_by_text("To wake it").filter(visible=True)).to_have_count(0)
