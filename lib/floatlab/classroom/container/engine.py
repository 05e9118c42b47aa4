"""Docker or Podman, whichever is running. Both take the same words for all that we ask of them."""

import os
import shutil
import subprocess
from pathlib import Path

from floatlab.errors import InputError
from floatlab.sandbox.stops import NoIsolation

CHOICE = "FLOATLAB_CONTAINER"
HOW_TO_START = {
    "docker": "Start Docker Desktop (on Linux, the docker service)",
    "podman": "Run `podman machine start` (the first time, `podman machine init` before it)",
}
SECONDS_TO_ANSWER = 60
LAST_LINES = 12


def chosen_engine() -> str:
    """The one that the instructor has asked for, even where no container is needed."""
    name = os.environ.get(CHOICE, "").strip().lower()
    if name and name not in HOW_TO_START:
        raise InputError(f"{CHOICE} must be docker or podman, not {name!r}")
    return name


def find_engine(cause: str) -> str:
    """The program's path. `cause` is why this system needs one."""
    names = [chosen_engine()] if chosen_engine() else list(HOW_TO_START)
    stopped = []
    for name in names:
        if program := shutil.which(name):
            if not (complaint := _complaint(program)):
                return program
            stopped.append(
                f"{name.title()} is installed but does not answer ({complaint}). "
                f"{HOW_TO_START[name]}, and run this again."
            )
    wanted = " or ".join(name.title() for name in names)
    install = f"Install {wanted}, and run this again: floatlab then grades in a container."
    raise NoIsolation(cause, " ".join(stopped) or install)


def _complaint(program: str) -> str:
    """`version` asks the engine behind the program too, and fails if it is not running."""
    try:
        done = run([program, "version"], timeout=SECONDS_TO_ANSWER)
    except subprocess.TimeoutExpired:
        return f"nothing came in {SECONDS_TO_ANSWER} s"
    said = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
    return said[-1] if done.returncode else ""


def run(
    command: list[str], timeout: float | None = None, folder: Path | None = None
) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        cwd=folder,
        check=False,
    )


def output_of(command: list[str], failure: str, folder: Path | None = None) -> str:
    done = run(command, folder=folder)
    if done.returncode:
        raise OSError(with_log(failure, done.stdout + done.stderr))
    return done.stdout


def with_log(failure: str, log: str) -> str:
    return "\n  ".join([failure, *log.strip().splitlines()[-LAST_LINES:]])
