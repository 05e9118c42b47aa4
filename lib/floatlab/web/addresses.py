"""Where each notebook opens. A notebook is named by its path, as in notebooks/02_bias.ipynb.

A repository is GitHub's "owner/name". Addresses on the site are relative to the built folder.
"""

import re
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from floatlab.errors import InputError

COLAB_BRANCH = "colab"  # .github/workflows/pages.yml pushes the contents of colab/ to it
MANIFEST = "web.json"
LITE_FILES = "lite/files/"  # JupyterLite serves each of the course's files here, by its path.


def lite_address(notebook: str) -> str:
    return f"lite/lab/index.html?path={quote(notebook)}"


def colab_address(notebook: str, repository: str | None = None) -> str:
    """Colab opens notebooks only from GitHub. Without a repository, a page offers the file."""
    name = quote(colab_name(notebook))
    if repository is None:
        return f"colab/index.html#{name}"
    return f"https://colab.research.google.com/github/{repository}/blob/{COLAB_BRANCH}/{name}"


def colab_name(notebook: str) -> str:
    """Colab has no folders, so the name must tell a lesson from its exercises."""
    kind = {"notebooks": "lesson", "exercises": "exercises", "solutions": "solution"}
    return f"{topic_of(notebook)}_{kind[notebook.partition('/')[0]]}.ipynb"


def only_notebooks(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Without the data files that may lie beside an assignment."""
    return {path: content for path, content in files.items() if path.endswith(".ipynb")}


def topic_of(notebook: str) -> str:
    """What a lesson, its exercises and their solution are all called, such as 02_bias.

    An assignment goes by its folder, since an instructor may call each notebook problem.ipynb.
    """
    return notebook.split("/")[1].removesuffix(".ipynb")


def checked_site_url(site_url: str) -> str:
    """The address, ending in a slash. It goes into code and a command, so it must be plain."""
    if not re.fullmatch(r"https?://[\w.~%:/@+-]+", site_url) or not urlsplit(site_url).hostname:
        raise InputError(
            f"{site_url!r} is not a site's address; give one like https://example.org/floatlab/"
        )
    return site_url.removesuffix("index.html").rstrip("/") + "/"


def checked_repository(repository: str) -> str:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
        raise InputError(f"{repository!r} is not a GitHub repository; give it as owner/name")
    return repository
