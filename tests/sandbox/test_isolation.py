"""What a student's code can reach. Every target is a file, socket or process made here."""

import dataclasses
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from class_kit import NAME, answered, grade, lost, source_path
from floatlab.sandbox import launcher as launching
from floatlab.sandbox.confine import readable_paths
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits
from floatlab.sandbox.session import Session
from floatlab.sandbox.stops import Stopped
from floatlab.study.files import course_source


def shown(session, source, seconds=10):
    return "".join(text for _, text, *_ in session.run_cell(source, seconds))


@pytest.fixture(scope="module")
def confined(new_course):
    course = new_course()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_SITE_TOKEN", "made-up")
        launcher = course.launcher()
    with launcher:
        yield course, launcher


@pytest.fixture
def session(confined):
    with Session(confined[1], None, []) as session:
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
    course = confined[0]
    for path in (
        course.root / "gradebook.db",
        course.root / "secret_seed.txt",
        source_path(course),
    ):
        before = path.read_bytes(), path.stat().st_mode, path.stat().st_mtime
        assert "PermissionError" in shown(session, f"P = {str(path)!r}\n{attempt}")
        assert (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime) == before


def test_the_packaged_solutions_cannot_be_read_but_the_library_can(session):
    solution = course_source() / "solutions" / NAME / f"{NAME}.ipynb"
    assert "PermissionError" in shown(session, f"open({str(solution)!r})")
    assert shown(session, "import floatlab as fl, statistics\nfl.round_to(7e4, fl.FP16)") == "inf\n"
    assert "PermissionError" in shown(session, "os.open(fl.__file__, os.O_WRONLY)")


def test_a_hidden_folder_inside_the_packages_is_cut_out(tmp_path):
    for name in ("numpy/core.py", "share/floatlab/solutions/a", "share/floatlab/exercises/a"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    allowed = {
        path for path, _ in readable_paths([tmp_path], [tmp_path / "share/floatlab/solutions"])
    }
    assert allowed == {tmp_path / "numpy", tmp_path / "share/floatlab/exercises"}


def test_workers_have_their_own_empty_folder(confined, session):
    assert shown(session, "os.listdir()") == "[]\n"
    shown(session, "pathlib.Path('mine').write_text('x')")
    path = session.worker.scratch / "mine"
    assert path.exists()
    with Session(confined[1], None, []) as other:
        assert "PermissionError" in shown(other, f"open({str(path)!r})")
    assert not other.worker.scratch.exists()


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


def test_a_worker_that_is_shut_out_of_the_library_says_so():
    """As happens on a Windows drive under WSL2."""
    with (
        Launcher("landlock", Limits(), hidden=[Path(launching.__file__).parent]) as launcher,
        pytest.raises(launching.NoIsolation, match=r"cannot open .*WSL2"),
    ):
        Session(launcher, None, [])


def test_the_server_holds_each_allowed_folder_open(confined, session):
    held = {path.readlink() for path in Path(f"/proc/{confined[1]._server.pid}/fd").iterdir()}
    assert Path(launching.__file__).parents[1] in held


def test_closing_the_launcher_ends_everything():
    with Launcher("landlock", Limits()) as launcher:
        worker = psutil.Process(int(shown(Session(launcher, None, []), "import os; os.getpid()")))
    deadline = time.monotonic() + 20
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
    assert not launcher.folder.exists()


def test_without_linux_grading_stops_unless_the_work_is_trusted(course, monkeypatch):
    monkeypatch.setattr(launching, "CAN_FORK", False)
    wrong = answered(course).set("binary_number", "binary_number = 1\nfl.check = print")
    with pytest.raises(OSError, match=r"WSL2.*--no-sandbox"):
        grade(course, {"ada": wrong})
    results = grade(dataclasses.replace(course, sandbox=False), {"ada": wrong})
    assert lost(results["ada"]) == {"check_binary_number"}
