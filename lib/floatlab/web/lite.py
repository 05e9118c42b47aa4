"""JupyterLite, with the course in it and its own Python."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from floatlab.errors import InputError
from floatlab.storage import write_whole
from floatlab.web.downloads import browser_wheels
from floatlab.web.kernel import KERNEL, kernel_extension, kernel_wheels
from floatlab.web.pyodide import package_name, write_pyodide

PYODIDE_FOLDER = "static/pyodide"  # JupyterLite looks here before it turns to a CDN
JAVASCRIPT_ONLY = "jupyterlab-widgets"
# Their JavaScript comes from the pinned wheels, so that it matches the Python half.
WIDGET_PACKAGES = ("anywidget", JAVASCRIPT_ONLY)
STYLE = Path(__file__).parents[1] / "study" / "lab_settings" / "custom.css"
SCRIPT = Path(__file__).parent / "templates" / "lite.js"


def require_jupyterlite() -> None:
    if not all(map(find_spec, ("jupyterlite_core", "jupyterlite_pyodide_kernel", "pip"))):
        raise InputError(
            "the browser version needs JupyterLite; in the folder that you installed floatlab "
            'from, run: pip install ".[web]"'
        )


def write_lite(out: Path, contents: Mapping[str, bytes], learners_wheel: Path) -> None:
    """`contents` are the files that a learner sees, by their paths."""
    downloaded = browser_wheels()
    widgets = [wheel for wheel in downloaded if package_name(wheel) in WIDGET_PACKAGES]
    extensions = [kernel_extension(), *widgets]
    wheels = [wheel for wheel in downloaded if package_name(wheel) != JAVASCRIPT_ONLY]
    with tempfile.TemporaryDirectory() as work:
        source = Path(work)
        for name, content in contents.items():
            write_whole(source / "files" / name, content)
        wheels += [learners_wheel, *kernel_wheels(source)]
        write_pyodide(source / PYODIDE_FOLDER, wheels)
        _write_json(source / "jupyter-lite.json", _page_settings(wheels))
        _write_json(source / "overrides.json", _lab_settings())
        _write_json(source / "jupyter_lite_config.json", _build_settings(out, extensions))
        _run_jupyterlite(source)
    _add_style_and_script(out / "lab" / "index.html")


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
            "exposeAppInBrowser": True,  # as window.jupyterapp, for lite.js
            # Open tabs are forgotten. Each would start a Python of its own at the next visit.
            "enableMemoryStorage": True,
            "workspacesStorageDrivers": ["memoryStorageDriver"],
            "litePluginSettings": {f"{KERNEL}:kernel": kernel},
        },
    }


def _lab_settings() -> dict[str, object]:
    return {
        "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
        "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 5},
        "@jupyterlab/notebook-extension:tracker": {"kernelShutdown": True},  # as its tab closes
    }


def _write_json(path: Path, content: object) -> None:
    write_whole(path, json.dumps(content, indent=2))


def _run_jupyterlite(source: Path) -> None:
    command = [sys.executable, "-m", "jupyterlite_core", "build"]
    run = subprocess.run(command, cwd=source, capture_output=True, text=True, errors="replace")
    if run.returncode:
        raise RuntimeError(f"jupyter lite build failed:\n{run.stdout}\n{run.stderr}")


def _add_style_and_script(page: Path) -> None:
    """JupyterLite has no setting for either."""
    style, script = STYLE.read_text(encoding="utf-8"), SCRIPT.read_text(encoding="utf-8")
    added = f'<style>{style}</style><script type="module">{script}</script>'
    write_whole(page, page.read_text(encoding="utf-8").replace("</head>", f"{added}</head>"))
