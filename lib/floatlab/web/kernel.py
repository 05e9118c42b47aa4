"""JupyterLite's Python kernel: its files as installed here, and our two changes to it."""

import json
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from floatlab.web.pyodide import package_name
from floatlab.web.wheel import write_pure_wheel

KERNEL = "@jupyterlite/pyodide-kernel-extension"


def kernel_extension() -> Path:
    """The folder of its JupyterLab extension."""
    files = metadata.files("jupyterlite-pyodide-kernel") or ()
    manifest = next(file for file in files if file.match(f"labextensions/{KERNEL}/package.json"))
    return Path(str(manifest.locate())).resolve().parent


def kernel_wheels(work: Path) -> list[Path]:
    """What the kernel needs beyond wheels.txt. Those that we make are written in `work`."""
    shipped = sorted(kernel_extension().glob("static/pypi/*.whl"))
    settings = json.dumps({"InteractiveShellApp": {"extensions": ["floatlab_lite"]}})
    extension = {
        "floatlab_lite.py": Path(__file__).with_name("ipython_extension.py").read_bytes(),
        "floatlab_lite-0.data/data/etc/ipython/ipython_config.json": settings.encode(),
    }
    return [
        *(wheel for wheel in shipped if package_name(wheel) != "widgetsnbextension"),
        _small_wheel(work, "floatlab_lite", extension),
        # The kernel insists on a package of this name, but IPython completes names without it.
        # The real one would be a fifth of what a learner downloads.
        _small_wheel(work, "jedi", {}),
    ]


def _small_wheel(folder: Path, name: str, files: Mapping[str, bytes]) -> Path:
    fields = f"Metadata-Version: 2.1\nName: {name}\nVersion: 0\n".encode()
    return write_pure_wheel(folder, f"{name}-0", {**files, f"{name}-0.dist-info/METADATA": fields})
