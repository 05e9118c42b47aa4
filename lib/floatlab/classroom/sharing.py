"""Who may open a course: its owner alone, or a group of teachers. The top folder decides."""

import os
import shutil
import stat
import sys
from pathlib import Path

from floatlab.errors import InputError

SHARED = stat.S_ISGID | stat.S_IWGRP  # With the first, a new file joins its folder's group.


def make_private(root: Path) -> None:
    """Shut out everyone but the owner, and a group that may already write to the course."""
    mode = stat.S_IMODE(root.stat().st_mode)
    root.chmod(mode & ~0o007 if mode & stat.S_IWGRP else mode & ~0o077)


def share_with(root: Path, group: str) -> None:
    if sys.platform == "win32":
        raise InputError("Windows has no Unix groups. Share the folder under Properties, Security.")
    try:
        for path in (root, *(path for path in root.rglob("*") if not path.is_symlink())):
            shutil.chown(path, group=group)
            path.chmod(path.stat().st_mode | (SHARED | 0o070 if path.is_dir() else 0o060))
    except (LookupError, PermissionError) as error:
        raise InputError(
            f"the course cannot be shared with the group {group!r} ({error}). "
            "The course must be yours, and you must be in the group: `groups` lists yours."
        ) from error
    make_private(root)


def follow_sharing(root: Path) -> bool:
    """Is the course shared? If so, the group may write the files that this process makes."""
    is_shared = root.stat().st_mode & SHARED == SHARED
    if is_shared:
        os.umask(0o002)
    return is_shared
