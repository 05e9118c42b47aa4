"""A Gradescope autograder: the zip that an instructor uploads, and what it runs there."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from floatlab.classroom import bundle
from floatlab.grading.choice import StudentFile, choose
from floatlab.grading.files import folder_files
from floatlab.grading.grader import Grader, extras_of
from floatlab.grading.notebook import read_cells
from floatlab.sandbox.launcher import working_launcher
from floatlab.sandbox.limits import Isolation
from floatlab.storage import write_whole, write_zip

if TYPE_CHECKING:
    from floatlab.classroom.course import Course

CONTAINER_MB = 768  # Unless the instructor chooses a larger one.
GRADERS_OWN_MB = 250
EXTRAS_MB = 300  # What torch takes, in the server that workers are forked from.

# Gradescope unpacks the zip into /autograder/source, and copies run_autograder to /autograder.
SETUP = """\
#!/usr/bin/env bash
set -euo pipefail
# This script is run from /autograder/source, or as a copy in /autograder.
root="$(cd "$(dirname "$0")" && pwd)"
[ -f "$root/source/autograder.json" ] || root="$(dirname "$root")"

# uv fetches the Python that the instructor has, for which the pinned NumPy is sure to exist.
if ! command -v uv > /dev/null; then
    apt-get update
    apt-get install -y python3-pip libseccomp2
    python3 -m pip install --target "$root/uv" uv
    PATH="$root/uv/bin:$PATH"
fi
export UV_PYTHON_INSTALL_DIR="$root/python"
uv venv --python {python} "$root/venv"
# An assignment that imports torch gets its CPU build. PyPI's brings gigabytes of CUDA.
uv pip install --python "$root/venv" --torch-backend cpu -r "$root/source/requirements.txt"

# Students' code may read the library, so it moves out of the folder that holds the solutions.
packages="$("$root/venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')"
cp -R "$root/source/floatlab" "$packages/"
chmod -R a+rX "$packages/floatlab"
"$root/venv/bin/python" -m floatlab.classroom.sites.gradescope "$root" --rehearse
"""

RUN = """\
#!/usr/bin/env bash
root="$(cd "$(dirname "$0")" && pwd)"
exec "$root/venv/bin/python" -m floatlab.classroom.sites.gradescope "$root"
"""


def build_autograder(course: "Course", name: str, out: Path) -> list[str]:
    """Write the zip, which holds the solutions and the seed. Returns advice on setting it up."""
    from floatlab.classroom.release import requirements
    from floatlab.classroom.students_version import prepare, solution_check

    with course.locked(), solution_check(course) as check:
        assignment = prepare(course, name, check)
        # The same NumPy draws the same cases as `floatlab grade` does.
        imported = ["numpy", *bundle.imported_packages(assignment, ["numpy"])]
        needed = [*requirements(), *map(bundle.pinned, imported), ""]
        contents = {
            "setup.sh": SETUP.format(python="{}.{}".format(*sys.version_info)).encode(),
            "run_autograder": RUN.encode(),
            "requirements.txt": "\n".join(needed).encode(),
            **bundle.library_files(),
            **bundle.assignment_files(assignment, course.seed(name), course.limits),
        }
        write_zip(out, contents)
    advice = ["Upload it under Configure Autograder. It is not for students."]
    memory = course.limits.memory_mb + GRADERS_OWN_MB + EXTRAS_MB * len(extras_of(assignment))
    if memory > CONTAINER_MB:
        advice.append(
            f"Under Autograder Settings choose at least {memory:g} MB of memory, or lower "
            f"memory_mb in floatlab.toml. The usual {CONTAINER_MB} MB is too little."
        )
    return advice


def run_autograder(root: Path, isolations: tuple[Isolation, ...], rehearse: bool = False) -> None:
    """Grade root/submission into root/results, under the first isolation that can be had."""
    source, results = root / "source", root / "results"
    results.mkdir(exist_ok=True)
    for private in (source, results):
        private.chmod(0o700)
    assignment, seed, limits = bundle.read_assignment(source)
    with working_launcher(isolations, limits, [source, results]) as launcher:
        grader = Grader(assignment, launcher, seed)
        grader.require_sound_tests()  # Gradescope then reports an error, and gives no score.
        if not rehearse:
            report = _grade(grader, root / "submission") | {"output_format": "text"}
            write_whole(results / "results.json", json.dumps(report, indent=1))


def _grade(grader: Grader, folder: Path) -> dict[str, Any]:
    files = (StudentFile(file, file.path) for file in folder_files(folder) if not file.is_folder)
    chosen, note = choose(files, grader.assignment.inspect)
    if chosen.problem:
        # Gradescope insists on a score. The student sees this at once, and can upload again.
        advice = f"Upload your {grader.assignment.notebook}.ipynb."
        return {"score": 0, "output": f"Nothing was graded ({chosen.problem}). {advice}"}
    graded = grader.grade(read_cells(chosen.content))
    notes = [*filter(None, [note]), *graded.scores.notes]
    if absent := ", ".join(graded.scores.absent):
        notes.append(f"your notebook has no {absent}: get the latest version of the assignment")
    tests = [
        {
            "name": cell.grade_id,
            "score": graded.scores.points[cell.grade_id] or 0,
            "max_score": cell.points,
            "output": "".join(o.get("text") or "\n".join(o["traceback"]) for o in outputs),
            "output_format": "text",
            "visibility": "visible",
        }
        for cell, outputs in zip(graded.run.cells, graded.run.outputs, strict=True)
        if cell.role == "test"
    ]
    return {
        "score": sum(test["score"] for test in tests),
        "output": "\n".join(notes),
        "tests": tests,
    }


if __name__ == "__main__":
    from floatlab.sandbox.confine import prepare_for_users

    ways: tuple[Isolation, ...] = ("landlock",)
    if os.geteuid() == 0:  # Gradescope's container may lack Landlock, but root can change its user.
        prepare_for_users()
        ways += ("user",)
    run_autograder(Path(sys.argv[1]), ways, rehearse="--rehearse" in sys.argv)
