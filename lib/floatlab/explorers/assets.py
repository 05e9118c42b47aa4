"""The script and the stylesheet that put an explorer on a page."""

from importlib import resources

from floatlab.views import html


def script() -> str:
    """One JavaScript module that exports `mount`. The top of `explorer.js` says how to call it."""
    return "\n".join(map(read, ("explorer.js", "controls.js", "frames.js", "elements.js")))


def stylesheet() -> str:
    return f"{html.css()}\n{read('explorer.css')}"


def read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
