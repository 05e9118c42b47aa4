"""A class's own site: its notebooks in JupyterLite and for Colab, behind a small front page."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from floatlab.errors import InputError
from floatlab.storage import write_whole
from floatlab.web.build import build_web, remove_build
from floatlab.web.lite import require_jupyterlite
from floatlab.web.pages import notebook_rows, render_page

MARKER = "made-by-floatlab-release.txt"
MARKER_TEXT = """\
`floatlab release --web` made this folder. The next run replaces index.html, web.json, the wheel,
lite/ and colab/, and leaves any other file alone.
"""


def check_site_folder(out: Path) -> None:
    """Refuse, before any slow work, what cannot be built or would replace the user's files."""
    require_jupyterlite()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; name a new folder for the site")
    # A new clone of the repository that serves the site has only hidden files, such as .git.
    if any(out.glob("[!.]*")) and not (out / MARKER).is_file():
        raise InputError(f"{out} holds files that this command did not make; name a new folder")


def write_class_site(out: Path, notebooks: Mapping[str, bytes], term: str) -> None:
    """The site is built elsewhere first, so a failed download leaves the last one working."""
    with tempfile.TemporaryDirectory() as work:
        course, site = Path(work, "course"), Path(work, "site")
        for name, content in notebooks.items():
            write_whole(course / name, content)
        build_web(course, site, solutions=False)
        front_page = render_page("class.html.j2", term=term, rows=notebook_rows(notebooks))
        write_whole(site / "index.html", front_page)
        write_whole(site / ".nojekyll", "")  # GitHub Pages then serves every file as it is
        write_whole(out / MARKER, MARKER_TEXT)
        remove_build(out)
        shutil.copytree(site, out, dirs_exist_ok=True)
