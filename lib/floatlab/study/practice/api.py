"""`practice`, and the object that answers its page."""

import random
from dataclasses import asdict
from typing import Any

from markupsafe import Markup

from floatlab.checks.practice.catalogue import LESSONS, lesson_number
from floatlab.errors import InputError
from floatlab.study.practice import wording
from floatlab.study.practice.sitting import Sitting
from floatlab.study.practice.so_far import furthest_lesson
from floatlab.views import html

HOW_TO_WAKE = "To wake it, run the first cells, as far as the imports, and then this one."

_practised: set[int] = set()  # Colab has no course folder, so this is all that it knows.


def practice(
    *lessons: str | int, up_to: str | int | None = None, seed: int | None = None
) -> "Practice":
    """Endless questions, each with its working. What you miss comes back with new numbers.

    Name lessons as 2, "bias" or "02_bias", or give `up_to=6` for lessons 1 to 6. With neither, it
    reviews as far as the last lesson that you have run and saved, or practised in this notebook.
    The same `seed` gives the same questions again.
    """
    chosen = set(map(lesson_number, lessons))
    if up_to is not None:
        chosen.update(range(1, lesson_number(up_to) + 1))
    _practised.update(chosen)
    chosen = chosen or set(range(1, max([furthest_lesson(), *_practised]) + 1))
    return Practice(sorted(chosen), seed)


class Practice:
    """Says what `practice.js` is to draw. It reaches its page by the same roads as an explorer."""

    def __init__(self, lessons: list[int], seed: int | None = None) -> None:
        self.lessons = lessons
        self._random = random.Random(seed)
        self._first = Sitting(lessons, seed=0)
        self._advance(self._first)

    def spec(self) -> dict[str, Any]:
        """The menu of topics, and the first question."""
        topics = [[n] for n in LESSONS] + [list(range(1, n + 1)) for n in LESSONS if n > 1]
        if self.lessons not in topics:
            topics.append(self.lessons)
        menu = [{"label": wording.topic(lessons), "lessons": lessons} for lessons in topics]
        return {"topics": menu, "frame": _asking(self._first)}

    def frame(self, request: dict[str, Any], width: int = 0) -> dict[str, Any]:
        """What changes on the page. `request` has the page's `sitting`, and an `action`:

        "check" what was `typed`, "show" the answer, go to the "next", or "choose" other `lessons`.
        Text fits any `width`.
        """
        sitting = Sitting(**request["sitting"])
        if request["action"] in ("check", "show"):
            return _answering(sitting, request["typed"] if request["action"] == "check" else None)
        if request["action"] == "choose":
            sitting.lessons, sitting.queue, sitting.current = request["lessons"], [], ""
        self._advance(sitting)
        return _asking(sitting)

    def _advance(self, sitting: Sitting) -> None:
        sitting.advance(self._random.getrandbits(32))  # JavaScript would round a long one.

    def still(self) -> Markup:
        """What a notebook saves, since a widget lasts only as long as its kernel."""
        title = html.strong(f"Practice ({wording.topic(self.lessons)}) is asleep.")
        return html.styled(html.paragraph(title, " ", HOW_TO_WAKE))

    def _ipython_display_(self) -> None:
        from floatlab.study.practice.widget import PracticeWidget  # the site has no ipywidgets

        spec = self.spec()
        widget = PracticeWidget(self.frame, spec=spec, state=spec["frame"])
        widget.show_over(self.still(), repr(self))

    def __repr__(self) -> str:
        return f"[Practice: {wording.topic(self.lessons)}. It runs as the last line of a cell.]"


def _asking(sitting: Sitting) -> dict[str, Any]:
    problem = sitting.problem
    return {
        "sitting": asdict(sitting),
        "question": str(wording.question(sitting, problem)),
        "instruction": problem.answer.instruction,
        "feedback": "",
        "score": wording.score(sitting),
        "problem": "",
    }


def _answering(sitting: Sitting, typed: str | None) -> dict[str, Any]:
    problem = sitting.problem
    try:
        judgement = None if typed is None else problem.judge(typed)
    except InputError as error:
        return {"problem": f"Not counted: {error}."}
    sitting.record(right=bool(judgement and judgement.right))
    return {
        "sitting": asdict(sitting),
        "feedback": str(wording.feedback(problem, judgement)),
        "score": wording.score(sitting),
        "problem": "",
    }
