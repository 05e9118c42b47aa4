"""JupyterLite, with the course in it and its own Python."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from floatlab.errors import InputError
from floatlab.storage import write_whole
from floatlab.web.downloads import browser_wheels
from floatlab.web.pyodide import package_name, write_pyodide
from floatlab.web.wheel import write_pure_wheel

PYODIDE_FOLDER = "static/pyodide"  # JupyterLite looks here before it turns to a CDN
KERNEL = "@jupyterlite/pyodide-kernel-extension"
# Their JavaScript comes from the wheels that the kernel loads, so that the two halves match.
WIDGET_PACKAGES = ("anywidget", "jupyterlab-widgets")
LAB_SETTINGS = Path(__file__).parents[1] / "study" / "lab_settings"


def require_jupyterlite() -> None:
    if not all(map(find_spec, ("jupyterlite_core", "jupyterlite_pyodide_kernel", "pip"))):
        raise InputError(
            "the browser version needs JupyterLite; in the folder that you installed floatlab "
            'from, run: pip install ".[web]"'
        )


def write_lite(out: Path, contents: Mapping[str, bytes], learners_wheel: Path) -> None:
    """`contents` are the files that a learner sees, by their paths."""
    kernel = _kernel_extension()
    downloaded = browser_wheels()
    widgets = [wheel for wheel in downloaded if package_name(wheel) in WIDGET_PACKAGES]
    wheels = [wheel for wheel in downloaded if package_name(wheel) != "jupyterlab-widgets"]
    wheels += [learners_wheel, *_kernel_wheels(kernel)]
    with tempfile.TemporaryDirectory() as work:
        source = Path(work)
        for name, content in contents.items():
            write_whole(source / "files" / name, content)
        wheels.append(_empty_jedi(source))
        write_pyodide(source / PYODIDE_FOLDER, wheels)
        _write_json(source / "jupyter-lite.json", _page_settings(wheels))
        _write_json(source / "overrides.json", _lab_settings())
        _write_json(source / "jupyter_lite_config.json", _build_settings(out, [kernel, *widgets]))
        _run_jupyterlite(source)
    _add_style(out)


def _kernel_extension() -> Path:
    files = metadata.files("jupyterlite-pyodide-kernel") or ()
    manifest = next(file for file in files if file.match(f"labextensions/{KERNEL}/package.json"))
    return Path(str(manifest.locate())).resolve().parent


def _kernel_wheels(kernel: Path) -> list[Path]:
    wheels = sorted(kernel.glob("static/pypi/*.whl"))
    return [wheel for wheel in wheels if package_name(wheel) != "widgetsnbextension"]


def _empty_jedi(folder: Path) -> Path:
    """The kernel insists on a package of this name, but IPython completes names without it.

    The real one would be a fifth of what a learner downloads.
    """
    fields = b"Metadata-Version: 2.1\nName: jedi\nVersion: 0\n"
    return write_pure_wheel(folder, "jedi-0", {"jedi-0.dist-info/METADATA": fields})


def _build_settings(out: Path, extensions: Sequence[Path]) -> dict[str, object]:
    return {
        "LiteBuildConfig": {
            "output_dir": str(out.resolve()),
            "apps": ["lab"],
            "no_sourcemaps": True,
            "no_unused_shared_packages": True,
            # Otherwise it takes every extension that is installed here, nbgrader's among them.
            "ignore_sys_prefix": True,
            "federated_extensions": [str(path) for path in extensions],
        }
    }


def _page_settings(wheels: Sequence[Path]) -> dict[str, object]:
    """No storage name is set: the default holds the site's path, so two courses do not clash."""
    kernel = {
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": [package_name(wheel) for wheel in wheels]},
    }
    return {
        "jupyter-lite-schema-version": 0,
        "jupyter-config-data": {
            "appName": "floatlab",
            "litePluginSettings": {f"{KERNEL}:kernel": kernel},
        },
    }


def _lab_settings() -> dict[str, object]:
    return {
        "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
        "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 5},
    }


def _write_json(path: Path, content: object) -> None:
    write_whole(path, json.dumps(content, indent=2))


def _run_jupyterlite(source: Path) -> None:
    command = [sys.executable, "-m", "jupyterlite_core", "build"]
    run = subprocess.run(command, cwd=source, capture_output=True, text=True, errors="replace")
    if run.returncode:
        raise RuntimeError(f"jupyter lite build failed:\n{run.stdout}\n{run.stderr}")


def _add_style(out: Path) -> None:
    """JupyterLite has no setting for a style sheet."""
    page = out / "lab" / "index.html"
    style = "".join(path.read_text(encoding="utf-8") for path in LAB_SETTINGS.rglob("*.css"))
    html = page.read_text(encoding="utf-8")
    write_whole(page, html.replace("</head>", f"<style>{style}</style></head>"))
