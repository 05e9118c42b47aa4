"""Copies of the notebooks that stand alone, for Colab and VS Code."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import nbformat

from floatlab.storage import write_whole
from floatlab.web.addresses import (
    LITE_FILES,
    MANIFEST,
    colab_address,
    colab_name,
    only_notebooks,
    topic_of,
)
from floatlab.web.pages import notebook_rows, render_page

# Stands for the site's address where the build was not told it. The download page fills it in.
UNKNOWN_SITE = "https://ADDRESS-OF-THE-COURSE-SITE.invalid/"
LINK = re.compile(r"\[([^\]]*)\]\(([^():#\s]+\.ipynb)(#[^()\s]*)?\)")

# The wheel's name changes with each version, so a copy that was saved last month asks the site
# for it. In grading floatlab is there already, and the cell does nothing.
INSTALL_CELL = """\
# Run this cell first. It installs the course's library, and leaves your packages as they are.
def install_floatlab(site="{site}"):
    import importlib.util, json, sys, urllib.request

    found = importlib.util.find_spec("floatlab")
    if not (found and found.origin):  # a mere folder of that name has no origin
        wheel = json.load(urllib.request.urlopen(site + "{manifest}"))["wheel"]
        get_ipython().run_line_magic("pip", f"install --quiet {{site}}{{wheel}}")
        importlib.invalidate_caches()
    if "google.colab" in sys.modules:  # Colab draws the explorers only after this
        from google.colab import output

        output.enable_custom_widget_manager()
{fetch_data}

install_floatlab()"""
# In grading, and in a course's folder, these are beside the notebook already.
FETCH_DATA = """\
    import pathlib, urllib.parse

    for name in {names!r}:  # the assignment's data
        if not (file := pathlib.Path(name)).exists():
            content = urllib.request.urlopen(site + urllib.parse.quote({folder!r} + name)).read()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
"""


def write_colab(
    folder: Path, files: Mapping[str, bytes], site_url: str | None, repository: str | None
) -> None:
    """A copy of each notebook, and a page that offers them for download."""
    notebooks = only_notebooks(files)
    # A link can lead to another copy only if Colab can open that from GitHub.
    addresses = {path: colab_address(path, repository) for path in notebooks if repository}
    for path, content in notebooks.items():
        install = _install_cell(path, files.keys() - notebooks.keys(), site_url or UNKNOWN_SITE)
        copy = _standalone_copy(path, content, install, addresses)
        write_whole(folder / colab_name(path), copy)
    page = render_page("colab.html.j2", rows=notebook_rows(notebooks), unknown_site=UNKNOWN_SITE)
    write_whole(folder / "index.html", page)


def _install_cell(notebook: str, data_files: Iterable[str], site: str) -> str:
    folder = f"exercises/{topic_of(notebook)}/"
    names = sorted(path.removeprefix(folder) for path in data_files if path.startswith(folder))
    is_needed = names and not notebook.startswith("notebooks/")
    fetch = FETCH_DATA.format(names=names, folder=LITE_FILES + folder) if is_needed else ""
    return INSTALL_CELL.format(site=site, manifest=MANIFEST, fetch_data=fetch)


def _standalone_copy(path: str, content: bytes, install: str, addresses: Mapping[str, str]) -> str:
    notebook = nbformat.reads(content.decode(), 4)

    def relink(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link[2]))
        return f"[{link[1]}]({addresses[target]})" if target in addresses else link[1]

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = LINK.sub(relink, cell.source)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(install, id="install_floatlab"))
    return str(nbformat.writes(notebook))
