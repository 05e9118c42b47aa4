"""A bank as a QTI zip: one Canvas quiz, with a question group for each kind."""

from string import ascii_lowercase

from markupsafe import Markup, escape
from text2qti.config import Config
from text2qti.qti import QTI
from text2qti.quiz import GroupStart
from text2qti.quiz import Quiz as ParsedQuiz

from floatlab.checks.practice.keys import ChoiceKey, CodeKey, NumberKey
from floatlab.checks.practice.problem import Problem
from floatlab.classroom.quiz.bank import Bank, spellings, text_html, working_html
from floatlab.classroom.quiz.decimals import decimal, stated

FILENAME = "canvas.zip"


def to_bytes(bank: Bank) -> bytes:
    # Those who finish early could pass the working on, so the teacher chooses when to show it.
    lines = [f"Quiz title: {bank.name}", "Show correct answers: false"]
    for group in bank.groups:
        lines += ["GROUP", "Pick: 1", "Points per question: 1"]
        for variant in group.variants:
            lines += [f"Title: {group.kind.title}", *_question(variant)]
        lines += ["END_GROUP"]
    parsed = ParsedQuiz("\n".join(lines), config=Config())
    _complete(parsed, bank)
    return bytes(QTI(parsed).zip_bytes())


def _question(problem: Problem) -> list[str]:
    lines = [f"1. {_literal(text_html(problem.text))}", f"... {_literal(working_html(problem))}"]
    key = problem.answer
    if isinstance(key, CodeKey):
        return lines + [f"* {spelling}" for spelling in spellings(key)]
    if isinstance(key, ChoiceKey):
        return lines + [
            f"{'*' if option == key.value else ''}{letter}) {_literal(text_html(option))}"
            for letter, option in zip(ascii_lowercase, key.options, strict=False)
        ]
    return [*lines, "= 1"]  # `_complete` puts the answer in.


def _literal(html: Markup) -> str:
    """text2qti leaves HTML alone, but for what it takes to be LaTeX."""
    return str(html).replace("$", "&#36;").replace("\\", "&#92;").replace("\n", " ")


def _complete(parsed: ParsedQuiz, bank: Bank) -> None:
    """text2qti's syntax cannot name a group. It also refuses an answer of 0, and rounds margins."""
    starts = [each for each in parsed.questions_and_delims if isinstance(each, GroupStart)]
    for start, group in zip(starts, bank.groups, strict=True):
        start.group.title_xml = escape(group.kind.title)
        for question, variant in zip(start.group.questions, group.variants, strict=True):
            if isinstance(key := variant.answer, NumberKey):
                value, margin = stated(key), decimal(key.tolerance)
                question.numerical_exact_html_xml = f"{value:f}"
                question.numerical_min_html_xml = f"{value - margin:f}"
                question.numerical_max_html_xml = f"{value + margin:f}"
