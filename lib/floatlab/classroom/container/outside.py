"""The instructor's end of a running container."""

import contextlib
import json
import pickle
import subprocess
import tempfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from floatlab.classroom.bundle import assignment_files, library_files
from floatlab.classroom.container.engine import find_engine, with_log
from floatlab.classroom.container.image import Image
from floatlab.classroom.outcome import Outcome
from floatlab.grading.assignment import Assignment
from floatlab.grading.grader import require_extras
from floatlab.sandbox.limits import Limits

# The judge is the container's root, with only the powers to make workers, watch them and end them.
POWERS = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID")
OPTIONS = [
    *("--rm", "--interactive", "--pull=never", "--network=none", "--log-driver=none"),
    *("--security-opt=no-new-privileges", "--cap-drop=ALL", *(f"--cap-add={p}" for p in POWERS)),
    *("--env=OPENBLAS_NUM_THREADS=1", "--env=PYTHONUTF8=1", "--entrypoint=python3"),
]
# The container's first program, which takes in the library that has the rest.
RECEIVE_LIBRARY = (
    "import pathlib, pickle, sys; "
    "files = {pathlib.Path('/packages', k): v for k, v in pickle.load(sys.stdin.buffer).items()}; "
    "[(p.parent.mkdir(parents=True, exist_ok=True), p.write_bytes(v)) for p, v in files.items()]"
)
START = f"{RECEIVE_LIBRARY}; from floatlab.classroom.container.inside import main; main()"
KILLED = 137


class ContainerGrader:
    """We send pickles, but take back only JSON, which cannot run anything on this side."""

    def __init__(self, process: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self._process, self._log = process, log
        self._input, self._output = process.stdin, process.stdout
        self.failed_by_solution: list[str] = []

    def load(self, assignment: Assignment, seed: int, limits: Limits) -> None:
        self._send(library_files())
        self._send(assignment_files(assignment, seed, limits))
        self.failed_by_solution = self._receive()

    def grade(self, files: Sequence[Path]) -> Generator[tuple[int, Outcome | str], None, None]:
        """Each file's place in the list and its outcome, or why there is none, as they come."""
        self._send(len(files))
        for file in files:
            self._send(file.read_bytes())
        for _ in files:
            place, outcome = self._receive()
            yield place, outcome if isinstance(outcome, str) else Outcome.from_json(outcome)

    def _send(self, message: object) -> None:
        try:
            pickle.dump(message, self._input, protocol=5)
            self._input.flush()
        except OSError:
            raise self._stopped() from None

    def _receive(self) -> Any:
        line = self._output.readline()
        if not line.endswith(b"\n"):
            raise self._stopped()
        return json.loads(line)

    def _stopped(self) -> OSError:
        self.close()
        self._log.seek(0)
        was_killed = self._process.returncode == KILLED
        cause = " (it was killed, perhaps for lack of memory)" if was_killed else ""
        failure = f"the container stopped{cause}. Run the command again to finish."
        return OSError(with_log(failure, self._log.read().decode("utf-8", "replace")))

    def close(self) -> None:
        """The container ends when its input does, so it also goes if this process is killed."""
        with contextlib.suppress(OSError):
            self._input.close()
        self._output.read()
        self._process.wait()


@contextlib.contextmanager
def container_grader(
    assignment: Assignment, seed: int, limits: Limits, cause: str
) -> Iterator[ContainerGrader]:
    """A grader that has run the worked solution. `cause` is why it has to be in a container."""
    require_extras(assignment)  # The image gets the version that is installed here.
    engine, image = find_engine(cause), Image.for_assignment(assignment)
    image.build_if_absent(engine)
    command = [engine, "run", *OPTIONS, image.name, "-c", START]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,  # An engine that Ctrl-C interrupts can leave its container.
        ) as process,
        contextlib.closing(ContainerGrader(process, log)) as grader,
    ):
        grader.load(assignment, seed, limits)
        yield grader
