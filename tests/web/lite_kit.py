"""A built site on a local server, and JupyterLite under Chromium."""

import contextlib
import functools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

from browser_kit import QUIET, find_chromium
from floatlab.web import lite_address

# No name can be looked up, so a request to another host fails, from a page or from a worker.
NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def served(folder):
    """Gives the address of `folder`, with a slash at its end."""
    handler = functools.partial(QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@contextlib.contextmanager
def offline_browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=[*QUIET, NO_NETWORK]
        )
        yield browser
        browser.close()


def open_in_lite(page, site, notebook):
    page.goto(site + lite_address(notebook))
    page.locator(".jp-Notebook:visible .jp-Cell").first.wait_for()
