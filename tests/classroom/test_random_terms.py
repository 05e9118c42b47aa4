"""Random terms, played against a model of which attempt counts and when a mark stands."""

import copy
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from class_kit import (
    NAME,
    WRITTEN,
    Notebook,
    blank,
    give_points,
    hand_in,
    killed_at,
    mark,
    rows,
    source_path,
    zipped,
)
from floatlab.classroom.course import Course
from floatlab.classroom.download import Download
from floatlab.classroom.grade import grade_class
from floatlab.classroom.results import read_results
from floatlab.storage import digest

STUDENTS = {"101": ("kingada", "Ada King"), "102": ("leebo", "Bo Lee")}
PDF = 0  # A file is known by a number, which is also its automatic score. This one is unreadable.


class Model:
    """One student. `seen` has (file, the site's order or None), as each was first seen."""

    def __init__(self):
        self.seen, self.mark = [], None

    def see(self, file, order=None):
        if (file, order) not in self.seen and (order or file not in dict(self.seen)):
            before = self.counted
            self.seen.append((file, order))
            if self.counted != before:
                self.mark = None

    @property
    def counted(self):
        readable = [(file, order) for file, order in self.seen if file != PDF]
        last_on_site = max((order for _, order in readable if order), default=None)
        standing = [file for file, order in readable if order in (None, last_on_site)]
        return max(standing, key=[file for file, _ in self.seen].index, default=None)

    @property
    def result(self):
        if self.counted is None:
            return "unreadable", None
        return (
            ("needs_marking", None) if self.mark is None else ("graded", self.counted + self.mark)
        )


students, files = st.sampled_from(sorted(STUDENTS)), st.integers(PDF, 4)
kills = st.none() | st.integers(0, 30)


class Term(RuleBasedStateMachine):
    def __init__(self, model_course, launcher):
        super().__init__()
        self.folder, self.launcher = Path(tempfile.mkdtemp()), launcher
        self.course = Course.open(shutil.copytree(model_course.root, self.folder / "course"))
        self.blank, self.points = blank(self.course), 3
        self.models = {student: Model() for student in STUDENTS}
        self.downloads, self.on_site = [], {}
        self.upload("101", 1)
        self.upload("102", 1)
        self.give(self.downloads[-1], None)

    def teardown(self):
        shutil.rmtree(self.folder)

    def content(self, file):
        answer = self.blank.set("value", f"value = {file}").set(WRITTEN, "Because.")
        return b"%PDF" if file == PDF else answer.bytes()

    def grade(self, download=None):
        return grade_class(Course.open(self.course.root), NAME, self.launcher, download)

    def recorded(self):
        table = rows(self.course.root / "grades" / f"{NAME}-attempts.csv")
        return sorted((row["student"], row["file"][:12], row["order"]) for row in table)

    def expected(self, models):
        seen = ((student, *each) for student in models for each in models[student].seen)
        return sorted((s, digest(self.content(f))[:12], str(order or "")) for s, f, order in seen)

    def give(self, delivery, kill):
        """A killed run records all of a download or none of it."""
        download, seen = delivery
        after = copy.deepcopy(self.models)
        for student, file, order in seen:
            after[student].see(file, order)
        if kill is None or killed_at(kill, lambda: self.grade(download)):
            changed = {s for s in after if after[s].counted != self.models[s].counted}
            scored = {s for s in changed if self.models[s].counted and self.models[s].mark is None}
            if kill is None:
                assert scored <= {change.who[-4:-1] for change in self.grade(download).changes}
            self.models = after
        else:
            for result in read_results(self.course, NAME):
                right = (models[result.student].result[1] for models in (self.models, after))
                assert result.score in (None, *right)
            self.grade()
            if self.recorded() != self.expected(self.models):
                self.models = after

    @rule(student=students, file=files)
    def upload(self, student, file):
        """The student hands in on Canvas, and the instructor saves a download for later."""
        self.on_site[student] = file, 9000 + len(self.downloads)
        named = {
            f"{STUDENTS[s][0]}_{s}_{n}_hw.ipynb": self.content(f)
            for s, (f, n) in self.on_site.items()
        }
        path = zipped(self.folder / f"{len(self.downloads)}.zip", named)
        self.downloads.append((Download(path), [(s, *each) for s, each in self.on_site.items()]))

    @rule(data=st.data(), kill=kills)
    def grade_any_download(self, data, kill):
        self.give(self.downloads[data.draw(st.integers(1, len(self.downloads))) - 1], kill)

    @rule(student=students, file=files, kill=kills)
    def grade_a_resubmission(self, student, file, kill):
        self.upload(student, file)
        self.give(self.downloads[-1], kill)

    @rule(student=students, file=files, named=st.sampled_from(["id", "name", "option"]), kill=kills)
    def grade_an_email(self, student, file, named, kill):
        name = {"id": student, "name": STUDENTS[student][1], "option": NAME}[named]
        path = hand_in(self.folder / "mail", {name: self.content(file)}) / f"{name}.ipynb"
        download = Download(path, student=student if named == "option" else None)
        self.give((download, [(student, file, None)]), kill)

    @precondition(lambda self: all(model.counted for model in self.models.values()))
    @rule(student=students, score=st.sampled_from([0, 0.5, 1]))
    def mark_by_hand(self, student, score):
        mark(self.course, student, score)
        self.models[student].mark = score

    @rule(points=st.sampled_from([1, 3, 10]), kill=kills)
    def change_the_points(self, points, kill):
        give_points(self.course, points)
        if kill is not None:
            killed_at(kill, self.grade)
        self.grade()
        for model in self.models.values() if points != self.points else ():
            model.mark = None
        self.points = points

    @invariant()
    def the_course_agrees_with_the_model(self):
        results = {r.student: (r.status, r.score) for r in read_results(self.course, NAME)}
        assert results == {student: model.result for student, model in self.models.items()}
        assert self.recorded() == self.expected(self.models)
        for student, model in self.models.items():
            kept = (self.course.root / "attempts" / NAME / student).glob("[!.]*")
            assert {self.content(file) for file, _ in model.seen} <= {p.read_bytes() for p in kept}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_random_terms(course):
    source = Notebook(source_path(course))
    source.cells[:] = [source[WRITTEN]]
    source.add(
        "### BEGIN SOLUTION\nvalue = 4\n### END SOLUTION", WRITTEN, solution=True, grade_id="value"
    )
    source.add("value", WRITTEN, grade=True, locked=True, grade_id="check", points=4)
    source.save(source_path(course))
    give_points(course, 3)
    blank(course)
    with course.launcher() as launcher:
        options = settings(max_examples=30, stateful_step_count=25, phases=[Phase.generate])
        run_state_machine_as_test(lambda: Term(course, launcher), settings=options)
