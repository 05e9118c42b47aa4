"""Copies of the notebooks that stand alone, for Colab and VS Code."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

import nbformat

from floatlab.storage import write_whole
from floatlab.web.addresses import MANIFEST, colab_address, colab_name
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


install_floatlab()"""


def write_colab(
    folder: Path, notebooks: Mapping[str, bytes], site_url: str | None, repository: str | None
) -> None:
    """A copy of each notebook, and a page that offers them for download."""
    # A link can lead to another copy only if Colab can open that from GitHub.
    addresses = {path: colab_address(path, repository) for path in notebooks if repository}
    for path, content in notebooks.items():
        copy = _standalone_copy(path, content, site_url or UNKNOWN_SITE, addresses)
        write_whole(folder / colab_name(path), copy)
    page = render_page("colab.html.j2", rows=notebook_rows(notebooks), unknown_site=UNKNOWN_SITE)
    write_whole(folder / "index.html", page)


def _standalone_copy(path: str, content: bytes, site: str, addresses: Mapping[str, str]) -> str:
    notebook = nbformat.reads(content.decode(), 4)

    def relink(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link[2]))
        return f"[{link[1]}]({addresses[target]})" if target in addresses else link[1]

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = LINK.sub(relink, cell.source)
    source = INSTALL_CELL.format(site=site, manifest=MANIFEST)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(source, id="install_floatlab"))
    return str(nbformat.writes(notebook))
