"""The built site, from a local server, in a browser with an empty cache.

It uses build/site, so run `python docs/build.py` first.
"""

import functools
import http.server
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from timing import Row

SITE = Path(__file__).parents[1] / "build" / "site"
MOST_BYTES = 1_000_000
# From the start of loading until the page's first slider or bit has changed its picture.
UNTIL_USABLE = """async () => {
    const explorer = document.querySelector(".fl-explorer:has([type=range], button)");
    const control = explorer.querySelector("[type=range], button");
    const parts = [...explorer.querySelectorAll(".fl-chart, .fl-words")];
    const shown = () => parts.map((part) => part.innerHTML).join();
    const before = shown(), next = () => new Promise(requestAnimationFrame);
    const bytes = performance.getEntries().reduce((sum, e) => sum + (e.decodedBodySize ?? 0), 0);
    if (control.type === "range") {
        control.value = control.value === "0" ? control.max : 0;
        control.dispatchEvent(new Event("input"));
    } else control.click();
    while (shown() === before) await next();
    return [performance.now() / 1000, bytes];
}"""


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def rows() -> Iterator[Row]:
    handler = functools.partial(QuietHandler, directory=SITE)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        sync_playwright() as p,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        browser = p.chromium.launch(executable_path=shutil.which("chromium"))
        pages = [SITE / "index.html", *sorted(SITE.glob("notebooks/*.html"))]
        loads = {page.stem: _load(browser, f"{address}/{page.relative_to(SITE)}") for page in pages}
        slowest, largest = (max(loads, key=lambda name, at=at: loads[name][at]) for at in (0, 1))
        if loads[largest][1] > MOST_BYTES:
            raise AssertionError(f"{largest} takes {loads[largest][1]:,} bytes")
        yield Row("front page, to a moved slider", loads["index"][0], target=1)
        what = f"slowest lesson page ({slowest}); the largest is {loads[largest][1] / 1000:.0f} kB"
        yield Row(what, loads[slowest][0], target=1)
        yield Row("first typed number, which starts Python", _first_typed_number(browser, address))
        server.shutdown()


def _load(browser: Browser, url: str) -> tuple[float, int]:
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        return tuple(page.evaluate(UNTIL_USABLE))


def _first_typed_number(browser: Browser, address: str) -> float:
    page = browser.new_page()
    page.goto(f"{address}/notebooks/01_bit_layout.html")
    start = time.perf_counter()
    page.locator(".fl-explorer").get_by_label("Number").fill("1/3")
    page.locator(".fl-explorer").get_by_text("0.333251953125").wait_for()
    return time.perf_counter() - start
