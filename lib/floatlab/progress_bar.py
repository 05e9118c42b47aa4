"""A progress bar that leaves nothing behind, in a terminal or in any kind of notebook.

In a notebook it is an ordinary output that is rewritten, and emptied at the end. tqdm's own
notebook bar is a widget, which a reopened notebook shows as an error.
"""

import io
import sys
import threading
from collections.abc import Iterable
from typing import Any, TypeVar

from markupsafe import Markup
from tqdm import tqdm

Item = TypeVar("Item")

_NOTHING = {"text/html": "", "text/plain": ""}


class TerminalBar(tqdm):  # type: ignore[type-arg]
    # tqdm would start a monitor thread and share a lock between processes. Pyodide has neither,
    # and the thread would not survive the grader's forks.
    monitor_interval = 0
    _lock = threading.RLock()


class NotebookBar(TerminalBar):
    _output: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        from IPython.display import display

        bundle = _NOTHING if msg == "" else self._bundle()  # tqdm erases with an empty message
        if self._output is None:
            self._output = display(bundle, raw=True, display_id=True)
        else:
            self._output.update(bundle, raw=True)

    def _bundle(self) -> dict[str, str]:
        words = self.format_meter(**{**self.format_dict, "ncols": 0})
        amount = Markup(' value="{}" max="{}"').format(self.n, self.total) if self.total else ""
        bar = Markup("<label><progress{}></progress> {}</label>").format(amount, words)
        return {"text/html": str(bar), "text/plain": words}


def progress_bar(
    items: Iterable[Item], label: str = "", shown: bool = True, **options: Any
) -> "tqdm[Item]":
    """A tqdm bar with tqdm's `options`. Output that goes to a file or a pipe gets none."""
    if _in_notebook():
        options |= {"file": io.StringIO(), "mininterval": 0.25}
        return NotebookBar(items, label, leave=False, disable=not shown, **options)
    return TerminalBar(items, label, leave=False, disable=None if shown else True, **options)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
