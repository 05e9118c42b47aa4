"""Where the course is installed, and copying it without losing anything."""

import shutil
from importlib import metadata
from pathlib import Path

from floatlab.errors import InputError

FOLDERS = ("notebooks", "exercises", "solutions")
DEFAULT_FOLDER = Path("my-course")
FIRST_NOTEBOOK = "notebooks/00_start_here.ipynb"


def course_source() -> Path:
    """The folder that holds notebooks/ and exercises/: a checkout, or the installed course."""
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / "lib" / "floatlab").is_dir() and (checkout / "notebooks").is_dir():
        return checkout
    # The package's own record finds its data under any install scheme, --user included.
    for file in metadata.files("floatlab") or ():
        if file.match("share/floatlab/environment.yml"):
            return Path(str(file.locate())).resolve().parent
    raise FileNotFoundError("the course's notebooks are not installed; reinstall floatlab")


def own_course() -> Path:
    """The learner's copy, when they name none: the one that they are in, or else the default."""
    if DEFAULT_FOLDER.is_dir():
        return DEFAULT_FOLDER
    for folder in (Path.cwd(), *Path.cwd().parents):
        is_course = (folder / "notebooks").is_dir() and (folder / "exercises").is_dir()
        if is_course and not (folder / "pyproject.toml").exists():  # that would be the original
            return folder
    return DEFAULT_FOLDER


def copy_course(target: Path) -> int:
    """Copy each notebook that `target` lacks, and count them. No file is ever replaced."""
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file; name a folder for the course")
    source = course_source()
    copied = 0
    for notebook in (path for name in FOLDERS for path in (source / name).rglob("*.ipynb")):
        copy = target / notebook.relative_to(source)
        if copy.exists() or copy.is_symlink() or ".ipynb_checkpoints" in notebook.parts:
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        # An interrupted copy must not leave half a notebook for the next run to keep.
        shutil.copyfile(notebook, copy.with_name(f".{copy.name}.part")).rename(copy)
        copied += 1
    return copied
