"""All that another machine needs to grade one assignment: a container's, or Gradescope's."""

import ast
import dataclasses
import json
import os
import sys
from collections.abc import Collection, Iterator
from importlib import metadata
from pathlib import Path

import floatlab
from floatlab.checks.names import read_statements
from floatlab.grading.assignment import Assignment
from floatlab.grading.code import read_code
from floatlab.grading.files import is_clutter
from floatlab.sandbox.limits import Limits

SETTINGS = "autograder.json"


def library_files() -> dict[str, bytes]:
    return _files_of(Path(floatlab.__file__).parent, "floatlab")


def assignment_files(assignment: Assignment, seed: int, limits: Limits) -> dict[str, bytes]:
    """These hold the solutions and the seed."""
    settings = {
        "assignment": assignment.name,
        "notebook": assignment.release_path.name,
        "seed": seed,
        "limits": dataclasses.asdict(limits),
        "whole": {cell.grade_id: cell.with_hidden_parts for cell in assignment.cells},
    }
    return {
        SETTINGS: json.dumps(settings, indent=1).encode(),
        **_files_of(assignment.source_folder, f"solutions/{assignment.name}"),
        **_files_of(assignment.release_folder, f"exercises/{assignment.name}"),
    }


def read_assignment(folder: Path) -> tuple[Assignment, int, Limits]:
    """What `assignment_files` was given, from the folder that those files were put in."""
    settings = json.loads((folder / SETTINGS).read_bytes())
    place = Path(settings["assignment"], settings["notebook"])
    notebooks = folder / "exercises" / place, folder / "solutions" / place
    assignment = Assignment.load(*notebooks, settings["whole"])
    return assignment, settings["seed"], Limits(**settings["limits"])


def _files_of(folder: Path, place: str) -> dict[str, bytes]:
    """With links followed, as they are when a worker's folder is filled."""
    files = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for path in (Path(parent, name) for name in sorted(names) if not is_clutter(name)):
            files[f"{place}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
    return files


def pinned(package: str) -> str:
    """The release that is installed here, without a label such as +cpu, which PyPI lacks."""
    return f"{package}=={metadata.version(package).partition('+')[0]}"


def imported_packages(assignment: Assignment, known: Collection[str] = ()) -> list[str]:
    """The installed packages, such as torch, that the instructor's code imports beyond `known`."""
    beside = list(assignment.source_folder.rglob("*.py"))
    sources = [read_code(cell.source).python for cell in assignment.solution if cell.is_code]
    sources += [path.read_text("utf-8-sig", "replace") for path in beside]
    modules = {module for source in sources for module in _imported_modules(source)}
    modules -= {"floatlab", *known, *sys.stdlib_module_names, *(path.stem for path in beside)}
    providers = metadata.packages_distributions() if modules else {}  # It is slow.
    packages = {package for module in modules for package in providers.get(module, ())}
    return sorted(name for name in packages if name.lower() not in known and not _is_own_code(name))


def _imported_modules(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)) if read_statements(source) else ():
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _is_own_code(package: str) -> bool:
    """Was it installed from a folder or an address? On PyPI, its name may be a stranger's."""
    found = metadata.distribution(package)
    # conda's packages also record a folder: the one that they were built in.
    is_condas = (found.read_text("INSTALLER") or "").strip() == "conda"
    return found.read_text("direct_url.json") is not None and not is_condas
