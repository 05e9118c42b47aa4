"""A case as the learner holds it: its report, its inputs, and its program to edit."""

import copy
import re
import sys
from collections.abc import Callable

from markupsafe import Markup

from floatlab.checks.calls import Arguments
from floatlab.checks.clinic.case import ClinicCase, compiled
from floatlab.checks.clinic.hands import BY_TITLE, EXERCISES, dealt_case
from floatlab.checks.clinic.running import first_calls, inputs_of, measure, percent
from floatlab.checks.local import LocalAnswer
from floatlab.checks.personal import ASK_FOR_ID
from floatlab.checks.verdict import CannotCheck
from floatlab.views import html
from floatlab.views.hints import hint_ladder

NO_ID = f"To be dealt your own program, {ASK_FOR_ID} Then run the cell that deals it again."
ONLY_THE_STUB = re.compile(r"\w+ = \w+\.copy_here\(\)")


class DealtCase:
    """It shows as the report of a fault. Its `title` is empty until the learner has given an id."""

    def __init__(self, number: int, title: str) -> None:
        self.number, self.title = number, title

    @property
    def inputs(self) -> list[Arguments]:
        """The arguments of each row in `run`'s table. For an optimizer, of its first call."""
        return list(copy.deepcopy(tuple(first_calls(_case(self), 0))))

    def run(self, program: Callable[..., object] | None = None) -> html.Shown:
        """Measure `program`, or the program as it came, on each of the inputs."""
        case = _case(self)
        if program is not None and not callable(program):
            raise CannotCheck("give the function itself. Have you run the cell that defines it?")
        found = measure(case, LocalAnswer(program or case.program, {}).call_cases, 0)
        places = {label: place for place, label in enumerate(inputs_of(case, 0))}
        rows = [[f"inputs[{places[each.label]}]", each.label, str(each)] for each in found]
        header = ["input", "what it is", f"{case.error_is}, at most {percent(case.limit)}"]
        return html.shown_table(header, rows)

    def hint(self) -> html.Shown:
        return hint_ladder(_case(self).hints, None)

    def copy_here(self) -> Callable[..., object] | None:
        """Replace the cell that calls this with the program, as IPython's `%load` would.

        It also returns the program, which can then be probed before that cell is run again.
        A cell that holds any other code is left alone, so that no work is lost.
        """
        names = sys._getframe(1).f_globals
        lines = [line.strip() for line in names.get("_ih", [""])[-1].splitlines()]
        code = "\n".join(line for line in lines if line and not line.startswith("#"))
        if not self.title:
            print(NO_ID)
            return None
        name = f"program_{self.number}"
        if f"def {name}(" in code and name in names:  # Their own version may be above this line.
            return names[name]  # type: ignore[no-any-return]
        if ONLY_THE_STUB.fullmatch(code):
            names["get_ipython"]().set_next_input(_source(self), replace=True)
            print('If the program has not appeared here, copy it from "The program as it came".')
        return compiled(_case(self).source_as("program"))

    def __repr__(self) -> str:
        if not self.title:
            return NO_ID
        case = _case(self)
        return "\n\n".join([case.title, case.report, f"The promise: {case.promise}", _source(self)])

    def _repr_html_(self) -> str:
        if not self.title:
            return str(html.styled(html.paragraph(html.with_code(NO_ID))))
        case = _case(self)
        fold = Markup(
            "<details><summary>The program as it came</summary>"
            '<pre style="user-select:all;overflow-x:auto;white-space:pre">{}</pre></details>'
        )
        parts = [
            html.paragraph(html.strong(f"{case.title}. "), html.with_code(case.report)),
            html.paragraph(html.strong("The promise. "), html.with_code(case.promise)),
            self.run().html,
            fold.format(_source(self)),
        ]
        return str(html.styled(html.join(parts)))


def deal(number: int, student_id: object, term: str) -> DealtCase:
    """The broken program that this student has in exercise `number`, in this term."""
    if number not in EXERCISES:
        raise CannotCheck(f"the clinic has exercises 1 to {len(EXERCISES)}")
    case = dealt_case(number, student_id, term)
    return DealtCase(number, case.title if case else "")


def _case(dealt: DealtCase) -> ClinicCase:
    if not dealt.title:
        raise CannotCheck(NO_ID)
    return BY_TITLE[dealt.title]


def _source(dealt: DealtCase) -> str:
    return _case(dealt).source_as(f"program_{dealt.number}")
