"""Packages that only some lessons need, and what to say when one is missing."""

import sys
from collections.abc import Iterable
from importlib.util import find_spec

from floatlab.errors import InputError

# Each has a CPU build, at a fraction of the download of the usual one for GPUs.
INDEXES = {"torch": "https://download.pytorch.org/whl/cpu"}


class MissingExtra(InputError):
    def _render_traceback_(self) -> list[str]:
        """IPython then shows the message alone."""
        return str(self).splitlines()


def extras_among(modules: Iterable[str]) -> list[str]:
    return sorted({module.partition(".")[0] for module in modules} & INDEXES.keys())


def require(package: str, needed_by: str = "This notebook") -> None:
    """Say how to install `package`, if it is missing. It is not imported."""
    if find_spec(package) is None:
        raise MissingExtra(f"{needed_by} needs {package}, which {_how_to_install(package)}")


def _how_to_install(package: str) -> str:
    if sys.platform == "emscripten":
        return "cannot run in a browser. Use Colab, or floatlab on your own computer."
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return (
        "is not installed. To get its CPU build, run this in a terminal: "
        f"{python} -m pip install {package} --index-url {INDEXES[package]}"
    )
