"""What a build fetches: Pyodide from the npm registry, and wheels from PyPI. Both are cached."""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path

import filelock
from platformdirs import user_cache_path

from floatlab.errors import InputError
from floatlab.storage import digest, write_whole
from floatlab.web.wheel import write_pure_wheel

# jupyterlite-pyodide-kernel decides the version. The hash is `npm view pyodide@VERSION dist`'s.
PYODIDE_VERSION = "314.0.8"
PYODIDE_SHA512 = (
    "74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ=="
)
PYTHON_VERSION = "3.14"
WASM_PLATFORM = "pyemscripten_2026_0_wasm32"
PINS = Path(__file__).with_name("wheels.txt")

# These have no wheel for WebAssembly, but work without their compiled part. We take it out of
# the wheel for Linux.
OPTIONAL_SPEEDUPS = ("markupsafe",)
LINUX_PLATFORM = "manylinux2014_x86_64"


def pyodide_archive() -> Path:
    """The npm package. It is a plain .tgz, so nobody needs npm to get it."""
    path = user_cache_path("floatlab") / f"pyodide-{PYODIDE_VERSION}.tgz"
    with _one_build_at_a_time(path):
        if not (path.is_file() and _is_pyodide(path.read_bytes())):
            write_whole(path, _download_pyodide(path.name))
    return path


def browser_wheels() -> list[Path]:
    """A wheel that Pyodide can load for each line of wheels.txt."""
    pins = [line for line in PINS.read_text().splitlines() if line and line[0] != "#"]
    folder = user_cache_path("floatlab") / f"wheels-{digest(str(pins).encode())[:16]}"
    with _one_build_at_a_time(folder), tempfile.TemporaryDirectory() as work:
        if len(list(folder.glob("*.whl"))) != len(pins):
            for wheel in _download_wheels(pins, Path(work)):
                write_whole(folder / wheel.name, wheel.read_bytes())
    return sorted(folder.glob("*.whl"))


def _one_build_at_a_time(cached: Path) -> filelock.BaseFileLock:
    cached.parent.mkdir(parents=True, exist_ok=True)
    return filelock.FileLock(f"{cached}.lock")


def _download_pyodide(name: str) -> bytes:
    registry = _npm_registry().rstrip("/")
    advice = "check the network, or set NPM_CONFIG_REGISTRY to a mirror of the npm registry"
    try:
        with urllib.request.urlopen(f"{registry}/pyodide/-/{name}", timeout=60) as response:
            content: bytes = response.read()
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"cannot download Pyodide ({error}); {advice}") from None
    if not _is_pyodide(content):
        raise InputError(f"the registry's {name} is not the published one; {advice}")
    return content


def _is_pyodide(content: bytes) -> bool:
    return hashlib.sha512(content).digest() == base64.b64decode(PYODIDE_SHA512)


def _npm_registry() -> str:
    registry = os.environ.get("NPM_CONFIG_REGISTRY") or os.environ.get("npm_config_registry")  # noqa: SIM112
    if not registry and (npm := shutil.which("npm")):
        asked = subprocess.run([npm, "config", "get", "registry"], capture_output=True, text=True)
        registry = asked.stdout.strip()
    return registry or "https://registry.npmjs.org"


def _download_wheels(pins: Sequence[str], work: Path) -> list[Path]:
    compiled = [pin for pin in pins if pin.partition("==")[0] in OPTIONAL_SPEEDUPS]
    _pip_download([pin for pin in pins if pin not in compiled], WASM_PLATFORM, work)
    _pip_download(compiled, LINUX_PLATFORM, work / "linux")
    for wheel in (work / "linux").iterdir():
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if not name.endswith((".so", "/"))]
            files = {name: archive.read(name) for name in names}
        write_pure_wheel(work, "-".join(wheel.name.split("-")[:2]), files)
    return list(work.glob("*.whl"))


def _pip_download(pins: Sequence[str], platform: str, folder: Path) -> None:
    """pip knows the user's index, proxy and certificates, and checks each file's hash."""
    command = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--only-binary=:all:",
    ]
    command += ["--python-version", PYTHON_VERSION, "--platform", platform, "--dest", str(folder)]
    run = subprocess.run([*command, *pins], capture_output=True, text=True, errors="replace")
    if run.returncode:
        reason = run.stderr.strip().rpartition("\n")[2]
        raise InputError(f"pip cannot download the browser's wheels ({reason}); check the network")
