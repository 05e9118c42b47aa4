"""Writing files so that a run which is killed leaves each one whole, and knowing them again."""

import contextlib
import hashlib
import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, read-only or not. Only one process may write it at a time."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    with _replacing(path) as partial:
        partial.write_bytes(data)


def write_zip(path: Path, contents: Mapping[str, bytes] | Iterable[tuple[str, bytes]]) -> None:
    """Anyone may read what is unpacked, and run it if it is a script."""
    with (
        _replacing(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name, content in contents.items() if isinstance(contents, Mapping) else contents:
            archive.writestr(name, content)
            entry = archive.filelist[-1]
            entry.create_system = 3  # Unix, so that the mode is read.
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Gives a file to write, which then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next run overwrites what a killed one left behind.
    partial = path.with_name(f".{path.name}.partial")
    yield partial
    if os.name == "nt" and path.exists():
        path.chmod(0o644)
    try:
        partial.replace(path)
    except PermissionError as error:  # As on Windows, while Excel has it open.
        partial.unlink()
        advice = "If it is open in another program, close it and run this again."
        raise PermissionError(f"{path} cannot be replaced. {advice}") from error


def unused_name(path: Path, content: bytes) -> Path:
    """A file that is there may have been edited by hand, so other content gets the next name."""
    candidate, number = path, 1
    while candidate.exists() and candidate.read_bytes() != content:
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate


def as_jupyter_saves(notebook: dict[str, Any]) -> str:
    return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def folder_digest(folder: Path, pattern: str = "*") -> str:
    files = []
    for path in sorted(folder.rglob(pattern)):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
            files.append((parts, digest(path.read_bytes())))
    return digest(repr(files).encode())
