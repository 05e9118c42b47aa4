"""Writing files so that a run which is killed leaves each one whole, and knowing them again."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, read-only or not. Only one process may write it at a time."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next run overwrites what a killed one left behind.
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(data)
    if os.name == "nt" and path.exists():
        path.chmod(0o644)
    partial.replace(path)


def write_zip(path: Path, contents: Mapping[str, bytes]) -> None:
    """Anyone may read what is unpacked, and run it if it is a script."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
            entry = archive.filelist[-1]
            entry.create_system = 3  # Unix, so that the mode is read.
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
    write_whole(path, data.getvalue())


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
