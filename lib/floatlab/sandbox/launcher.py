"""Starting workers: by a warm fork server on Linux, and one at a time elsewhere."""

import contextlib
import dataclasses
import json
import multiprocessing
import os
import shutil
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from floatlab.sandbox.interface import new_scratch
from floatlab.sandbox.limits import Isolation, Limits
from floatlab.sandbox.process import Process
from floatlab.sandbox.stops import NoIsolation

CAN_FORK = sys.platform == "linux"


class Launcher:
    """Make it early, since the server warms up in the background. Forked judges may share it."""

    def __init__(self, isolation: Isolation, limits: Limits, hidden: Sequence[Path] = ()) -> None:
        if isolation != "none" and not CAN_FORK:
            raise NoIsolation("this is not Linux")
        self.isolation, self.limits = isolation, limits
        self.folder = Path(tempfile.mkdtemp(prefix="floatlab-"))
        self._server = None
        if CAN_FORK:
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            command = [sys.executable, "-P", "-m", "floatlab.sandbox.server"]
            settings = [isolation, json.dumps(dataclasses.asdict(limits))]
            with theirs:
                self._server = subprocess.Popen(
                    [*command, str(theirs.fileno()), str(self.folder), *settings]
                    + [str(path.resolve()) for path in hidden],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    cwd=self.folder,
                    env=self._environment(),
                    start_new_session=True,  # Ctrl-C must not look like a student's crash.
                )

    def _environment(self) -> dict[str, str]:
        """Enough to find the same packages, and nothing of the instructor's."""
        paths = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
        return {
            name: os.pathsep.join(map(os.path.abspath, os.environ[name].split(os.pathsep)))
            for name in paths
            if os.environ.get(name)
        } | {
            "PYTHONUSERBASE": site.getuserbase(),
            "PYTHONHASHSEED": "0",  # A set's order, and so a grade, is the same on every run.
            "PYTHONUTF8": "1",
            "HOME": str(self.folder),
            "MALLOC_ARENA_MAX": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
            "CUDA_VISIBLE_DEVICES": "",  # A GPU that the server had woken would fail in a fork.
            "TORCHINDUCTOR_CACHE_DIR": str(self.folder),  # Or importing torch leaves one in /tmp.
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "NBGRADER_EXECUTION": "autograde",
        }

    def start(
        self, files: Path | None, modules: Sequence[str], without_sample: bool = False
    ) -> Process:
        """A worker that is `without_sample` cannot read the library's sample of a real model."""
        scratch = new_scratch(self.folder, files)
        return Process(
            self.limits, scratch, lambda: self._connect(scratch, modules, without_sample)
        )

    def _connect(
        self, scratch: Path, modules: Sequence[str], without_sample: bool
    ) -> socket.socket:
        """A channel to a new worker. The server imports `modules` first, and keeps them."""
        ours, theirs = socket.socketpair()
        with theirs:
            if self._server:
                request = json.dumps([str(scratch), without_sample, *modules]).encode()
                socket.send_fds(self._control, [request], [theirs.fileno()])
            else:
                from floatlab.sandbox.worker import serve_alone

                context = multiprocessing.get_context("spawn")
                arguments = theirs, scratch, list(modules)
                context.Process(target=serve_alone, args=arguments, daemon=True).start()
        return ours

    def close(self) -> None:
        if self._server:
            self._control.shutdown(socket.SHUT_RDWR)
            self._control.close()
            self._server.wait()
        else:
            shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def working_launcher(
    isolations: Sequence[Isolation], limits: Limits, hidden: Sequence[Path] = ()
) -> Launcher:
    """A launcher with the first of these isolations that this machine can give."""
    for isolation in isolations[:-1]:
        with contextlib.suppress(NoIsolation), contextlib.ExitStack() as on_failure:
            launcher = on_failure.enter_context(Launcher(isolation, limits, hidden))
            launcher.start(None, []).close()
            on_failure.pop_all()
            return launcher
    return Launcher(isolations[-1], limits, hidden)
