"""Where the course is installed, and where a learner's copy is."""

from importlib import metadata
from pathlib import Path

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
