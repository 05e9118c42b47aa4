"""Where a course may be, and who may open it."""

import os
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from class_kit import NAME, answered, grade, rows, run
from floatlab.classroom.course import Course
from floatlab.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="grading takes Linux")


def test_a_folders_name_is_only_a_name(tmp_path):
    root = tmp_path / "in" / "C++ [A] 100%25?x#y"
    assert main(["init", str(root), "--assignments", "01"]) == 0
    assert main(["release", "--course", str(root)]) == 0
    course = Course.open(root)
    assert list(root.parent.iterdir()) == [root]
    assert grade(course, {"ada": answered(course)})["ada"].score == 22
    assert run("nbgrader", "export", cwd=root).returncode == 0
    assert rows(root / "grades.csv")[0]["score"] == "22.0"
    assert {path.name for path in root.parent.iterdir()} == {root.name, "download0"}


def may(user, group, mode, paths):
    """Which of these paths a user in this one group may read or write."""
    os.setegid(group)
    groups = os.getgroups()
    os.setgroups([])
    os.seteuid(user)
    try:
        return [path for path in paths if os.access(path, mode, effective_ids=True)]
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(groups)


@pytest.mark.parametrize("when", ["at first", "later"])
def test_a_course_is_private_until_it_is_shared_with_a_group(when):
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    import grp

    teachers, colleague, stranger = grp.getgrgid(1), 4001, 4002
    sharing = ["--group", teachers.gr_name]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        root = Path(folder, "course")
        first = sharing if when == "at first" else []
        assert run("floatlab", "init", root, "--assignments", "01", *first).returncode == 0
        if when == "later":
            assert stat.S_IMODE(root.stat().st_mode) == 0o700
            assert run("floatlab", "init", root, *sharing).returncode == 0
        source = root / "solutions" / NAME / f"{NAME}.ipynb"
        assert (
            run("floatlab", "grade", "01", source, "--student", "a", "--course", root).returncode
            == 0
        )
        source.write_text(source.read_text("utf-8").replace("Warm-up", "To begin"), "utf-8")
        assert run("floatlab", "release", "--course", root).returncode == 0
        paths = [root, *root.rglob("*")]
        assert may(stranger, stranger, os.R_OK, paths) == []
        assert may(colleague, teachers.gr_gid, os.R_OK | os.W_OK, paths) == paths


def test_an_unknown_group_leaves_no_course(tmp_path, capsys):
    assert main(["init", str(tmp_path / "c"), "--assignments", "01", "--group", "no-such"]) == 1
    assert "no-such" in capsys.readouterr().err
    assert not list(tmp_path.glob("c/*"))


def test_a_bug_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr("floatlab.views.worked.in_each_format", lambda *_: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        main(["show", "1"])
