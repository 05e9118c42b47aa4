"""Build everything that a browser needs, into a folder that any web server can serve."""

import json
import shutil
from pathlib import Path

from floatlab.errors import InputError
from floatlab.storage import write_whole
from floatlab.study.copies import learners_files
from floatlab.web.addresses import MANIFEST, checked_repository, checked_site_url
from floatlab.web.colab import write_colab
from floatlab.web.contents import lite_contents
from floatlab.web.lite import PYODIDE_FOLDER, require_jupyterlite, write_lite
from floatlab.web.wheel import write_learners_wheel


def build_web(
    course_root: Path,
    out: Path,
    site_url: str | None = None,
    solutions: bool = True,
    repository: str | None = None,
) -> None:
    """Write lite/, colab/, the learner's wheel and web.json in `out`, in place of earlier ones.

    `site_url` is where `out` will be served, and `repository` is GitHub's "owner/name" for the
    branch that will hold colab/. Only the Colab copies need either. web.json gives, relative to
    `out`, the folder of Pyodide and its wheels as "pyodide", and the learner's wheel as "wheel".
    Raises InputError if JupyterLite is not installed or a download fails.
    """
    require_jupyterlite()
    site_url = checked_site_url(site_url) if site_url else None
    repository = checked_repository(repository) if repository else None
    notebooks = {
        path: content
        for path, content in learners_files(course_root).items()
        if solutions or not path.startswith("solutions/")
    }
    if not notebooks:
        raise InputError(f"{course_root} has no notebooks in notebooks/ or exercises/")
    exercises = {path: data for path, data in notebooks.items() if path.startswith("exercises/")}
    remove_build(out)
    wheel = write_learners_wheel(out, exercises)
    write_lite(out / "lite", lite_contents(notebooks), wheel)
    write_colab(out / "colab", notebooks, site_url, repository)
    manifest = {"pyodide": f"lite/{PYODIDE_FOLDER}/", "wheel": wheel.name}
    write_whole(out / MANIFEST, json.dumps(manifest))


def remove_build(out: Path) -> None:
    """Remove what `build_web` wrote in `out`, and nothing else."""
    for folder in ("lite", "colab"):
        shutil.rmtree(out / folder, ignore_errors=True)
    for wheel in out.glob("floatlab-*-py3-none-any.whl"):
        wheel.unlink()
    (out / MANIFEST).unlink(missing_ok=True)
