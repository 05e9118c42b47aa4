"""The papers and their key, as pages to print and as CSV."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import cache

import jinja2

from floatlab.checks.practice.keys import AnswerKey, ChoiceKey, CodeKey, NumberKey
from floatlab.checks.practice.paper import num, terminates
from floatlab.classroom.names import squash
from floatlab.classroom.pages.render import template
from floatlab.classroom.pages.tables import to_csv
from floatlab.classroom.quiz.decimals import stated
from floatlab.classroom.quiz.questions import QUESTIONS_A_SHEET, QuestionKind, Quiz, QuizPaper
from floatlab.study.practice.wording import marked_up


def papers_html(quiz: Quiz, papers: list[QuizPaper]) -> str:
    return _template("papers").render(quiz=quiz, papers=papers, pages=paginate(quiz.questions))


def key_html(page: str, quiz: Quiz, kinds: list[QuestionKind], papers: list[QuizPaper]) -> str:
    """The `page` is "key", which has the working, or "answers", which has a row a student."""
    return _template(page).render(quiz=quiz, kinds=kinds, papers=_by_name(papers))


def key_csv(papers: list[QuizPaper]) -> str:
    rows = (
        (paper.student.id, number, _in_a_cell(problem.answer))
        for paper in sorted(papers, key=lambda paper: paper.student.id)
        for number, problem in enumerate(paper.problems, 1)
    )
    return to_csv(["student", "question", "answer"], rows)


def paginate(questions: int) -> list[range]:
    """The questions on each page, spread evenly over whole sheets.

    Chromium cannot be told to start on a right-hand page. With an even number of pages in every
    paper, double-sided printing never puts two students on one sheet.
    """
    pages = 2 * math.ceil(questions / QUESTIONS_A_SHEET)
    starts = [math.ceil(page * questions / pages) for page in range(pages + 1)]
    return list(map(range, starts, starts[1:]))


def _by_name(papers: list[QuizPaper]) -> list[QuizPaper]:
    """Spares come last, and "spare 9" before "spare 10"."""

    def place(paper: QuizPaper) -> tuple[bool, str, int, str]:
        student = paper.student
        return not student.name, squash(student.name), len(student.id), student.id

    return sorted(papers, key=place)


def _in_a_cell(key: AnswerKey) -> str | Decimal:
    """A spreadsheet would take the bare codes 01100 and 41E2 for numbers."""
    if isinstance(key, NumberKey):
        return stated(key)
    if isinstance(key, ChoiceKey):
        return key.value
    code = key.show(key.value).strip("`")
    return f"0x{code}" if key.hexadecimal else code if " " in code else f"0b{code}"


def _instruction(key: AnswerKey) -> str:
    """Only its first sentence: the top of the paper says which forms of a number will do."""
    if isinstance(key, ChoiceKey):
        return "Circle one."
    return key.instruction.removesuffix(".").partition(". ")[0] + "."


def _also_right(key: AnswerKey) -> str:
    """What else a marker will meet: the range that passes, or the same value in another form."""
    if isinstance(key, CodeKey) and not key.hexadecimal and sum(key.widths) % 8 == 0:
        return f"= 0x{key.value:0{sum(key.widths) // 4}X}"
    if not isinstance(key, NumberKey):
        return ""
    if key.tolerance:
        step = Fraction(key.tolerance, 10)  # The ends are rounded inward, to one more digit.
        lowest = math.ceil((key.value - key.tolerance) / step) * step
        highest = math.floor((key.value + key.tolerance) / step) * step
        return f"{num(lowest)} to {num(highest)}"
    exact = Fraction(key.value)
    forms = [num(exact, 7)] if terminates(exact) and "…" not in num(exact, 7) else []
    if 1 < exact.denominator <= 4096 and (abs(exact) < 1 or not terminates(exact)):
        forms.append(f"{num(exact.numerator)}/{exact.denominator}")
    return " ".join(f"= {form}" for form in forms if not key.show(exact).startswith(form))


@cache
def _template(name: str) -> jinja2.Template:
    """With the settings of the feedback pages, which escape whatever is not marked as HTML."""
    loader = jinja2.PackageLoader("floatlab.classroom.quiz")
    environment = template("page").environment.overlay(loader=loader)
    own = {"marked_up": marked_up, "instruction": _instruction, "also": _also_right}
    environment.filters = {**environment.filters, **own}
    return environment.get_template(f"{name}.html.j2")
