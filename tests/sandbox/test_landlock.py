"""What is particular to Landlock, and to being without it."""

import dataclasses
from pathlib import Path

import pytest

from class_kit import answered, grade, lost
from floatlab.sandbox import launcher as launching
from floatlab.sandbox.confine import readable_paths
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits
from floatlab.sandbox.session import Session


def test_a_hidden_folder_inside_the_packages_is_cut_out(tmp_path):
    for name in ("numpy/core.py", "share/floatlab/solutions/a", "share/floatlab/exercises/a"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    allowed = {
        path for path, _ in readable_paths([tmp_path], [tmp_path / "share/floatlab/solutions"])
    }
    assert allowed == {tmp_path / "numpy", tmp_path / "share/floatlab/exercises"}


def test_a_worker_that_is_shut_out_of_the_library_says_so():
    """As happens on a Windows drive under WSL2."""
    with (
        Launcher("landlock", Limits(), hidden=[Path(launching.__file__).parent]) as launcher,
        pytest.raises(launching.NoIsolation, match=r"cannot open .*WSL2"),
    ):
        Session(launcher, None, [])


def test_the_server_holds_each_allowed_folder_open(confined):
    confined.launcher.start(None, []).close()
    held = {path.readlink() for path in Path(f"/proc/{confined.launcher._server.pid}/fd").iterdir()}
    assert Path(launching.__file__).parents[1] in held


def test_without_linux_only_trusted_work_gets_a_launcher(course, monkeypatch):
    monkeypatch.setattr(launching, "CAN_FORK", False)
    wrong = answered(course).set("binary_number", "binary_number = 1\nfl.check = print")
    with pytest.raises(OSError, match=r"not Linux.*--no-sandbox"):
        grade(course, {"ada": wrong})
    results = grade(dataclasses.replace(course, sandbox=False), {"ada": wrong})
    assert lost(results["ada"]) == {"check_binary_number"}
