"""`floatlab export --feedback`: everyone's page in one zip, named as their site takes it back."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from floatlab.classroom.attempts import Attempt, by_student
from floatlab.classroom.course import Course
from floatlab.classroom.names import name_and_id, safe_id
from floatlab.classroom.nbgrader.folders import feedback_path
from floatlab.classroom.pages.publish import write_feedback
from floatlab.classroom.records import Records
from floatlab.classroom.results import StudentResult, require_results
from floatlab.classroom.sites import SITES
from floatlab.classroom.sites.site import Feedback, Site
from floatlab.classroom.students_version import prepare
from floatlab.errors import InputError
from floatlab.storage import write_zip

NO_UPLOAD = "Only Canvas and Moodle take such a zip. Here each page is named for its student."


def write_feedback_zip(course: Course, name: str, out: Path) -> list[str]:
    """Gives what to tell the instructor. Work that is still to be marked is left out."""
    _refuse_to_replace(out)
    with course.locked():
        assignment = prepare(course, name)
        results = [each for each in require_results(course, name) if each.status != "missing"]
        ready = [result for result in results if result.status != "needs_marking"]
        if not ready:
            raise InputError(f"no feedback is ready; `floatlab grade {name}` says why")
        write_feedback(course, assignment, ready)  # With any marks that were given since.
        with course.gradebook() as book:
            attempts = by_student(Records(book, name).attempts())
        site = next((SITES[each.site] for each in results if each.site in SITES), None)
        site = site if site and site.feedback_file else None
        left_out = {r.student: "still to be marked" for r in results if r.status == "needs_marking"}

        def files() -> Iterator[tuple[str, bytes]]:
            for result in ready:
                path = feedback_path(course, assignment, result.student)
                try:
                    yield _file(site, result, path.read_text("utf-8"), attempts[result.student])
                except InputError as why:
                    left_out[result.student] = f"{why}. Send them {path}"

        write_zip(out, files())
    names = {result.student: name_and_id(result.name, result.student) for result in results}
    return [
        f"Wrote {out}, with the feedback of {len(results) - len(left_out)} of {len(results)}.",
        site.feedback_advice if site else NO_UPLOAD,
        *(f"Left out {names[student]}: {why}" for student, why in left_out.items()),
    ]


def _file(
    site: Site | None, result: StudentResult, page: str, attempts: Sequence[Attempt]
) -> tuple[str, bytes]:
    if not (site and site.feedback_file):
        return f"{safe_id(name_and_id(result.name, result.student))}-feedback.html", page.encode()
    # Only a number that the site itself gave can be trusted to mean this student there.
    on_the_site = [attempt for attempt in attempts if SITES.get(attempt.site) is site]
    if not on_the_site:
        raise InputError(f"nothing of theirs came through {site.name}")
    return site.feedback_file(Feedback(page, max(on_the_site, key=lambda each: each.order)))


def _refuse_to_replace(out: Path) -> None:
    """`--feedback submissions.zip` is an easy slip, and would destroy the download."""
    if not out.exists():
        return
    try:
        with zipfile.ZipFile(out) as archive:
            is_ours = all(Path(name).stem.endswith("feedback") for name in archive.namelist())
    except zipfile.BadZipFile:
        is_ours = False
    if not is_ours:
        raise InputError(f"{out} is there already, and is not feedback; name a new file to write")
