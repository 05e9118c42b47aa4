"""Which kinds of question a quiz has, and the numbers that each person gets."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from floatlab.checks.practice.catalogue import LESSONS, generators, lesson_number
from floatlab.checks.practice.problem import Problem, ProblemGenerator, pose
from floatlab.classroom.course import Course
from floatlab.classroom.roster import Student
from floatlab.errors import InputError
from floatlab.storage import digest

QUESTIONS_A_SHEET = 8


@dataclass(frozen=True)
class QuestionKind:
    """One generator. `position` is where its lesson teaches it."""

    lesson: int
    position: int
    generator: ProblemGenerator

    @property
    def title(self) -> str:
        return f"{LESSONS[self.lesson][1]}: {self.generator.__name__.replace('_', ' ')}"

    def problems(self, seed: str, owner: str) -> Iterator[Problem]:
        """Endless draws of equal difficulty.

        Some numbers allow a shortcut, such as a value that saturates and needs no rounding. So
        a draw is used only if its working is as long as this kind's usually is.
        """
        for attempt in itertools.count():
            problem = pose(self.generator, _mix(seed, owner, str(attempt)), "quiz")
            if self._usual_steps in (len(problem.working), None):
                yield problem

    @cached_property
    def _usual_steps(self) -> int | None:
        """None where that would give the answer away, as in "which layer is the first to fail?"."""
        sample = [pose(self.generator, seed) for seed in range(25)]
        [(steps, _)] = Counter(len(problem.working) for problem in sample).most_common(1)
        answers = {problem.answer.value for problem in sample if len(problem.working) == steps}
        return steps if len(answers) > 2 else None


@dataclass(frozen=True)
class QuizPaper:
    """A spare paper's student has no name."""

    student: Student
    problems: list[Problem]

    @cached_property
    def digest(self) -> str:
        return _mix(*(f"{problem.text} {problem.answer.value}" for problem in self.problems))

    @property
    def code(self) -> str:
        """Printed on the paper and on its key, so that a marker can see that they belong."""
        return self.digest[:5].upper()


@dataclass(frozen=True)
class Quiz:
    name: str
    folder: Path
    lessons: list[int]
    questions: int
    seed: str

    def kinds_in_turn(self) -> list[QuestionKind]:
        """Every kind, in the order of choosing: one from each lesson, then a second, and so on."""
        # Sorting by a digest shuffles. `random.shuffle` may change with Python's version.
        by_lesson = [
            sorted(_kinds(lesson), key=lambda kind: _mix(self.seed, kind.generator.__name__))
            for lesson in sorted(self.lessons, key=lambda lesson: _mix(self.seed, str(lesson)))
        ]
        return [kind for turn in itertools.zip_longest(*by_lesson) for kind in turn if kind]

    def paper(self, kinds: list[QuestionKind], student: Student) -> QuizPaper:
        """It depends on the seed and the student's id, and not on who else is in the class."""
        return QuizPaper(student, [next(kind.problems(self.seed, student.id)) for kind in kinds])


def plan_quiz(
    course: Course, name: str, lessons: str, questions: int | None = None, seed: str | None = None
) -> Quiz:
    """By default the questions fill one sheet, and no lesson goes without one."""
    if not re.fullmatch(r"[^\W_]([\w .-]{0,58}\w)?", name):
        raise InputError(
            f"{name!r:.70} cannot name a folder. Use up to 60 letters, digits, spaces, . _ and -"
        )
    numbers = read_lessons(lessons)
    available = sum(len(_kinds(lesson)) for lesson in numbers)
    if questions is None:
        questions = min(available, max(QUESTIONS_A_SHEET, len(numbers)))
    if not 1 <= questions <= available:
        raise InputError(f"those lessons have {available} kinds of question; ask for 1 to that")
    # No assignment has a slash in its name, so none shares this seed.
    seed = str(course.seed(f"quiz/{name}")) if seed is None else seed
    return Quiz(name, course.root / "quizzes" / name, numbers, questions, seed)


def read_lessons(typed: str) -> list[int]:
    """The lessons in "1-6", "1,3,7-9" or "bias bf16"."""
    lessons: set[int] = set()
    text = re.sub(r"(?<=\d)\s*(?:[-–]|\.\.|to)\s*(?=\d)", "-", typed)
    for part in re.findall(r"[^\s,;]+", text):
        ends = part.split("-") if re.fullmatch(r"\d+-\d+", part) else [part]
        numbers = [lesson_number(end) for end in ends]
        lessons.update(range(min(numbers), max(numbers) + 1))
    if not lessons:
        raise InputError("name some lessons, as in --lessons 1-6")
    return sorted(lessons)


def as_taught(kinds: Iterable[QuestionKind]) -> list[QuestionKind]:
    return sorted(kinds, key=lambda kind: (kind.lesson, kind.position))


def _kinds(lesson: int) -> list[QuestionKind]:
    return [QuestionKind(lesson, *each) for each in enumerate(generators(lesson).values())]


def _mix(*parts: str) -> str:
    return digest("\n".join(parts).encode(errors="backslashreplace"))
