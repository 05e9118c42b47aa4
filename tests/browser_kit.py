"""The course in real JupyterLab, under Chromium."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def find_chromium():
    """Chromium's path. Without one the test is skipped."""
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("no Chromium on PATH; install it, or set CHROMIUM to its path")
    return path


@contextlib.contextmanager
def browser_page(width=1200, height=1000, **options):
    path = find_chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(90_000)
        yield page
        browser.close()


def jupyter_environment(home):
    own = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return os.environ | dict.fromkeys(own, str(home))


@contextlib.contextmanager
def _served(command, home, cwd=None):
    """A Jupyter server with settings of its own. Gives the address that it prints."""
    log = Path(home, "log")
    with log.open("w") as output:
        server = subprocess.Popen(
            command,
            cwd=cwd,
            env=jupyter_environment(home),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + 90
        pattern = r"http://127\.0\.0\.1:[1-9]\d+/\S*token=\w+"
        while not (found := re.search(pattern, log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield found[0]
    finally:
        server.terminate()
        server.wait()


@contextlib.contextmanager
def started_course(folder, command=(sys.executable, "-m", "floatlab")):
    """`floatlab start`."""
    with tempfile.TemporaryDirectory() as home:
        settings = Path(home, "lab/user-settings/@jupyterlab/notebook-extension")
        settings.mkdir(parents=True)
        # Lab draws only the cells near the window unless told otherwise.
        (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
        with _served([*command, "start", str(folder), "--no-browser"], home) as address:
            yield address


@contextlib.contextmanager
def formgrader(page, root, home):
    """Serves the course, and logs the page in. Gives the server's address."""
    command = [sys.executable, "-m", "jupyter_server", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    with _served(command, home, root) as address:
        base, token = re.fullmatch(r"(http://[^/]+)/.*token=(\w+)", address).groups()
        page.route(re.compile("^https://"), lambda route: route.abort())  # MathJax, from a CDN.
        page.goto(f"{base}/login")
        page.fill("#password_input", token)
        page.click("#login_submit")
        yield base


def open_notebook(page, address, path):
    """Open one notebook by itself, and wait for its kernel."""
    base, token = re.fullmatch(r"(http://[^/]+)/.*(token=\w+)", address).groups()
    page.goto(f"{base}/lab/tree/{path}?reset&{token}")
    page.get_by_text(re.compile(r"\| Idle$")).wait_for()


def menu(page, name, item):
    page.get_by_role("menuitem", name=name, exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()


def type_over(cell, text):
    """Playwright's `fill` selects behind the editor's back, which may then undo the selection."""
    editor = cell.locator(".cm-content")
    editor.click()
    editor.press("ControlOrMeta+a")
    cell.page.keyboard.insert_text(text)


def run_all(page, seconds=120):
    """Run every cell, and wait until each explorer is on the page."""
    menu(page, "Run", "Run All Cells")
    page.wait_for_function(
        """() => {
            const prompts = [...document.querySelectorAll('.jp-CodeCell .jp-InputPrompt')];
            const text = prompts.map((prompt) => prompt.textContent).join();
            const shown = document.querySelector('.jp-Notebook').innerText;
            return /\\d/.test(text) && !text.includes('*') && !shown.includes('Loading widget');
        }""",
        timeout=1000 * seconds,
        polling=200,
    )
