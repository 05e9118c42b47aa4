"""What the page says, as HTML. Whatever a learner typed is escaped on the way."""

from markupsafe import Markup

from floatlab.checks.practice.catalogue import LESSONS
from floatlab.checks.practice.problem import Judgement, Problem
from floatlab.study.practice.sitting import Sitting
from floatlab.views import html


def marked_up(text: str) -> Markup:
    """Text with **bold** and `code`."""
    pieces = map(html.with_code, text.split("**"))
    return html.join(html.strong(piece) if i % 2 else piece for i, piece in enumerate(pieces))


def question(sitting: Sitting, problem: Problem) -> Markup:
    notes = []
    if len(sitting.lessons) > 1:
        notes.append(f"From lesson {sitting.lesson}, {LESSONS[sitting.lesson][1]}.")
    if sitting.current in sitting.missed:
        notes.append("You missed this kind before.")
    note = html.paragraph(Markup("<em>{}</em>").format(" ".join(notes))) if notes else Markup()
    return note + html.paragraph(marked_up(problem.text))


def feedback(problem: Problem, judgement: Judgement | None) -> Markup:
    """The verdict and the working. Someone who asked to be shown has no `judgement`."""
    answer = marked_up(problem.answer.show(problem.answer.value))
    if judgement is None:
        verdict = html.paragraph("The answer is ", answer, ".")
    elif judgement.right:
        verdict = html.paragraph(html.strong("✓ Right."), " It is ", answer, ".")
    else:
        both = " You gave ", html.with_code(judgement.given), ", and the answer is ", answer, "."
        verdict = html.paragraph(html.strong("✗ Not this time."), *both)
        verdict += _diagnosis(judgement)
    kind = "fl-right" if judgement and judgement.right else "fl-missed"
    steps = html.join(Markup("<li>{}</li>").format(marked_up(step)) for step in problem.working)
    return Markup('<div class="{}">{}</div><ol>{}</ol>').format(kind, verdict, steps)


def _diagnosis(judgement: Judgement) -> Markup:
    if judgement.mistake is None:
        return html.paragraph("Find the first step below that differs from yours.")
    name = html.strong(f"Likely mistake: {judgement.mistake.name}.")
    return html.paragraph(name, " ", marked_up(judgement.mistake.hint))


def score(sitting: Sitting) -> str:
    kinds = sitting.generators
    if not sitting.tried:
        return f"{len(kinds)} kinds of question, with new numbers each time. Work on paper."
    line = f"{sitting.right} right out of {sitting.tried}."
    solved = sum(name in kinds for name in sitting.solved)
    if solved == len(kinds):
        return f"{line} You have solved every kind: a good place to stop."
    missed = sum(name in kinds for name in sitting.missed)
    return f"{line} Kinds solved: {solved} of {len(kinds)}." + (
        f" To come back: {missed}." if missed else ""
    )


def topic(lessons: list[int]) -> str:
    if len(lessons) == 1:
        return f"{lessons[0]}. {LESSONS[lessons[0]][1]}"
    if lessons == list(range(1, len(lessons) + 1)):
        return f"Review: lessons 1 to {len(lessons)}"
    return f"Review: lessons {', '.join(map(str, lessons))}"
