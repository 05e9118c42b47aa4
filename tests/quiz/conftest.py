import pytest

from floatlab.classroom.course import FORMAT_VERSION, NBGRADER_SETTINGS, SECRET, SETTINGS


@pytest.fixture
def bare_course(tmp_path):
    """Gives folders with only what a quiz needs of a course, since a whole one takes seconds."""

    def make(name="course", secret="5ec2e7" * 10):
        root = tmp_path / name
        root.mkdir()
        (root / SETTINGS).write_text(f"version = {FORMAT_VERSION}\n")
        (root / NBGRADER_SETTINGS).write_text("")
        (root / SECRET).write_text(secret)
        return root

    return make
