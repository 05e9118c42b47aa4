"""The learner's wheel: the library and the exercises, without JupyterLab and nbgrader."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

import floatlab
from floatlab.storage import write_zip

LIBRARY_FILES = {".py", ".pyi", ".typed", ".txt", ".json", ".safetensors", ".css", ".js", ".j2"}
LIBRARY_FILES |= {".html", ".toml", ".sh", ".mplstyle", ".md"}
TEACHERS_PACKAGES = ("floatlab/classroom/", "floatlab/web/")

# pip keeps a package that meets its bound, so these are no newer than what Colab has.
REQUIREMENTS = (
    "anywidget>=0.9",
    "ipython>=7.34",
    "ipywidgets>=7.7",
    "lazy-loader>=0.4",
    "markupsafe>=2.1",
    "msgpack>=1.0",
    "numpy>=2.0",
    "psutil>=5.9; sys_platform != 'emscripten'",
    "threadpoolctl>=3",
    "tqdm>=4.66",
)


def library_files() -> Iterator[tuple[str, bytes]]:
    """Each file of the installed package, named as in floatlab/formats.py."""
    package = Path(floatlab.__file__).parent
    for path in sorted(package.rglob("*")):
        inside = path.relative_to(package)
        if path.suffix in LIBRARY_FILES and not any(part[0] == "." for part in inside.parts):
            yield f"floatlab/{inside.as_posix()}", path.read_bytes()


def licence_files() -> Iterator[tuple[str, bytes]]:
    for file in metadata.files("floatlab") or ():
        if file.match("*.dist-info/licenses/*"):
            yield file.name, file.read_binary()


def write_learners_wheel(folder: Path, exercises: Mapping[str, bytes]) -> Path:
    """`exercises` are the unanswered notebooks, from which `fl.progress()` takes its tests."""
    stem = f"floatlab-{metadata.version('floatlab')}"
    shared = f"{stem}.data/data/share/floatlab"
    files = {name: data for name, data in library_files() if not name.startswith(TEACHERS_PACKAGES)}
    files |= {f"{shared}/{name}": data for name, data in exercises.items()}
    # study.files.course_source finds the installed course by this file.
    files[f"{shared}/environment.yml"] = b"# The learner's wheel needs no conda environment.\n"
    files |= {f"{stem}.dist-info/licenses/{name}": data for name, data in licence_files()}
    files[f"{stem}.dist-info/METADATA"] = _metadata().encode()
    return write_pure_wheel(folder, stem, files)


def write_pure_wheel(folder: Path, stem: str, files: Mapping[str, bytes]) -> Path:
    """Zip `files` as a wheel for any platform. `stem` is its name and version, as in tqdm-4.66."""
    record = f"{stem}.dist-info/RECORD"
    files = {name: data for name, data in files.items() if name != record}
    files[f"{stem}.dist-info/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: floatlab\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    lines = [f'"{name}",sha256={_record_hash(data)},{len(data)}\n' for name, data in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    path = folder / f"{stem}-py3-none-any.whl"
    write_zip(path, files)
    return path


def _metadata() -> str:
    package = metadata.metadata("floatlab")
    copied = ("Name", "Version", "Summary", "Requires-Python")
    lines = ["Metadata-Version: 2.1", *(f"{field}: {package[field]}" for field in copied)]
    lines += [f"Requires-Dist: {requirement}" for requirement in REQUIREMENTS]
    return "\n".join(lines) + "\n"


def _record_hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
