import os
import shutil
import sys

import pytest
from hypothesis import settings

from floatlab.classroom.course import Course
from floatlab.classroom.new_course import create_course
from floatlab.study.programs import put_on_path

pytest.register_assert_rewrite("lesson_kit", "assignment_kit")

put_on_path()  # nbgrader runs `alembic` by name

# Lesson 15 then shows its recorded results. One of its tests checks those against the model.
os.environ.setdefault("FLOATLAB_RECORDED", "1")
# A test that falls back to a container by accident must reach no engine and no registry.
os.environ["DOCKER_HOST"] = "unix:///nonexistent/docker.sock"
os.environ["FLOATLAB_BASE_IMAGE"] = "NO SUCH IMAGE"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=2, help="how many seeds to judge answers on")


def pytest_collection_modifyitems(items):
    """Forking gets slower as a process grows, so the tests that grade go first."""
    first = ["test_random_terms.py", "web", "grading", "classroom", "term", "container", "stored"]

    def turn(item):
        found = (n for n, name in enumerate(first) if name in item.path.parts[-2:])
        return next(found, len(first))

    items.sort(key=turn)


@pytest.fixture
def seeds(request):
    return range(request.config.getoption("seeds"))


@pytest.fixture(scope="session")
def new_course(tmp_path_factory):
    """Gives copies of one course, since making it takes seconds."""
    if sys.platform != "linux":
        pytest.skip("isolating students' code takes Linux")
    model = create_course(tmp_path_factory.mktemp("model") / "course", "spring", ["01"])
    return lambda: Course.open(
        shutil.copytree(model.root, tmp_path_factory.mktemp("class") / "course")
    )


@pytest.fixture
def course(new_course):
    return new_course()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip((yield))


def refuse_skip(report):
    """CI installs everything, so there a skipped test is a test that has quietly stopped."""
    if report.skipped and os.environ.get("FLOATLAB_REQUIRE_ALL"):
        report.outcome, report.longrepr = "failed", f"may not be skipped: {report.longrepr}"
    return report
