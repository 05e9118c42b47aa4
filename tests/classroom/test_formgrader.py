"""Each of Formgrader's buttons, pressed in Chromium, with nbgrader's exchange and without."""

import shutil
import subprocess
import sys

import pytest

from browser_kit import browser_page, formgrader, jupyter_environment
from class_kit import (
    NAME,
    WRITTEN,
    Notebook,
    add_negate,
    answered,
    edit_source,
    feedback,
    give_points,
    grade,
    snapshot,
)
from floatlab.classroom.course import Course
from floatlab.classroom.results import read_results
from floatlab.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="grading takes Linux")


class Teacher:
    def __init__(self, page, base, course):
        self.page, self.base, self.course = page, base, course

    def open(self, place):
        self.page.goto(f"{self.base}/formgrader/{place}")
        self.page.wait_for_load_state("networkidle")

    def press(self, button, student=None):
        """Whether it worked, and what the dialog says. No button may show a traceback."""
        self.open(f"manage_submissions/{NAME}" if student else "manage_assignments")
        self.page.locator("tbody tr", has_text=student or NAME).locator(f"td.{button} a").click()
        dialog = self.page.locator("#success-modal, #error-modal")
        dialog.wait_for()
        assert "Traceback" not in dialog.text_content()
        return dialog.get_attribute("id") == "success-modal", dialog.text_content()

    def save_form(self, opener, **fields):
        opener.click()
        for name, text in fields.items():
            self.page.locator(f".modal:visible .modal-{name}, .modal:visible input.{name}").fill(
                text
            )
        with self.page.expect_response(lambda reply: reply.request.method == "PUT") as reply:
            self.page.locator(".modal:visible button.save").click()
        assert reply.value.ok

    def mark(self, student, button):
        self.open(f"manage_students/{student}/{NAME}")
        self.page.goto(self.base + self.page.locator("tbody td.name a").get_attribute("href"))
        self.page.wait_for_function("formgrader.grades.loaded && formgrader.comments.loaded")
        panel = self.page.locator(".panel-heading", has=self.page.locator(f"#{WRITTEN}"))
        with self.page.expect_response(lambda reply: "/grade/" in reply.url):
            panel.locator(f".{button}").click()

    @property
    def scores(self):
        return {result.student: result.score for result in read_results(self.course, NAME)}


def new_course(root):
    assert main(["init", str(root), "--assignments", "01"]) == 0
    give_points(Course.open(root))
    return Course.open(root)


@pytest.fixture
def page():
    with browser_page() as page:
        yield page


def test_without_the_exchange(page, tmp_path):
    course = new_course(tmp_path / "C++ [A] 100%25?x#y")
    (home := tmp_path / "home").mkdir()
    (home / "nbgrader_config.py").write_text(f"c.Exchange.root = {str(home / 'none')!r}")
    grade(course, {"ada": answered(course), "bo": b"%PDF"})
    answered(course, "cy").save(course.root / "submitted/cy" / NAME / "renamed (1).ipynb")
    with formgrader(page, course.root, home) as base:
        teacher = Teacher(page, base, course)
        teacher.open("manage_assignments")
        assert not page.locator("td.release a, td.collect a").count()
        teacher.save_form(page.locator("td.edit a"), duedate="2030-01-10T09:00")

        assert teacher.press("autograde", "cy")[0]
        teacher.mark("ada", "full-credit")
        teacher.mark("cy", "no-credit")
        assert teacher.scores == {"ada": 25, "bo": None, "cy": 22}

        edit_source(course, add_negate)
        assert teacher.press("assign")[0]
        released = Notebook(course.release / NAME / f"{NAME}.ipynb")
        assert "0xB8" not in released["check_negate"]["source"]
        edit_source(course, lambda notebook: notebook.set("negate", "negate = None"))
        before = snapshot(course.release)
        worked, text = teacher.press("assign")
        assert not worked and "check_negate" in text
        assert snapshot(course.release) == before

        edit_source(course, lambda nb: add_negate(nb.delete("negate", "check_negate")))
        grade(course, {"ada": answered(course).set("negate", "negate = lambda c, f: c | 0x8000")})
        assert teacher.scores["ada"] is None
        teacher.mark("ada", "mark-graded")  # Resolve: the mark stands for the new work too.
        for student in (None, "ada"):
            shutil.rmtree(course.root / "feedback")
            assert teacher.press("generate-feedback", student)[0]
            assert "25 of 27 points" in feedback(course, "ada")
            assert "0xB8" not in feedback(course, "ada")
            assert "This is not a zero" in feedback(course, "bo")
            worked, text = teacher.press("release-feedback", student)
            assert not worked and f"floatlab grade {NAME}" in text

        teacher.open("manage_students")
        teacher.save_form(page.locator("td.edit a").first, email="ada@example.edu")
        teacher.open("manage_assignments")
        teacher.save_form(page.get_by_role("link", name="Add new assignment..."), name="empty")
        teacher.open("manage_assignments")
        page.locator("tbody tr", has_text="empty").locator("td.assign a").click()
        assert "no assignment called 'empty'" in page.locator("#error-modal").text_content()
    assert {path.name for path in tmp_path.iterdir()} == {
        course.root.name,
        "home",
        "download0",
        "download1",
    }


def test_with_the_exchange(page, tmp_path):
    course = new_course(tmp_path / "course")
    for name in ("home", "exchange", "student"):
        (tmp_path / name).mkdir()
    (tmp_path / "home" / "nbgrader_config.py").write_text(
        f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\n"
        "c.CourseDirectory.course_id = 'floatlab'"
    )
    copy = tmp_path / "student" / NAME

    def student(command):
        words = [sys.executable, "-m", "nbgrader", command, NAME]
        environment = jupyter_environment(tmp_path / "home")
        subprocess.run(words, cwd=copy.parent, env=environment, check=True, capture_output=True)

    with formgrader(page, course.root, tmp_path / "home") as base:
        teacher = Teacher(page, base, course)
        assert teacher.press("assign")[0] and teacher.press("release")[0]
        student("fetch_assignment")
        assert "SOLUTION" not in (copy / f"{NAME}.ipynb").read_text("utf-8")
        for answer, so_far in (("0", 21), ("5.375", 22)):
            work = answered(course).set("binary_number", f"binary_number = {answer}")
            work.save(copy / f"{NAME}.ipynb")
            student("submit")
            assert teacher.press("collect")[0]
            [name] = (home.name for home in (course.root / "submitted").iterdir())
            assert teacher.press("autograde", name)[0]
            assert read_results(course, NAME)[0].so_far == so_far
        assert len(list(course.root.glob("attempts/*/*/*"))) == 2
        teacher.open(f"manage_submissions/{NAME}")
        assert "needs autograding" not in page.inner_text("tbody")

        # A correction by email outlasts the next Collect, and its page goes back all the same.
        grade(course, {"emailed": answered(course, "e")})
        work.add("'corrected'").save(tmp_path / "mail.ipynb")
        grade(course, tmp_path / "mail.ipynb", student=name)
        teacher.mark(name, "full-credit")
        assert teacher.press("collect")[0] and teacher.press("generate-feedback")[0]
        assert teacher.press("release-feedback", name)[0]
        worked, text = teacher.press("release-feedback")
        assert worked and "emailed" in text
        student("fetch_feedback")
        [returned] = (path.read_text("utf-8") for path in copy.glob("feedback/*/*.html"))
        assert "25 of 25 points" in returned and "corrected" in returned

        assert teacher.press("release")[0]  # It is now the button that takes the release back.
        assert not list(tmp_path.glob("exchange/floatlab/outbound/*"))
