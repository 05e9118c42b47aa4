"""The files of a zip or a folder, listed without being read or unpacked."""

import contextlib
import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from floatlab.errors import InputError

MB = 1_000_000
MAX_FILE_BYTES = 100 * MB
MAX_ZIP_ENTRIES = 200_000

# What operating systems, editors and package managers leave beside people's work.
CLUTTER = {"__macosx", "__pycache__", "site-packages", "thumbs.db", "desktop.ini"}
UTF8_NAMES = 0x800
ENCRYPTED = 0x1


@dataclass(frozen=True)
class File:
    """One file, or an empty folder when `is_folder` is set."""

    parts: tuple[str, ...]
    size: int
    modified: float
    head: Callable[[int], bytes]  # The first n bytes. InputError says why they cannot be had.
    is_folder: bool = False

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES // MB} MB")
        return self.head(self.size)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.casefold() in CLUTTER


def folder_files(root: Path) -> Iterator[File]:
    """Everything under `root`. A link is listed, but one that leads outside is never read."""
    root = root.resolve()
    pending = sorted(root.iterdir())
    while pending:
        path = pending.pop()
        if is_clutter(path.name):
            continue
        if path.is_symlink() or not path.is_dir() or not os.access(path, os.R_OK | os.X_OK):
            yield disk_file(path, root)
        else:
            yield File(_parts(path.relative_to(root).parts), 0, 0, lambda n: b"", is_folder=True)
            pending += path.iterdir()


def disk_file(path: Path, root: Path) -> File:
    status = path.stat() if os.path.exists(path) else path.lstat()  # noqa: PTH110 (link loops)
    parts = _parts(path.relative_to(root).parts)
    return File(parts, status.st_size, status.st_mtime, partial(_read_disk, path, root))


def _read_disk(path: Path, root: Path, count: int) -> bytes:
    if not Path(os.path.realpath(path)).is_relative_to(root):
        raise InputError("it is a link to something outside the submissions")
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            raise InputError("it is not an ordinary file")
        with path.open("rb") as stream:
            return stream.read(count)
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror})") from error


def open_zip(source: Path | bytes) -> zipfile.ZipFile:
    # Counting the entries' signatures is far quicker than parsing a million of them.
    if isinstance(source, bytes) and source.count(b"PK\x01\x02") > MAX_ZIP_ENTRIES:
        raise InputError(f"the zip holds more than {MAX_ZIP_ENTRIES:,} files")
    try:
        return zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError("it is not a zip, or it is damaged or cut short") from error


def zip_files(archive: zipfile.ZipFile) -> list[File]:
    """The entries of a zip. One that would land outside its folder condemns the whole zip."""
    if len(archive.infolist()) > MAX_ZIP_ENTRIES:
        raise InputError(f"the zip holds more than {MAX_ZIP_ENTRIES:,} files")
    files = []
    for info in archive.infolist():
        name = _entry_name(info)
        parts = _parts(tuple(part for part in name.split("/") if part not in ("", ".")))
        if ".." in parts or re.match(r"/|[A-Za-z]:/", name):
            raise InputError(f"the zip's entry {name!r} points outside its folder")
        if parts and not any(map(is_clutter, parts)):
            read = partial(_read_entry, archive, info)
            files.append(File(parts, info.file_size, _modified(info), read, name.endswith("/")))
    return files


def _entry_name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & UTF8_NAMES:
        # macOS, among others, writes UTF-8 names without setting the flag that says so.
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode("utf-8")
    return name.replace("\\", "/")


def _modified(info: zipfile.ZipInfo) -> float:
    """A number that sorts as the entry's date does, even where that date is impossible."""
    return float("{:04}{:02}{:02}{:02}{:02}{:02}".format(*info.date_time))


def _read_entry(archive: zipfile.ZipFile, info: zipfile.ZipInfo, count: int) -> bytes:
    if info.flag_bits & ENCRYPTED:
        raise InputError("it is locked with a password")
    # zipfile can bound what it inflates only for these two, which every desktop's zip tool uses.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("it is packed with a method other than deflate")
    try:
        with archive.open(info) as stream:
            return stream.read(count)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError) as error:
        raise InputError("it is damaged inside the zip") from error


def _parts(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Names as valid, composed Unicode: macOS stores an accent apart from its letter."""
    valid = (part.encode("utf-8", "backslashreplace").decode("utf-8") for part in parts)
    return tuple(unicodedata.normalize("NFC", part) for part in valid)
