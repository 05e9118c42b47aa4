"""The script and the stylesheet that put practice on a page."""

from importlib import resources

from floatlab.explorers import assets


def script() -> str:
    """One JavaScript module that exports `mount`, as the explorers' script does."""
    return f"{assets.read('elements.js')}\n{_read('practice.js')}"


def stylesheet() -> str:
    """To follow the shared one, `views.html.css()`."""
    return _read("practice.css")


def _read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
