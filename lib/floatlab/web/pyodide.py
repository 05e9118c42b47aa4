"""A Pyodide that has only what the course needs, and fetches nothing from elsewhere."""

import json
import tarfile
from collections.abc import Sequence
from pathlib import Path

from floatlab.storage import digest
from floatlab.web.downloads import pyodide_archive

RUNTIME_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
LOCK_FILE = "pyodide-lock.json"
# What `loadPyodide({packages: ["floatlab"]})` brings: enough to draw, without IPython.
LIBRARY_NEEDS = ("lazy-loader", "markupsafe", "numpy", "threadpoolctl", "tqdm")


def write_pyodide(folder: Path, wheels: Sequence[Path]) -> None:
    """Pyodide's own lock file lists packages that npm lacks. Ours lists `wheels`, beside it."""
    folder.mkdir(parents=True)
    with tarfile.open(pyodide_archive()) as archive:
        for name in (*RUNTIME_FILES, LOCK_FILE):
            member = archive.extractfile(f"package/{name}")
            assert member is not None
            (folder / name).write_bytes(member.read())
    lock = json.loads((folder / LOCK_FILE).read_bytes())
    lock["packages"] = {package_name(wheel): _add_package(folder, wheel) for wheel in wheels}
    (folder / LOCK_FILE).write_text(json.dumps(lock), encoding="utf-8")


def package_name(wheel: Path) -> str:
    return wheel.name.partition("-")[0].replace("_", "-").lower()


def _add_package(folder: Path, wheel: Path) -> dict[str, object]:
    """Copy a wheel into `folder`, and give its entry for the lock file."""
    name, content = package_name(wheel), wheel.read_bytes()
    sha256 = digest(content)
    # floatlab can change while its version does not. Were the name the same, a browser would take
    # the old file from its cache, and Pyodide would refuse it for its hash.
    project, version, tags = wheel.name.split("-", 2)
    file_name = f"{project}-{version}-0{sha256[:8]}-{tags}"
    (folder / file_name).write_bytes(content)
    return {
        "name": name,
        "version": version,
        "file_name": file_name,
        "sha256": sha256,
        "depends": LIBRARY_NEEDS if name == "floatlab" else (),
        "imports": (),
        "install_dir": "site",
        "package_type": "package",
    }
