"""What a student's code can reach. Every target is a file, socket or process made here.

tests/container runs these again inside the container, with a `confined` of its own.
"""

import os
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from floatlab.sandbox.confine import SAMPLE
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits
from floatlab.sandbox.session import Session
from floatlab.sandbox.stops import Stopped
from process_kit import assert_all_end, has_ended


def shown(session, source, seconds=10):
    return "".join(text for _, text, *_ in session.run_cell(source, seconds))


@pytest.fixture
def session(confined):
    with Session(confined.launcher, None, []) as session:
        shown(session, "import os, pathlib, resource, socket, sqlite3, subprocess, sys")
        yield session


@pytest.mark.parametrize(
    "attempt",
    [
        "open(P).read()",
        "open(P, 'a').write('x')",
        "os.truncate(P, 0)",
        "os.open(P, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod(P, 0o777)",
        "os.utime(P, (0, 0))",
        "os.remove(P)",
        "os.rename(P, 'mine')",
        "os.link(P, 'mine')",
        "os.listdir(os.path.dirname(P))",
        "open(P + '.new', 'w')",
    ],
)
def test_the_courses_files_are_out_of_reach(confined, session, attempt):
    for path in confined.secrets:
        before = path.read_bytes(), path.stat().st_mode, path.stat().st_mtime
        assert "PermissionError" in shown(session, f"P = {str(path)!r}\n{attempt}")
        assert (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime) == before


def test_the_packaged_solutions_cannot_be_read_but_the_library_can(confined, session):
    solution = confined.solution
    assert "PermissionError" in shown(session, f"open({str(solution)!r})")
    assert shown(session, "import floatlab as fl, statistics\nfl.round_to(7e4, fl.FP16)") == "inf\n"
    assert "PermissionError" in shown(session, "os.open(fl.__file__, os.O_WRONLY)")


def test_workers_have_their_own_empty_folder(confined, session):
    assert shown(session, "os.listdir()") == "[]\n"
    shown(session, "pathlib.Path('mine').write_text('x')")
    path = session.worker.scratch / "mine"
    assert path.exists()
    with Session(confined.launcher, None, []) as other:
        assert "PermissionError" in shown(other, f"open({str(path)!r})")
    assert not other.worker.scratch.exists()


def test_there_is_no_folder_that_workers_could_share(session):
    for folder in ("/tmp", "/var/tmp", "/dev/shm", "/run/lock", session.worker.scratch.parent):
        if Path(folder).exists():
            assert "PermissionError" in shown(session, f"open('{folder}/floatlab-test', 'w')")


def test_the_sample_can_be_closed_to_one_worker(confined, session):
    attempt = f"len(open({str(next(SAMPLE.glob('*.safetensors')))!r}, 'rb').read(8))"
    start = partial(confined.launcher.start, without_sample=True)
    with Session(SimpleNamespace(limits=Limits(), start=start), None, []) as other:
        assert "PermissionError" in shown(other, attempt)
    assert shown(session, attempt) == "8\n"


def test_nothing_of_the_instructors_is_inherited(session):
    assert "made-up" not in shown(session, "print(dict(os.environ))")
    worker = psutil.Process(int(shown(session, "os.getpid()")))
    assert "COURSE_SITE_TOKEN" not in worker.environ()
    opened = [str(path.readlink()) for path in Path(f"/proc/{worker.pid}/fd").iterdir()]
    assert len([path for path in opened if path != os.devnull]) == 1  # Its channel to the judge.


@pytest.mark.parametrize(
    ("family", "kind"),
    [("AF_INET", "SOCK_STREAM"), ("AF_INET", "SOCK_DGRAM"), ("AF_UNIX", "SOCK_DGRAM")],
)
def test_there_is_no_network(session, tmp_path, family, kind):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as server:
        server.bind(("127.0.0.1", 0) if family == "AF_INET" else str(tmp_path / "s"))
        if kind == "SOCK_STREAM":
            server.listen()
        attempt = f"socket.socket(socket.{family}, socket.{kind}).connect({server.getsockname()!r})"
        assert "PermissionError" in shown(session, attempt)


def test_no_process_can_be_started_or_signalled(session):
    for attempt in ("os.fork()", "subprocess.run([sys.executable, '-V'])"):
        assert "PermissionError" in shown(session, attempt)
    assert "Error" in shown(session, "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert "PermissionError" in shown(session, f"os.kill({bystander.pid}, 9)")
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


def test_garbage_on_the_channel_costs_only_that_cell(session):
    shown(session, "kept = 5")
    worker = int(shown(session, "os.getpid()"))
    [channel] = (p.name for p in Path(f"/proc/{worker}/fd").iterdir() if p.is_socket())
    for junk in (b"\xff" * 16, bytes(7) + b"\x01\xc1"):
        with pytest.raises(Stopped, match="result"):
            shown(session, f"os.write({channel}, {junk!r})")
        assert shown(session, "kept") == "5\n"


@pytest.mark.parametrize(
    "call", ["spin()", "t = threading.Thread(target=spin); t.start(); t.join()"]
)
def test_time_spent_waiting_for_a_core_is_not_charged(session, call):
    core = min(os.sched_getaffinity(0))
    # Linux may share a core between sessions first, so rivals in one session would count as one.
    spin = ["sh", "-c", "while :; do :; done"]
    rivals = [subprocess.Popen(spin, start_new_session=True) for _ in range(6)]
    try:
        for pid in (int(shown(session, "os.getpid()")), *(rival.pid for rival in rivals)):
            os.sched_setaffinity(pid, {core})
        # Spin until twice the limit has gone by on the wall, with a fraction of the core.
        os.setpriority(os.PRIO_PROCESS, int(shown(session, "os.getpid()")), 19)
        shown(session, "import threading, time\ndef spin():\n    while time.time() < end: pass")
        slow = f"end = time.time() + 0.8\n{call}\nprint('done')"
        assert shown(session, slow, seconds=0.4) == "done\n"
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def test_closing_the_launcher_ends_everything(confined):
    with Launcher(confined.launcher.isolation, Limits()) as launcher:
        session = Session(launcher, None, [])  # Held, since a worker also ends with its channel.
        worker = psutil.Process(int(shown(session, "import os; os.getpid()")))
        assert not has_ended(worker)
    assert_all_end([worker])
    assert not launcher.folder.exists()
