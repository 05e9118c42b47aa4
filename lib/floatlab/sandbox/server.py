"""The warm server: it loads the imports once, and forks a confined worker on request.

A fork inherits all of its parent's memory, so this is a fresh interpreter, with a bare
environment, that is never given a secret, a solution or a submission.
"""

import contextlib
import gc
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from floatlab.checks.catalogue import all_tasks
from floatlab.sandbox import wire
from floatlab.sandbox.confine import Confinement
from floatlab.sandbox.limits import Limits
from floatlab.sandbox.shell import GradingShell
from floatlab.sandbox.worker import import_ahead, serve

# Python specialises code as it runs, and IPython imports on first use. Both are paid once here.
WARM_UP = ("def f(x):\n    return [x]\nprint(f(1))\nf(0.5)", "%pip\nraise ValueError\n0", "def (")


def main(control: socket.socket, folder: Path, isolation: str, limits: str, *hidden: str) -> None:
    gc.disable()
    shell = GradingShell.create().as_the_only_shell()
    for source in WARM_UP * 3:
        shell.run(source)
    shell.reset()  # type: ignore[no-untyped-call]
    with contextlib.suppress(Exception):  # A worker that needs a broken one will say so.
        list(all_tasks())
    confinement: Confinement | Exception
    try:
        secrets = [folder, *map(Path, hidden)]
        confinement = Confinement(isolation, Limits(**json.loads(limits)), secrets)  # type: ignore[arg-type]
    except (OSError, RuntimeError, ImportError) as error:
        confinement = error
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel clears away finished workers.
    while True:
        message, descriptors, _, _ = socket.recv_fds(control, 65536, 1)
        if not message:
            return
        scratch, without_sample, *modules = json.loads(message)
        import_ahead(modules)
        gc.freeze()  # Or a worker's first collection would copy every page of ours.
        if os.fork() == 0:
            _become_worker(descriptors[0], Path(scratch), without_sample, confinement, shell)
        os.close(descriptors[0])


def _become_worker(
    descriptor: int,
    scratch: Path,
    without_sample: bool,
    confinement: Confinement | Exception,
    shell: GradingShell,
) -> NoReturn:
    try:
        channel = socket.socket(fileno=descriptor)
        try:
            if isinstance(confinement, Exception):
                raise confinement
            os.dup2(1, 2)
            _close_all_but(descriptor)  # First, since a worker may have only a few files open.
            confinement.apply(scratch, without_sample)
        except Exception as error:
            channel.sendall(wire.encode(["raised", [["OSError"], str(error)]], str))
        else:
            _close_all_but(descriptor)
            gc.enable()
            serve(channel, scratch, shell)
    finally:
        os._exit(0)


def _close_all_but(descriptor: int) -> None:
    os.closerange(3, descriptor)
    os.closerange(descriptor + 1, 65536)


if __name__ == "__main__":
    descriptor, folder, *settings = sys.argv[1:]
    try:
        main(socket.socket(fileno=int(descriptor)), Path(folder), *settings)
    finally:
        # The judge has gone, perhaps killed. These cope with any folders that a student made.
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, folder], check=False, stderr=subprocess.DEVNULL)
        os.killpg(os.getpid(), signal.SIGKILL)  # The group that it leads: itself and its workers.
