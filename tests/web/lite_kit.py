"""A built site on a local server, and JupyterLite under Chromium."""

import contextlib
import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

from browser_kit import QUIET, find_chromium
from floatlab.web import lite_address

ROOT = Path(__file__).parents[2]
# No name can be looked up, so a request to another host fails, from a page or from a worker.
NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):  # A page that is left drops its downloads.
            super().handle()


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


class Lite:
    """A new visitor's tab. `elsewhere` lists what it has asked of any other server."""

    def __init__(self, browser, **options):
        self.page = browser.new_context(**options).new_page()
        self.page.set_default_timeout(60_000)
        self.elsewhere = []
        self.page.context.on("request", self._note_request)

    def _note_request(self, request):
        if request.url.startswith("http") and not request.url.startswith("http://127.0.0.1:"):
            self.elsewhere.append(request.url)

    def open(self, site, notebook):
        self.page.goto(site + lite_address(notebook))
        self.wait_for(notebook)

    def wait_for(self, notebook):
        """Until it is the current tab and has a kernel, which may still be starting."""
        self.page.wait_for_function(
            """(path) => {
                const panel = window.jupyterapp?.shell.currentWidget;
                return panel?.context?.path === path && panel.sessionContext.session?.kernel?.id;
            }""",
            arg=notebook,
        )

    def on_panel(self, body, argument=None):
        """Run JavaScript that has the current notebook as `panel`, and `argument`."""
        start = "async (argument) => { const panel = jupyterapp.shell.currentWidget;"
        return self.page.evaluate(f"{start} {body} }}", argument)

    def command(self, name):
        self.page.evaluate("async (name) => { await jupyterapp.commands.execute(name) }", name)

    def cells(self):
        return self.on_panel("return panel.model.toJSON().cells")

    def cell(self, cell_id):
        index = [cell["id"] for cell in self.cells()].index(cell_id)
        self.on_panel("await panel.content.scrollToItem(argument)", index)
        return self.page.locator(
            f".jp-Notebook:visible .jp-Cell[data-windowed-list-index='{index}']"
        )

    def load(self, notebook):
        """Put another notebook's cells in this tab, with no variables. A new kernel is slow."""
        self.on_panel(
            """
            const { contents } = jupyterapp.serviceManager;
            const { content } = await contents.get(argument, { content: true });
            await panel.sessionContext.session.kernel.requestExecute({ code: "%reset -f" }).done;
            panel.model.fromJSON({ ...content, metadata: panel.model.metadata });
            """,
            notebook,
        )

    def answer_every_assignment(self):
        """Save each worked solution over its exercises."""
        self.on_panel(
            """
            const { contents } = jupyterapp.serviceManager;
            const folders = await contents.get("solutions", argument);
            for (const { path: folder, name } of folders.content) {
                const { content } = await contents.get(`${folder}/${name}.ipynb`, argument);
                const notebook = { type: "notebook", format: "json", content };
                await contents.save(`exercises/${name}/${name}.ipynb`, notebook);
            }
            """,
            {"content": True},
        )

    def run_all(self):
        """Gives the code cells, with their outputs."""
        self.command("notebook:run-all-cells")
        return [cell for cell in self.cells() if cell["cell_type"] == "code"]

    def run(self, code):
        """Run `code` in a new cell at the end. Gives its outputs as text."""
        self.on_panel(
            """
            panel.model.sharedModel.addCell({ cell_type: "code", source: argument });
            panel.content.deselectAll();
            panel.content.activeCellIndex = panel.content.widgets.length - 1;
            """,
            code,
        )
        self.command("notebook:run-cell")
        return output_text(self.cells()[-1])


def output_text(cell):
    parts = [
        output.get("text") or output.get("traceback") or output["data"].get("text/plain", "")
        for output in cell["outputs"]
    ]
    return "\n".join("".join(part) for part in parts)


def complaints(cells):
    """Each error or warning, and each cell that did not run."""
    return [
        (cell["source"], output_text(cell))
        for cell in cells
        if cell["execution_count"] is None
        or any("ename" in output or output.get("name") == "stderr" for output in cell["outputs"])
    ]
