"""What the container runs, as its root: the judge. Each worker is a user of its own."""

import json
import os
import pickle
import select
import sys
import threading
from pathlib import Path
from typing import Any

from floatlab.classroom.bundle import read_assignment
from floatlab.classroom.outcome import grade_file
from floatlab.classroom.parallel import in_parallel
from floatlab.errors import InputError
from floatlab.grading.grader import Grader
from floatlab.sandbox.confine import prepare_for_users
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits

PRIVATE = Path("/course")
# The engine mounts these anew for each container, and lets anyone write to them.
OPEN_TO_ALL = (Path("/dev/shm"), Path("/dev/mqueue"))


def main() -> None:
    threading.Thread(target=_end_with_input, daemon=True).start()
    try:
        _serve()
    except (InputError, OSError) as error:
        sys.exit(str(error))


def receive_assignment() -> None:
    """Put its files where only root can go, and leave the workers no folder to share."""
    prepare_for_users()
    for folder in filter(Path.exists, OPEN_TO_ALL):
        folder.chmod(0o755)
    PRIVATE.mkdir(mode=0o700)
    for name, content in _receive().items():
        (PRIVATE / name).parent.mkdir(parents=True, exist_ok=True)
        (PRIVATE / name).write_bytes(content)


def new_launcher(limits: Limits) -> Launcher:
    """Never Landlock, which only some engines' kernels have: a grade must not depend on that."""
    return Launcher("user", limits)


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever else is printed must not get among the replies.
    receive_assignment()
    assignment, seed, limits = read_assignment(PRIVATE)
    with new_launcher(limits) as launcher:
        grader = Grader(assignment, launcher, seed)
        print(json.dumps(list(grader.failed_by_solution)), file=replies, flush=True)
        files = [PRIVATE / f"{place}.ipynb" for place in range(_receive())]
        for file in files:
            file.write_bytes(_receive())

        def grade(place: int) -> str:
            outcome = grade_file(grader, files[place])
            return json.dumps([place, outcome if isinstance(outcome, str) else outcome.as_json()])

        for reply in in_parallel(grade, range(len(files))):
            print(reply, file=replies, flush=True)


def _receive() -> Any:
    return pickle.load(sys.stdin.buffer)


def _end_with_input() -> None:
    """This is the container's first process, so all the others end with it."""
    hang_up = select.poll()
    hang_up.register(0, select.POLLRDHUP)
    hang_up.poll()
    os._exit(0)
