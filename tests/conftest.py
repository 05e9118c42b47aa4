import os
import shutil
import sys

import pytest
from hypothesis import settings

from floatlab.classroom.course import Course
from floatlab.classroom.new_course import create_course
from floatlab.extras import MissingExtra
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


# Folders and files that take seconds each, the longest first. They run in this order, and before
# the rest, so that both workers finish together. `-m "not slow"` leaves them out.
SLOW = """
    web test_same_everywhere.py classroom stored container site mutation test_installed.py
    test_coming_back.py test_stock_nbgrader.py test_real_model.py test_docs.py test_commands.py
    test_in_jupyterlab.py test_in_a_browser.py test_in_a_page.py test_learners_lab.py
    test_start_and_progress.py test_capstone.py test_torch_checks.py test_against_transformers.py
    test_against_the_oracle.py test_generators.py test_notebooks.py test_corrections.py
    test_hub.py test_llama.py test_loss_scaling.py test_pytorch.py grading term quiz sandbox
""".split()  # noqa: SIM905


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def turn(item):
        found = (n for n, name in enumerate(SLOW) if name in item.path.parts[-2:])
        return next(found, len(SLOW))

    items.sort(key=turn)
    for item in (each for each in items if turn(each) < len(SLOW)):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True, scope="session")
def wide_terminal():
    """Tables are wrapped to the terminal, and no test may depend on the one that it runs in."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", "200")
        yield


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
def pytest_runtest_call():
    """Many tests go through every assignment, and 13 needs torch."""
    try:
        return (yield)
    except MissingExtra:
        pytest.importorskip("torch")
        raise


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
