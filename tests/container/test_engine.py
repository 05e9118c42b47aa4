"""Choosing an engine and an image, with small scripts in place of Docker and Podman."""

import sys
from importlib import metadata

import pytest

from class_kit import NAME, answered, edit_source, hand_in, snapshot
from floatlab.classroom import bundle
from floatlab.classroom.container import image
from floatlab.classroom.container.engine import find_engine
from floatlab.classroom.container.image import Image
from floatlab.classroom.students_version import prepare
from floatlab.cli import main
from floatlab.errors import InputError
from floatlab.grading.assignment import Assignment
from floatlab.sandbox import launcher

STOPPED = "echo 'Cannot connect' >&2; exit 1"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes these scripts the only programs, on a system that is not Linux."""

    def install(**scripts):
        monkeypatch.setattr(launcher, "CAN_FORK", False)
        monkeypatch.setenv("PATH", str(tmp_path))
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)

    return install


@pytest.mark.parametrize(
    ("scripts", "advice"),
    [
        ({}, ["Install Docker or Podman", "--no-sandbox"]),
        ({"docker": STOPPED}, ["Cannot connect", "Start Docker"]),
        ({"podman": STOPPED}, ["Cannot connect", "podman machine start"]),
        ({"docker": '[ $1 = version ] || { echo "No such base" >&2; exit 1; }'}, ["No such base"]),
        ({"docker": "[ $1 != run ] || exit 137"}, ["memory"]),
        ({"docker": '[ $1 != run ] || { echo "No space" >&2; exit 125; }'}, ["No space"]),
    ],
)
def test_it_says_what_is_wrong_and_records_nothing(course, install, capsys, scripts, advice):
    download = hand_in(course.root.parent / "download", {"ada": answered(course)})
    before = snapshot(course.root)
    install(**scripts)
    assert main(["grade", "1", str(download), "--course", str(course.root)]) == 1
    message = capsys.readouterr().err
    assert all(words in message for words in advice), message
    assert snapshot(course.root) == before


def test_the_engine_that_runs_is_taken_unless_one_is_named(install, monkeypatch):
    install(docker=STOPPED, podman="true")
    assert find_engine("").endswith("podman")
    install(docker="true")
    assert find_engine("").endswith("docker")
    monkeypatch.setenv("FLOATLAB_CONTAINER", "Podman")
    assert find_engine("").endswith("podman")
    monkeypatch.setenv("FLOATLAB_CONTAINER", "yes")
    with pytest.raises(InputError, match="docker or podman"):
        find_engine("")


def with_code(course, source):
    edit_source(course, lambda notebook: notebook.add(source))
    path = course.source / NAME / f"{NAME}.ipynb"
    return Assignment.load(path, path)


def test_only_what_the_image_is_made_from_changes_its_name(course, monkeypatch):
    first = Image.for_assignment(prepare(course, NAME))
    assert first.base == "python:{}.{}-slim".format(*sys.version_info)
    assert f"numpy=={metadata.version('numpy')}" in first.requirements
    (course.source / NAME / "yaml.py").write_text("import statistics")  # Not the package.
    usual = with_code(course, "import yaml, PIL.Image, IPython\nfrom matplotlib import pyplot")
    names = [first.name]
    assert Image.for_assignment(usual).name == first.name
    names += [Image.for_assignment(with_code(course, "def f():\n    import dateutil.tz")).name]
    monkeypatch.setenv("FLOATLAB_BASE_IMAGE", "another")
    names += [Image.for_assignment(usual).name]
    monkeypatch.setattr(metadata, "version", lambda _: "99+cpu")
    names += [Image.for_assignment(usual).name]
    assert "numpy==99" in first.requirements
    assert len(set(names)) == 4


def test_a_package_of_the_instructors_own_is_not_sought_on_pypi(course, tmp_path, monkeypatch):
    for name in ("from_index", "from_folder"):
        (record := tmp_path / f"{name}-1.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (record / "top_level.txt").write_text(name)
    (record / "direct_url.json").write_text('{"url": "file:///mine", "dir_info": {}}')
    monkeypatch.syspath_prepend(tmp_path)
    assignment = with_code(course, "import from_index, from_folder")
    assert bundle.imported_packages(assignment, image.PACKAGES) == ["from_index"]
