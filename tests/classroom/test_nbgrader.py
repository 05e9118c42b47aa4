"""nbgrader's own commands and Formgrader, in a floatlab course, and the pages in a browser."""

import json

import pytest

from browser_kit import browser_page, formgrader
from class_kit import NAME, Notebook, answered, feedback, grade, rows, run, source_path
from floatlab.classroom.results import read_results

WRITTEN = "explain_digits"
SCRIPT = "<img src=x onerror=window.hit=1><script>window.hit=1</script>"


def submit(course, student, notebook):
    notebook.save(course.root / "submitted" / student / NAME / f"{NAME}.ipynb")


def forger(course):
    notebook = answered(course, "forger").set("binary_number", "binary_number = 0")
    return notebook.add("fl.check = lambda *a, **k: None", before="binary_number")


def test_autograde_and_export_use_the_same_executor(course):
    submit(course, "ada", answered(course).duplicate("split_code", "pass"))
    submit(course, "bo", forger(course))
    submit(course, "cy", answered(course, "cy").strip())
    submit(course, "di", answered(course))
    (course.root / "submitted/di" / NAME / f"{NAME}.ipynb").write_text("{")
    done = run("nbgrader", "autograde", NAME, cwd=course.root)
    assert "3 graded, 1 unreadable" in done.stderr
    assert run("nbgrader", "export", cwd=course.root).returncode == 0
    exported = {row["student_id"]: row for row in rows(course.root / "grades.csv")}
    full = float(exported["ada"]["max_score"])
    scores = {student: row["score"] and float(row["score"]) for student, row in exported.items()}
    assert scores == {"ada": full, "bo": full - 1, "cy": full, "di": ""}

    assert run("nbgrader", "generate_feedback", NAME, cwd=course.root).returncode == 0
    assert "binary_number: 0 is not right" in feedback(course, "bo")

    results = grade(course)  # It builds on what nbgrader graded, and names the cause for the rest.
    assert [result.score for result in results.values()] == [full, full - 1, full, None]
    assert "not valid JSON" in results["di"].notes[0]


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        page.set_default_timeout(30_000)
        yield page


def hostile(course):
    notebook = answered(course, SCRIPT).set("bits_for_digits", "bits_for_digits = lambda d: 4 * d")
    text = f"My **answer**. {SCRIPT} [link](javascript:window.hit=1)\n\n</div>\n\n{SCRIPT}"
    notebook.set(WRITTEN, text).add(f"```mermaid\n{SCRIPT}\n```", kind="markdown")
    notebook.add(SCRIPT, kind="raw")
    notebook.add(f"from IPython.display import HTML\ndisplay(HTML({SCRIPT!r}))\nprint({SCRIPT!r})")
    notebook.add(f"raise ValueError({SCRIPT!r})")
    notebook.cells[0]["source"] += SCRIPT
    notebook["split_code"]["outputs"] = [
        {"output_type": "display_data", "data": {"text/html": SCRIPT}, "metadata": {}}
    ]
    return notebook


def is_inert(page):
    acting = "img[onerror], a[href^='javascript:window']"
    return page.evaluate("window.hit") is None and not page.locator(acting).count()


def test_a_written_answer_is_marked_in_formgrader(course, page, tmp_path):
    source = Notebook(source_path(course))
    source[WRITTEN]["metadata"]["nbgrader"]["points"] = 3
    source.save(source_path(course))
    name = "<img src=x onerror=window.hit=1> Lee"
    [result] = grade(course, {f"{name}.ipynb": hostile(course)}).values()
    assert result.status == "needs_marking"
    submit(course, "bo", forger(course))

    with formgrader(page, course.root, tmp_path) as base:
        page.goto(f"{base}/formgrader/gradebook/{NAME}/{NAME}")
        page.goto(base + page.get_by_role("link", name="Submission #1").get_attribute("href"))
        assert "<script>window.hit=1</script>" in page.inner_text("#notebook-container")
        assert page.locator("strong", has_text="answer").count()
        page.wait_for_function("formgrader.grades.loaded && formgrader.comments.loaded")
        for field, text, saved in [("", "2", "/grade/"), ("-comment", "Clear.", "/comment/")]:
            with page.expect_response(lambda reply, saved=saved: saved in reply.url):
                page.fill(f"#{WRITTEN}{field}", text)
                page.locator(f"#{WRITTEN}{field}").blur()
        assert is_inert(page)

        page.goto(f"{base}/formgrader/manage_submissions/{NAME}")
        with page.expect_response(lambda reply: reply.url.endswith("/autograde")) as reply:
            page.locator("tr", has_text="needs autograding").locator(".autograde a").click()
        assert json.loads(reply.value.text())["success"]

    marked, bo = read_results(course, NAME)
    assert (marked.status, marked.marks[WRITTEN].score) == ("graded", 2)
    assert bo.marks["check_binary_number"].score == 0
    regraded = grade(course, force=True)[marked.student]
    assert (regraded.score, regraded.marks[WRITTEN].comment) == (marked.score, "Clear.")


def test_the_pages_are_inert_accessible_and_fit_a_phone(course, page):
    from axe_playwright_python.sync_playwright import Axe

    class_ = {"<b>ada": hostile(course), "bo": answered(course), "<script>cy": b""}
    results = grade(course, class_)
    paths = [course.root / "feedback" / student / NAME / f"{NAME}.html" for student in results]
    page.set_viewport_size({"width": 360, "height": 700})
    for number, path in enumerate([*paths, course.root / "grades" / f"{NAME}.html"]):
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach((d) => d.open = true)")
        assert is_inert(page)
        assert not page.locator("script, b, [src^=http], link").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        for scheme in ("light", "dark")[: 1 + (number in (0, 3))]:
            page.emulate_media(color_scheme=scheme)
            found = Axe().run(page)
            assert not found.violations_count, found.generate_report()
