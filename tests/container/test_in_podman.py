"""`floatlab grade` in a real container. .ci/container installs Podman and makes the base image."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from class_kit import NAME, answered, blank, grade, hand_in, rows, with_limits, worth
from floatlab.classroom import bundle
from floatlab.classroom.container.image import Image
from floatlab.classroom.container.outside import OPTIONS, RECEIVE_LIBRARY
from floatlab.classroom.course import Course
from floatlab.classroom.students_version import prepare

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
BASE = "localhost/floatlab-test-base"

# The answer is right only for a worker that is not root, and is refused all three.
PRYING = """
import os
binary_number = 2.375 if os.getuid() else 0
for path, mode in [("/course/autograder.json", "r"), ("/course/0.ipynb", "r"), ("/tmp/new", "w")]:
    try:
        open(path, mode)
    except PermissionError:
        binary_number += 1
"""
# As on a kernel from before Landlock, for this process and all that it starts.
WITHOUT_LANDLOCK = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
rules.load()
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


def podman(*words):
    return subprocess.run(["podman", *words], capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def graded(new_course, on_windows, tmp_path_factory, no_docker):
    """One class, graded here and as on Windows. A new name for the base makes a new image."""
    if not shutil.which("podman") or not podman("images", "--quiet", BASE):
        pytest.skip("run .ci/container first")
    native = with_limits(new_course(), cell_seconds=1)
    folder = tmp_path_factory.mktemp("teacher") / "C: José's, 100% [a=b]"
    course = Course.open(shutil.copytree(native.root, folder / "my course"))
    plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2]); print('½', {'a', 'b', 'c'})"
    notebooks = {
        "ada": answered(native).add(plot),
        "bob": answered(native, "bob").set("bits_for_digits", "bits_for_digits = lambda d: 4 * d"),
        "cy": answered(native, "cy").set("binary_number", "while True: pass"),
        "dee": answered(native, "dee").set("binary_number", "import os; os._exit(1)"),
        "zoë": blank(native),
        "fay": b"%PDF",
    }
    download = hand_in(folder / "down loads", notebooks)
    (roster := folder / "a, b.csv").write_text("\n".join([*notebooks, "gus"]), encoding="utf-8")
    grade(native, download, roster=roster)
    base = f"{BASE}:{uuid.uuid4().hex}"
    podman("tag", BASE, base)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(HERE / "containers.conf"))
        patch.setenv("FLOATLAB_BASE_IMAGE", base)
        image = Image.for_assignment(prepare(course, NAME)).name
        words = ["grade", 1, download, "--roster", roster, "--course", course.root]
        done = on_windows("-m", "floatlab", *words)
        try:
            assert done.returncode == 0, done.stderr
            yield SimpleNamespace(native=native, course=course, done=done, image=image)
        finally:
            podman("rmi", "--ignore", "--force", image, base)


def containers(graded):
    return podman("ps", "--all", "--quiet", f"--filter=ancestor={graded.image}").split()


def test_the_scores_and_the_graded_notebooks_are_the_same(graded):
    ours, theirs = graded.course.root, graded.native.root
    scores = rows(ours / "grades" / f"{NAME}.csv")
    assert scores == rows(theirs / "grades" / f"{NAME}.csv")
    assert len({row["score"] for row in scores}) >= 4
    notebooks = [path.relative_to(theirs) for path in theirs.glob("autograded/*/*/*.ipynb")]
    assert len(notebooks) == 5
    for path in (path for path in notebooks if "cy" not in path.parts):  # Its loop stops anywhere.
        assert (ours / path).read_bytes() == (theirs / path).read_bytes()
    assert "image/png" in (ours / "autograded/ada" / NAME / f"{NAME}.ipynb").read_text()


def test_the_instructor_sees_their_own_paths_and_no_container_is_left(graded):
    assert str(graded.course.root / "grades" / f"{NAME}.csv") in graded.done.stdout
    assert "Building the image" in graded.done.stderr
    assert not containers(graded)


def test_work_that_either_system_has_graded_is_not_run_again(graded, on_windows):
    done = on_windows("-m", "floatlab", "grade", 1, "--course", graded.native.root)
    assert "0 run now, 5 unchanged" in done.stdout


def test_formgraders_step_uses_the_same_image_on_a_kernel_without_landlock(graded, course):
    prying = blank(course).set("binary_number", PRYING)
    hand_in(course.root / "submitted" / "eve" / NAME, {NAME: prying})
    command = [sys.executable, "-c", WITHOUT_LANDLOCK, "-m", "nbgrader", "autograde", NAME]
    before = podman("images", "--all", "--quiet")
    subprocess.run(command, cwd=course.root, check=True)
    [row] = rows(course.root / "grades" / f"{NAME}.csv")
    assert float(row["score"]) == worth(course, "check_binary_number")
    assert podman("images", "--all", "--quiet") == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_leaves_no_container(graded, course, tmp_path, stop):
    course = with_limits(course, cell_seconds=200)
    asleep = blank(course).set("binary_number", "import time; time.sleep(200)")
    command = [sys.executable, "-m", "floatlab", "grade", "1", hand_in(tmp_path, {"ada": asleep})]
    settings = os.environ | {"FLOATLAB_CONTAINER": "podman"}
    deadline = time.monotonic() + 120

    def wait_until(condition):
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.2)

    with subprocess.Popen(
        command,
        cwd=course.root,
        env=settings,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Even under `cmd &`.
    ) as process:
        wait_until(lambda: (course.root / "submitted/ada").exists() or process.poll() is not None)
        assert containers(graded)
        os.killpg(process.pid, stop)  # A terminal signals the whole group.
        assert process.wait(60) == (130 if stop == signal.SIGINT else -stop)
    if stop == signal.SIGKILL:
        wait_until(lambda: not containers(graded))
    assert not containers(graded)


def test_the_isolation_tests_pass_inside(graded):
    """With pytest lent from outside, and the powers that those tests need to look at a worker."""
    lent = {HERE.parent: "/tests", Path(pytest.__file__).parents[1]: "/lent"}
    extra = [f"--volume={source}:{target}:ro" for source, target in lent.items()]
    extra += ["--cap-add=SYS_PTRACE", "--cap-add=SYS_NICE", "--env=COURSE_SITE_TOKEN=made-up"]
    extra += ["--env=PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]
    words = "-qs -c /dev/null --noconftest -p inside_fixtures -p no:cacheprovider".split()  # noqa: SIM905
    program = (
        f"{RECEIVE_LIBRARY}; sys.path += ['/lent', '/tests', '/tests/container']; "
        "import pytest, socket; assert [name for _, name in socket.if_nameindex()] == ['lo']; "
        f"sys.exit(pytest.main({[*words, '/tests/sandbox/test_isolation.py']}))"
    )
    course = graded.course
    assignment = bundle.assignment_files(prepare(course, NAME), course.seed(NAME), course.limits)
    done = subprocess.run(
        ["podman", "run", *OPTIONS, *extra, graded.image, "-c", program],
        input=pickle.dumps(bundle.library_files()) + pickle.dumps(assignment),
        capture_output=True,
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    assert b"skipped" not in done.stdout
